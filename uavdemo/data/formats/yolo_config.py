"""A YOLO dataset's data.yaml, whose paths often date from another folder or machine."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import yaml
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats import yolo
from uavdemo.data.formats.checks import invalid
from uavdemo.data.formats.rows import head, read_rows, read_text
from uavdemo.data.formats.splits import by_split, readers
from uavdemo.data.formats.tree import (
    SPLIT_WORDS,
    Labelled,
    Splits,
    Tree,
    is_picture,
    split_named_in,
    walk,
    with_strays,
)
from uavdemo.errors import InputError

_MAX_BYTES = 1_000_000
_NOTHING = ("", "null", "~")


class _Settings(BaseModel):
    names: list[str] | dict[int, str] = []
    nc: int = Field(0, ge=0, le=100_000)
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = Field("", validation_alias=AliasChoices("val", "valid", "validation"))
    test: str | list[str] = ""
    kpt_shape: list[str] = []


def find_configs(tree: Tree) -> list[Path]:
    """The yaml files that could be the dataset's: the topmost, and data.yaml before others."""
    configs = list(filter(_is_config, tree.ending_in(".yaml", ".yml")))
    top = min((len(path.parts) for path in configs), default=0)
    configs = [path for path in configs if len(path.parts) == top]
    return [path for path in configs if path.stem == "data"] or configs


def _is_config(path: Path) -> bool:
    """It names its classes, or counts them beside a split, unlike those that training leaves."""
    keys = set(re.findall(r"""\b(names|nc|train|val)["']?\s*:""", head(path, _MAX_BYTES)))
    return path.stat().st_size < _MAX_BYTES and ("names" in keys or keys > {"nc"})


def find_splits(tree: Tree, configs: list[Path]) -> Splits:
    path, *others = configs
    if others:
        raise InputError(f"{path} and {others[0]} both describe a dataset; keep or name just one")
    config = _Config(tree, path, _with_lists_beside(path, _read_settings(path)))
    classes = config.classes()
    read = partial(yolo.read, classes=classes, keypoints=bool(config.settings.kpt_shape))
    if not any(map(config.entries, ("train", "val", "test"))):
        labels = [file for file in tree.ending_in(".txt") if not yolo.is_class_list(file)]
        if not labels:
            raise InputError(f"{path}: names no train or val folder, and no labels lie beside it")
        return readers(by_split(tree, tree.labelled(labels)), read)

    def read_split(split: str) -> Dataset:
        return read(config.members(split))

    # Exports name splits that they lack. Only a missing val is a fault: left out, it would have
    # us score on the training pictures.
    splits = [split for split in ("train", "test") if config.has_labels(split)]
    if config.entries("val"):
        splits.append("val")
    return {split: partial(read_split, split) for split in splits or ["train"]}


def _read_settings(path: Path) -> _Settings:
    try:
        # BaseLoader leaves every value a string, so a class may be called "no" or "007".
        settings = yaml.load(read_text(path), yaml.BaseLoader)
        if isinstance(settings, dict):  # CVAT spells a split as its subset was: Validation
            settings = {key.lower(): value for key, value in settings.items()} | settings
        return _Settings.model_validate(settings)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{place}: not valid YAML") from None
    except ValidationError as error:
        raise invalid(path, error) from None


def _with_lists_beside(path: Path, settings: _Settings) -> _Settings:
    """A yaml that names only its training pictures must not get them scored."""
    if not settings.train or settings.val or settings.test:
        return settings
    lists = {SPLIT_WORDS.get(file.stem.lower()): file.name for file in path.parent.glob("*.txt")}
    return settings.model_copy(update={key: lists.get(key, "") for key in ("val", "test")})


