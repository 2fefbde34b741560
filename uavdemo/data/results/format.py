"""What the reader needs to know of a prediction format, and what every one is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from uavdemo.data.numbering import ClassNumbers
from uavdemo.errors import InputError


class Found(NamedTuple):
    label: str
    """A class's name, or its number as text."""
    score: float
    xyxy: list[float]
    is_number: bool = False


@dataclass(frozen=True)
class Results:
    """Predictions as the files have them, before they are set against a dataset."""

    by_picture: dict[str, list[Found]]
    """By the name or id under which the files know the picture."""
    may_be_ids: bool = False
    """Whether those may be COCO's image ids."""
    may_be_names: bool = False
    """Whether a class number may be the name of a class that is called by a number."""
    in_fractions: bool = False
    first_number: ClassNumbers | None = None
    """FROM_0 or FROM_1, if the format or the tool that wrote it has a rule."""
    classes: list[str] = field(default_factory=list)
    """The model's, if the files or the format say."""
    spare_numbers: bool = False
    """Whether 0 and the number after the last class may occur, and are no class."""


@dataclass(frozen=True)
class ResultFormat:
    name: str
    suffix: str
    recognises: Callable[[Path], bool]
    read: Callable[[list[Path], Path, list[str]], Results]
    """Given its files, the folder that they were found in, and any class list among them."""
    per_picture: bool = False
    """Whether an empty file is a picture on which nothing was found."""


def name_in(folder: Path, file: Path) -> str:
    return file.relative_to(folder).with_suffix("").as_posix()


def only_table(files: list[Path]) -> Path:
    """For formats that keep all pictures in one file."""
    files = [path for path in files if path.stem == "predictions"] or files
    if len(files) > 1:
        raise InputError(f"{files[0]} and {files[1]} both hold predictions; name just one")
    return files[0]
