"""A label file for one picture: whether it is that picture's, and what it holds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uavdemo.data.dataset import Dataset
    from uavdemo.ui.compare.state import Answer

_SUFFIXES = (".txt", ".xml", ".json")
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
    if labels.suffix.lower() == ".json":  # COCO's files name their pictures inside
        return False
    stem = re.sub(r" \(\d+\)$", "", labels.stem).casefold()  # a browser's second download
    for name in (picture.name, picture.stem):
        stem = stem.replace(name.casefold(), "", 1) if name.casefold() in stem else stem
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
