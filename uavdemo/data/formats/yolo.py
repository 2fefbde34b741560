"""YOLO: `class x y width height` or a polygon, in fractions of the picture, a file per picture."""

from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats import dota, visdrone, visdrone_video
from uavdemo.data.formats.checks import not_labels
from uavdemo.data.formats.format import Format, Unusable
from uavdemo.data.formats.lists import darknet_settings
from uavdemo.data.formats.poses import are_poses
from uavdemo.data.formats.rows import (
    LARGEST_FRACTION,
    Row,
    first_fields,
    has_fraction,
    is_blank,
    read_rows,
)
from uavdemo.data.formats.shapes import bounds, centred
from uavdemo.data.formats.splits import by_split, readers
from uavdemo.data.formats.tree import Labelled, Splits, Tree
from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError


def has_rows(path: Path) -> bool:
    """Whether it holds labels or results: any rows of numbers that are no other format's."""
    others = (visdrone.has_rows, visdrone_video.has_rows, dota.recognises)
    return bool(first_fields(path)) and not any(recognises(path) for recognises in others)


def holds_results(path: Path) -> bool:
    """A class and pairs of coordinates make an odd count; a confidence comes after them."""
    fields = first_fields(path)
    return has_rows(path) and len(fields) > 5 and not len(fields) % 2 and has_fraction(fields[-1])


def _find_splits(tree: Tree, labels: list[Path]) -> Splits:
    if not (classes := listed_classes(tree.files)):
        raise Unusable(
            f"{tree.root}: YOLO labels need a data.yaml or classes.txt that names their classes"
        )
    return readers(by_split(tree, tree.labelled(labels)), partial(read, classes=classes))


def is_class_list(path: Path) -> bool:
    name = path.name.lower()
    if name == "labels.txt":  # unless it is about labels.jpg
        return not is_blank(path) and not first_fields(path)
    return name in ("classes.txt", "_darknet.labels") or name.endswith(".names")


def listed_classes(files: list[Path]) -> list[str] | None:
    """The names in the classes.txt, or its like, among these files."""
    paths = list(filter(is_class_list, files))
    chosen = {
        PureWindowsPath(darknet_settings(path).get("names", "")).name
        for path in files
        if path.suffix == ".data"
    }
    paths = [path for path in paths if path.name in chosen] or paths
    paths = [path for path in paths if path.name.lower() != "labels.txt"] or paths
    lists = [[row.text for row in read_rows(path)] for path in paths]
    for path, names in zip(paths, lists, strict=True):
        if names != lists[0]:
            raise InputError(f"{path}: lists other classes than {paths[0]}")
    return lists[0] if lists else None


def read(members: Labelled, classes: list[str], keypoints: bool = False) -> Dataset:
    parsed = {
        picture: [(row, row.numbers(row.fields())) for row in read_rows(label)] if label else []
        for picture, label in members.pairs.items()
    }
    shapes = [values[1:] for rows in parsed.values() for _, values in rows]
    keypoints = keypoints or bool(are_poses(shapes))
    annotations = {}
    for picture, rows in parsed.items():
        labels = [_label(row, values[: 5 if keypoints else None], classes) for row, values in rows]
        table = np.array(labels).reshape(-1, 5)
        annotations[picture] = make_detections(scaled(table[:, 1:], picture), table[:, 0], classes)
    return Dataset("", "yolo", classes, annotations, notes=members.notes)


def scaled(fractions: np.ndarray, picture: Path) -> np.ndarray:
    """xyxy boxes in the picture's pixels."""
    return fractions * (picture_size(picture) * 2) if len(fractions) else fractions


def shape_bounds(row: Row, shape: list[float]) -> list[float]:
    """Of a box or of at least three points."""
    if max(shape) > LARGEST_FRACTION or min(shape) < -LARGEST_FRACTION:
        raise row.fault("the box is in pixels; YOLO labels are fractions of the picture, 0 to 1")
    if len(shape) > 4:
        return bounds(shape)
    row.corners(*shape)
    return centred(*shape)


def _label(row: Row, values: list[float], classes: list[str]) -> list[float]:
    if len(values) < 5 or len(values) % 2 == 0:
        if len(values) == 6 and 0 < values[5] < 1:
            raise not_labels(row.path)
        raise row.fault(f"{len(values)} fields instead of 5 (class x y width height)")
    index = row.index_below(len(classes), values[0], "class")
    x1, y1, x2, y2 = shape_bounds(row, values[1:])
    if max(x1, y1) > 1 or min(x2, y2) < 0:
        raise row.fault("the box lies wholly outside the picture")
    return [index, x1, y1, x2, y2]


FORMAT = Format(
    "yolo",
    ".txt",
    lambda path: has_rows(path) and not holds_results(path),
    _find_splits,
    lambda label, picture, classes: read(Labelled({picture: label}, []), classes),
)
