"""VisDrone: `left,top,width,height,score,category,truncation,occlusion`, a file per picture."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats.checks import not_labels
from uavdemo.data.formats.rows import Row, read_rows
from uavdemo.data.formats.tree import Labelled, Splits, Tree
from uavdemo.errors import InputError

IGNORED_REGION = 0  # then come the classes, then "others"
MAX_REGIONS = 1_000
_SEPARATOR = re.compile(r"\s*,\s*|\s+")


def find_splits(tree: Tree, labels: list[Path]) -> Splits:
    splits = tree.by_split(tree.labelled(labels))
    return {split: partial(read, members) for split, members in splits.items()}


def looks_like(row: Row) -> bool:
    # YOLO rows have spaces between their fields, and a class and a fraction to start with.
    return bool(re.match(r"[^\s,;]+\s*[,;]|(-?\d+\s+){7}-?\d+$", row.text))


def read_results(path: Path, classes: Sequence[str] = VISDRONE_CLASSES) -> sv.Detections:
    """A file of predictions. As in the official toolkit, "ignored" and "others" are no class."""
    table = _read_table(path, len(classes))
    table = table[_has_class(table, len(classes))]
    return make_detections(table[:, :4], table[:, 5] - 1, classes, table[:, 4])


def read(members: Labelled) -> Dataset:
    classes = list(VISDRONE_CLASSES)
    annotations, ignored, crowds = {}, {}, {}
    for picture, label in members.pairs.items():
        table = _read_table(label, len(classes)) if label else np.empty((0, 6))
        if (table[:, 4] % 1).any():  # a label's "score" only says whether it counts
            raise not_labels(label)
        objects = table[_has_class(table, len(classes))]
        counts = objects[:, 4] != 0
        annotations[picture] = _as_labels(objects[counts])
        if not counts.all():
            crowds[picture] = _as_labels(objects[~counts])
        if len(regions := table[table[:, 5] == IGNORED_REGION, :4]):
            ignored[picture] = regions
        if len(regions) > MAX_REGIONS:
            raise InputError(f"{label}: more than {MAX_REGIONS:,} ignored regions")
    return Dataset("", "visdrone", classes, annotations, ignored, crowds, members.notes)


def _has_class(table: np.ndarray, class_count: int) -> np.ndarray:
    return (table[:, 5] != IGNORED_REGION) & (table[:, 5] <= class_count)


def _as_labels(table: np.ndarray) -> sv.Detections:
    return make_detections(table[:, :4], table[:, 5] - 1, VISDRONE_CLASSES)


def _read_table(path: Path, class_count: int) -> np.ndarray:
    """Columns x1, y1, x2, y2, score, category."""
    table = np.array([_parse(row, class_count) for row in read_rows(path)]).reshape(-1, 6)
    table[:, 2:4] += table[:, :2]
    return table


def _fields(row: Row) -> list[str]:
    text = row.text.replace('"', "").replace(";", ",").rstrip(", \t")
    # Most rows have no spaces, and the pattern takes as long as all the rest of reading them.
    return text.split(",") if text.split() == [text] else _SEPARATOR.split(text)


def _parse(row: Row, class_count: int) -> list[float]:
    fields = _fields(row)
    if len(fields) not in (6, 8):
        raise row.fault(
            f"{len(fields)} fields instead of 8 "
            "(left,top,width,height,score,category,truncation,occlusion)"
        )
    values = row.numbers(fields)[:6]
    if values[2] < 0 or values[3] < 0:
        raise row.fault("the box has a negative width or height")
    row.confidence(values[4])
    row.index_below(class_count + 2, values[5], "category")
    return values
