"""What the reader needs to know of a prediction format, and what every one is read into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uavdemo.data.numbering import ClassNumbers
from uavdemo.errors import InputError


@dataclass
class Found:
    """The boxes of one picture, in flat lists: an object for each box doubles the time."""

    labels: list[str] = field(default_factory=list)
    """Class names, or class numbers as text."""
    scores: list[float] = field(default_factory=list)
    corners: list[float] = field(default_factory=list)

    def add(self, label: str, score: float, xyxy: Sequence[float]) -> None:
        self.labels.append(label)
        self.scores.append(score)
        self.corners += xyxy

    def xyxy(self) -> np.ndarray:
        return np.array(self.corners, float).reshape(-1, 4)


@dataclass(frozen=True)
class Results:
    """Predictions as the files have them, before they are set against a dataset."""

    by_picture: dict[str, Found]
    """By the name or id under which the files know the picture."""
    numbers: set[str] = field(default_factory=set)
    """The labels that are class numbers."""
    by_frame: bool = False
    """Whether the pictures go by `sequences.frame_name`."""
    may_be_ids: bool = False
    """Whether they may go by COCO's image ids."""
    may_be_names: bool = False
    """Whether a class number may be the name of a class that is called by a number."""
    may_be_centres: bool = False
    """Whether what was read as a box's first corner may be its centre."""
    in_fractions: bool = False
    first_number: ClassNumbers | None = None
    """FROM_0 or FROM_1, if the format or the tool that wrote it has a rule."""
    classes: list[str] = field(default_factory=list)
    """The model's, if the files say."""
    usual_classes: Sequence[str] = ()
    """The format's own. Then 0 and the number after the last class may occur, and are no class."""


@dataclass(frozen=True)
class ResultFormat:
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Path], bool]
    read: Callable[[list[Path], Path, list[str]], Results]
    """Given its files, the folder that they were found in, and any class list among them."""
    file_names: Callable[[Path], Sequence[str]] | None = None
    """What the file for a picture may be called, unless one file holds all pictures."""


def labels_in(by_picture: dict[str, Found]) -> set[str]:
    return {label for found in by_picture.values() for label in found.labels}


def picture_names(picture: Path) -> tuple[str, str]:
    return picture.stem, picture.name


def name_in(folder: Path, file: Path) -> str:
    return file.relative_to(folder).with_suffix("").as_posix()


def only_table(files: list[Path]) -> Path:
    """For formats that keep all pictures in one file."""
    files = [path for path in files if path.stem == "predictions"] or files
    if len(files) > 1:
        raise InputError(f"{files[0]} and {files[1]} both hold predictions; name just one")
    return files[0]
