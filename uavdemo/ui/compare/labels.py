"""A label file for one picture: whether it is that picture's, and what it holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.errors import InputError

if TYPE_CHECKING:
    from uavdemo.data.dataset import Dataset
    from uavdemo.ui.compare.state import Answer

_SUFFIXES = (".txt", ".xml", ".json")
_NUMBERED = re.compile(r" \(\d+\)$")
_GENERAL_NAME = re.compile(r"(labels?|annotations?|boxes|gt|(ground[ _-]?)?truth)", re.IGNORECASE)


def sort_files(files: Sequence[Path]) -> tuple[list[Path], list[Path], list[Path]]:
    """Pictures and videos, label files, and lists of class names."""
    from uavdemo.comparison.writers import holds_labels
    from uavdemo.data.formats.yolo import is_class_list

    lists = [file for file in files if is_class_list(file) and not holds_labels(file)]
    labels = [file for file in files if file.suffix.lower() in _SUFFIXES and file not in lists]
    return [file for file in files if file not in labels and file not in lists], labels, lists


def names_another_picture(labels: Path, picture: Path) -> bool:
    """`a.txt`, `a.jpg.txt`, `a_gt.txt` and `labels.txt` may be those of `a.jpg`; `a_2.txt` not."""
    from uavdemo.data.formats.detect import format_of

    with suppress(InputError):  # a file that cannot be read is reported when it is read
        if labels.suffix.lower() == ".json" and not format_of(labels).per_picture:
            return False  # it names its pictures inside
    stem = labels.stem.casefold()
    for name in (picture.name, picture.stem):
        stem = stem.replace(name.casefold(), "", 1)
    if not _NUMBERED.search(picture.stem):
        stem = _NUMBERED.sub("", stem)  # a browser's second download
    return bool(stem) and not _GENERAL_NAME.fullmatch(stem.strip(" ._-"))


def read(labels: Path, picture: Path, class_list: Path | None, left: "Answer") -> "Dataset":
    from uavdemo.data.formats.yolo import listed_classes
    from uavdemo.data.reader import read_labels

    listed = listed_classes([class_list]) if class_list and class_list.exists() else None
    dataset = read_labels(labels, picture, listed or left.classes)
    if dataset.format != "yolo":
        return replace(dataset, name=labels.name)
    if listed and class_list:
        return replace(dataset, name=f"{labels.name} with {class_list.name}")
    assumed = (
        f"The labels' numbers are taken for {left.name}'s classes. "
        "If they are not, add their classes.txt or .names file."
    )
    return replace(dataset, name=labels.name, notes=(*dataset.notes, assumed))
