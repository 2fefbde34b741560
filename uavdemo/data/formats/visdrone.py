"""VisDrone: `left,top,width,height,score,category,truncation,occlusion`, a file per picture."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats import dota
from uavdemo.data.formats.checks import not_labels
from uavdemo.data.formats.format import Format
from uavdemo.data.formats.rows import Row, first_fields, has_fraction, in_pixels, read_rows
from uavdemo.data.formats.splits import by_split, readers
from uavdemo.data.formats.tree import Labelled, Splits, Tree

COLUMNS = "left,top,width,height,score,category,truncation,occlusion"
CATEGORIES = ("ignored regions", *VISDRONE_CLASSES, "others")
_UNKNOWN = -1


def has_rows(path: Path) -> bool:
    """Whether it holds labels or results in this format."""
    fields = first_fields(path)
    fits = 6 <= len(fields) <= 8 and in_pixels(fields) and not has_fraction(fields[5])
    return fits and not dota.recognises(path)


def holds_results(path: Path) -> bool:
    """A label's "score" only says whether the object counts."""
    return has_rows(path) and has_fraction(first_fields(path)[4])


def parse(row: Row, fields: list[str], categories: int = len(CATEGORIES)) -> list[float]:
    """x1, y1, x2, y2, score, category, occlusion."""
    if len(fields) not in (6, 8):
        raise row.fault(f"{len(fields)} fields instead of 8 ({COLUMNS})")
    left, top, width, height, score, category, *rest = row.numbers(fields)
    return [
        *row.corners(left, top, width, height),
        row.confidence(score),
        row.index_below(categories, category, "category"),
        rest[1] if rest else _UNKNOWN,
    ]


def as_dataset(
    format: str, members: Labelled, rows_of: Callable[[Path], Iterable[list[float]]]
) -> Dataset:
    """`rows_of` gives a picture's rows as `parse` does."""
    annotations, ignored, crowds = {}, {}, {}
    for picture, label in members.pairs.items():
        table = np.array(list(rows_of(picture))).reshape(-1, 7)
        if (table[:, 4] % 1).any():
            raise not_labels(label)
        objects = table[(table[:, 5] > 0) & (table[:, 5] <= len(VISDRONE_CLASSES))]
        counts = objects[:, 4] != 0
        annotations[picture] = _as_labels(objects[counts])
        if not counts.all():
            crowds[picture] = _as_labels(objects[~counts])
        if len(regions := table[table[:, 5] == 0, :4]):
            ignored[picture] = regions
    numbers = {str(number): name for number, name in enumerate(CATEGORIES)}
    classes = list(VISDRONE_CLASSES)
    return Dataset(
        "", format, classes, annotations, ignored, crowds, members.notes, class_numbers=numbers
    )


def _as_labels(table: np.ndarray) -> sv.Detections:
    labels = make_detections(table[:, :4], table[:, 5] - 1, VISDRONE_CLASSES)
    if (table[:, 6] >= 0).all():
        labels.data["occlusion"] = table[:, 6].astype(int)
    return labels


def _read(members: Labelled) -> Dataset:
    def rows_of(picture: Path) -> list[list[float]]:
        label = members.pairs[picture]
        return [parse(row, row.fields()) for row in read_rows(label)] if label else []

    return as_dataset("visdrone", members, rows_of)


def _find_splits(tree: Tree, labels: list[Path]) -> Splits:
    return readers(by_split(tree, tree.labelled(labels)), _read)


FORMAT = Format(
    "visdrone",
    ".txt",
    lambda path: has_rows(path) and not holds_results(path),
    _find_splits,
    lambda label, picture, _: _read(Labelled({picture: label}, [])),
    has_regions=True,
)
