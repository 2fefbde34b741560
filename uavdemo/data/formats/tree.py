"""The files of a dataset folder, and which of them belong together."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.endings import folded
from uavdemo.data.pictures import PICTURE_SUFFIXES
from uavdemo.data.sources import is_drawing
from uavdemo.errors import InputError

MAX_FILES = 1_000_000
UNSPLIT = "all"
SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "trainval": "trainval",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
# Folders that say what kind of file they hold, not which part of the dataset it is.
_ROLE_FOLDER = re.compile(
    r"(jpeg)?images?|imgs?|labels?|labeltxt.*|annotations?|xmls?|jsons?", re.I
)

Splits = dict[str, Callable[[], Dataset]]
"""A reader per split, so that scoring on val does not pay for parsing train."""


def split_named_in(text: str) -> str:
    """The split that a path or file name speaks of; the last word wins."""
    words = re.findall("[a-z]+", re.sub("train[_-]val", "trainval", text.lower()))
    return next((SPLIT_WORDS[word] for word in reversed(words) if word in SPLIT_WORDS), UNSPLIT)


def walk(folder: Path) -> Iterator[Path]:
    """Every file under a folder, in name order, without the litter of operating systems."""
    seen, count = set(), 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:  # a link that leads back
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_content, folders))
        count += len(names)
        if count > MAX_FILES:
            raise InputError(f"{folder}: holds more than {MAX_FILES:,} files")
        yield from (Path(parent, name) for name in sorted(filter(_is_content, names)))


def is_picture(path: Path) -> bool:
    """What `predict` drew beside a picture is no part of the dataset."""
    return path.suffix.lower() in PICTURE_SUFFIXES and not is_drawing(path)


def _is_content(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


@dataclass(frozen=True)
class Labelled:
    """Pictures with their label files. None marks a picture that has no label file."""

    pairs: dict[Path, Path | None]
    strays: list[Path]
    """Label files without a picture."""
    remarks: tuple[str, ...] = ()
    fault: InputError | None = None
    """Why these cannot be read, if so."""

    @property
    def notes(self) -> tuple[str, ...]:
        bare = [picture for picture, label in self.pairs.items() if label is None]
        return (
            *count_note("Pictures without a label file, taken as background", bare),
            *count_note("Label files without a picture, left out", self.strays),
            *self.remarks,
        )


def count_note(what: str, paths: list[Path]) -> list[str]:
    return [f"{what}: {len(paths):,}, such as {paths[0].name}."] if paths else []


@dataclass(frozen=True)
class Tree:
    root: Path
    confined: bool = False
    """Whether paths written in the dataset's own files must stay inside the root."""

    @cached_property
    def files(self) -> list[Path]:
        return list(walk(self.root))

    @cached_property
    def pictures(self) -> list[Path]:
        return list(filter(is_picture, self.files))

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem_key, self.pictures))

    def ending_in(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.name.lower().endswith(suffixes)]

    def folders_of(self, path: Path) -> tuple[str, ...]:
        return path.parts[len(self.root.parts) : -1]

    def split_of(self, path: Path) -> str:
        return split_named_in("/".join(self.folders_of(path)))

    def may_read(self, path: Path) -> bool:
        """Decided without touching the disk, so that a refusal tells nothing about it."""
        return not self.confined or Path(os.path.normpath(path)).is_relative_to(self.root)

    def labelled(self, labels: list[Path]) -> Labelled:
        """The pictures that belong to these label files."""
        pairs = pair_up(self.pictures, labels)
        # A folder without any labels holds previews or an unlabelled test set, not background.
        in_use = {picture.parent for picture, label in pairs.items() if label}
        if not in_use:
            raise InputError(
                f"{labels[0]}: no picture has the name of this or any other label file"
            )
        return with_strays(
            {picture: pairs[picture] for picture in pairs if picture.parent in in_use}, labels
        )


def with_strays(pairs: dict[Path, Path | None], labels: Iterable[Path]) -> Labelled:
    """The pairs, with the label files that lie among theirs but have no picture."""
    paired = {label for label in pairs.values() if label}
    folders = {label.parent for label in paired}
    return Labelled(
        pairs, [path for path in labels if path not in paired and path.parent in folders]
    )


def pair_up(pictures: Iterable[Path], files: Iterable[Path]) -> dict[Path, Path | None]:
    """Give each picture the file of the same name. Where names repeat, the folders decide."""
    pairs: dict[Path, Path | None] = dict.fromkeys(pictures)
    files_by_stem = grouped(files, stem_key)
    for stem, namesakes in grouped(pairs, stem_key).items():
        candidates = files_by_stem.get(stem, [])
        if len(namesakes) == len(candidates) == 1:
            pairs[namesakes[0]] = candidates[0]
        elif candidates:
            pairs.update(_pair_by_place(namesakes, candidates))
    return pairs


def _pair_by_place(pictures: list[Path], files: list[Path]) -> dict[Path, Path]:
    pairs = {}
    files_by_place = grouped(files, _place)
    for place, here in grouped(pictures, _place).items():
        if candidates := files_by_place.get(place):
            if len(here) > 1 or len(candidates) > 1:
                raise _ambiguous(here, candidates)
            pairs[here[0]] = candidates[0]
    if not pairs:
        raise _ambiguous(pictures, files)
    return pairs


def _ambiguous(pictures: list[Path], files: list[Path]) -> InputError:
    if len(pictures) > 1:
        return InputError(f"{files[0]}: could belong to {pictures[0]} or to {pictures[1]}")
    return InputError(f"{pictures[0]}: both {files[0]} and {files[1]} are named like it")


def stem_key(path: Path) -> str:
    return folded(path.stem)


def _place(path: Path) -> str:
    return "/".join(part for part in path.parts[:-1] if not _ROLE_FOLDER.fullmatch(part))


def grouped(paths: Iterable[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups
