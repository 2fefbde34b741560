"""The pictures and videos of one job, each under a name of its own."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePath, PurePosixPath

from uavdemo.data.pictures import PICTURE_SUFFIXES, list_files
from uavdemo.data.video import VIDEO_SUFFIXES
from uavdemo.errors import InputError

MEDIA_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES
# What we draw is named `street.boxes.jpg` or `clip.compare.mp4`, so it never replaces a photo.
BOXES, SIDE_BY_SIDE, COUNTS = ".boxes", ".compare", ".counts"
_RESERVED = "classes"  # classes.txt lies among the results


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # unique in the job, even without case; results are `name` plus a suffix

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def file_name(self) -> str:
        """The name with the file's own suffix, as tables show it."""
        return self.name.removesuffix(self.path.suffix) + self.path.suffix


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """The files, and all pictures and videos under the folders, each named with its subfolder."""
    names: dict[Path, str] = {}
    for path in paths:
        for file, place in _files(path):
            names.setdefault(file.absolute(), _without_suffix(place))
    namesakes = defaultdict(list)
    for file, name in names.items():
        namesakes[name.casefold()].append(file)
    for group in namesakes.values():
        if len(group) > 1:
            base = Path(os.path.commonpath([_base(file, names[file]) for file in group]))
            names.update(_tell_apart(group, base))
    return _numbered(names.items())


def skipped_files(paths: Iterable[Path]) -> list[Path]:
    """What else lies under the folders."""
    found = (file for path in paths if path.is_dir() for file in list_files(path, recursive=True))
    return [file for file in dict.fromkeys(found) if not is_source(file)]


def uploaded_sources(files: Iterable[Path], places: Sequence[str] = ()) -> list[Source]:
    """Files whose own folders mean nothing. `places` says where each lay in the user's folder.

    Namesakes are numbered.
    """
    files = list(files)
    named = sorted(zip(map(safe_place, places or [f.name for f in files]), files, strict=True))
    return _numbered((file, _without_suffix(place)) for place, file in named)


def safe_place(written: str) -> PurePosixPath:
    """A path that a browser sent, as one that stays within any folder that it is joined to."""
    parts = (re.sub(r"[:\0]", "_", part) for part in re.split(r"[/\\]", written))
    return PurePosixPath(*[part for part in parts if part.strip(". ")] or ["file"])


def is_source(place: PurePath) -> bool:
    """Whether a file found in a folder is a picture or a video, and none of our own drawings."""
    return place.suffix.lower() in MEDIA_SUFFIXES and not is_drawing(place)


def is_drawing(place: PurePath) -> bool:
    return place.stem.endswith((BOXES, SIDE_BY_SIDE, COUNTS))


def _files(path: Path) -> list[tuple[Path, PurePath]]:
    if not path.is_dir():
        return [(path, PurePath(path.name))]
    if not (files := list(filter(is_source, list_files(path, recursive=True)))):
        raise InputError(f"{path}: the folder holds no pictures or videos")
    return [(file, file.relative_to(path)) for file in files]


def _without_suffix(place: PurePath) -> str:
    return (place.parent / place.stem).as_posix()


def _base(file: Path, name: str) -> Path:
    """The folder from which the file has this name."""
    return Path(os.path.normpath(file)).parents[name.count("/")]


def _tell_apart(namesakes: list[Path], base: Path) -> list[tuple[Path, str]]:
    below = [Path(os.path.normpath(file)).relative_to(base) for file in namesakes]
    folders_differ = len({file.parent for file in below}) == len(below)
    names = [_without_suffix(file) if folders_differ else file.as_posix() for file in below]
    return list(zip(namesakes, names, strict=True))


def _numbered(named: Iterable[tuple[Path, str]]) -> list[Source]:
    named = list(named)
    wanted = {name.casefold() for _, name in named}
    taken, sources = {_RESERVED}, []
    numbers: dict[str, count[int]] = defaultdict(lambda: count(2))
    for file, name in named:
        if name.casefold() in taken:
            spares = (f"{name}-{number}" for number in numbers[name.casefold()])
            name = next(spare for spare in spares if spare.casefold() not in wanted)
        taken.add(name.casefold())
        sources.append(Source(file, name))
    return sources
