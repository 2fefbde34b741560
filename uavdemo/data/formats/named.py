"""Formats without a class list, in which every box spells out the name of its class."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats.format import Format
from uavdemo.data.formats.splits import by_split, readers
from uavdemo.data.formats.tree import UNSPLIT, Labelled, Splits, Tree, count_note


@dataclass
class Parsed:
    """What one label file holds."""

    boxes: list[tuple[str, list[float]]] = field(default_factory=list)
    """Each class name with its xyxy box."""
    remarks: set[str] = field(default_factory=set)
    """Each becomes a note that counts the files to which it applies."""


Parser = Callable[[Path, Path], Parsed]
"""Takes a label file and its picture."""


def named_format(
    name: str, suffix: str, recognises: Callable[[Path], bool], parse: Parser
) -> Format:
    def find_splits(tree: Tree, labels: list[Path]) -> Splits:
        return named_splits(name, by_split(tree, tree.labelled(labels)), parse)

    def read_one(label: Path, picture: Path, _: list[str]) -> Dataset:
        return named_splits(name, {UNSPLIT: Labelled({picture: label}, [])}, parse)[UNSPLIT]()

    return Format(name, suffix, recognises, find_splits, read_one)


def named_splits(format: str, splits: dict[str, Labelled], parse: Parser) -> Splits:
    """Every split gets the classes of all of them, in lower case and in alphabetical order."""

    @cache
    def parse_all() -> dict[Path, Parsed]:
        pairs = {path: label for part in splits.values() for path, label in part.pairs.items()}
        return {path: parse(label, path) if label else Parsed() for path, label in pairs.items()}

    return readers(splits, partial(_read, format, parse_all))


def _read(format: str, parse_all: Callable[[], dict[Path, Parsed]], members: Labelled) -> Dataset:
    files = parse_all()
    written = {name for each in files.values() for name, _ in each.boxes}
    class_of = {name: unicodedata.normalize("NFC", name.strip().lower()) for name in written}
    classes = sorted(set(class_of.values()))
    id_of = {name: index for index, name in enumerate(classes)}
    annotations, remarked = {}, defaultdict(list)
    for picture, label in members.pairs.items():
        boxes = files[picture].boxes
        ids = [id_of[class_of[name]] for name, _ in boxes]
        annotations[picture] = make_detections([xyxy for _, xyxy in boxes], ids, classes)
        for remark in sorted(files[picture].remarks):
            remarked[remark].append(label or picture)
    notes = [note for each in remarked.items() for note in count_note(*each)]
    return Dataset(
        "", format, classes, annotations, notes=(*members.notes, *notes), class_numbers={}
    )