@dataclass(frozen=True)
class _Config:
    tree: Tree
    path: Path
    settings: _Settings

    def classes(self) -> list[str]:
        names = self.settings.names
        if not names:
            if not self.settings.nc:
                raise InputError(f"{self.path}: has neither names nor nc")
            listed = yolo.listed_classes(self.tree.files) or []
            unnamed = [f"class_{number}" for number in range(self.settings.nc)]  # as Ultralytics
            return listed if len(listed) == len(unnamed) else unnamed
        if isinstance(names, list):
            return names
        if sorted(names) != list(range(len(names))):
            raise InputError(f"{self.path}: names must be numbered from 0 without gaps")
        return [names[index] for index in range(len(names))]

    def entries(self, split: str) -> list[str]:
        value = getattr(self.settings, split)
        return [
            item for item in ([value] if isinstance(value, str) else value) if item not in _NOTHING
        ]

    def has_labels(self, split: str) -> bool:
        places = filter(None, map(self.locate, self.entries(split)))
        return any(
            self.label_of(picture) for place in places for picture in self.pictures_at(place)
        )

    def members(self, split: str) -> Labelled:
        pairs: dict[Path, Path | None] = {}
        for entry in self.entries(split):
            if not (place := self.locate(entry)):
                raise InputError(f"{self.path}: {split} is {entry!r}, which is not in the dataset")
            pairs |= {picture: self.label_of(picture) for picture in self.pictures_at(place)}
        labels = [label for label in pairs.values() if label]
        if not labels:
            lacking = "label files" if pairs else "pictures"
            raise InputError(f"{self.path}: the {split} split has no {lacking}")
        [(label, uses)] = Counter(labels).most_common(1)
        if uses > 1:
            raise InputError(f"{label}: {uses} pictures have its name")
        if any(entry.endswith(".txt") for entry in self.entries(split)):
            return Labelled(pairs, [])  # a list picks its pictures on purpose
        beside = (file for folder in {label.parent for label in labels} for file in walk(folder))
        return with_strays(
            pairs, (f for f in beside if f.suffix == ".txt" and not yolo.is_class_list(f))
        )

    def pictures_at(self, place: Path) -> Iterator[Path]:
        """The pictures in a folder, or those that a text file lists."""
        if place.is_dir():
            yield from filter(is_picture, walk(place))
            return
        if place.suffix.lower() != ".txt":
            raise InputError(f"{self.path}: {place.name} is neither a folder nor a .txt list")
        for row in read_rows(place):
            if not (picture := self.locate(row.text, place.parent)):
                raise row.fault(f"{row.text[:200]!r} is not in the dataset")
            yield picture

    def locate(self, entry: str, beside: Path | None = None) -> Path | None:
        for candidate in self._candidates(entry, beside or self.path.parent):
            candidate = Path(os.path.normpath(candidate))
            if self.tree.may_read(candidate) and os.path.exists(candidate):  # noqa: PTH110  (never raises)
                return candidate
        return None

    def _candidates(self, entry: str, folder: Path) -> Iterator[Path]:
        """What an entry may mean. Places within the dataset come first."""
        written = PurePosixPath(entry.replace("\\", "/"))
        literal = folder / self.settings.path.replace("\\", "/") / written
        if Path(os.path.normpath(literal)).is_relative_to(self.path.parent):
            yield literal
        if not written.is_absolute():  # Roboflow writes ../valid/images for ./valid/images
            yield folder.joinpath(*(part for part in written.parts if part != ".."))
        yield literal
        yield folder / written
        # A path from another machine: try its ends, as long as they still name the same split.
        split = split_named_in("/".join(written.parts[-2:]))
        for start in range(max(1, len(written.parts) - 6), len(written.parts)):
            end = PurePosixPath(*written.parts[start:])
            if split_named_in("/".join(end.parts[-2:])) == split:
                yield self.path.parent / end
        # Ultralytics takes `path` from its datasets folder, wherever the yaml lies.
        root = PurePosixPath(self.settings.path.replace("\\", "/"))
        for above in self.path.parents[:3] if root.name not in ("", "..") else ():
            yield above / "datasets" / root / written
            yield above / root / written

    def label_of(self, picture: Path) -> Path | None:
        """In the `labels` twin of the nearest `images` folder, or else beside the picture."""
        parts = picture.with_suffix(".txt").parts
        depths = [at for at, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
        twins = [
            Path(*parts[:at], name, *parts[at + 1 :])
            for at in depths[-1:]
            for name in ("labels", "Labels")
        ]
        places = filter(self.tree.may_read, (*twins, Path(*parts)))
        return next((path for path in places if path.is_file()), None)
