"""Ultralytics' text results: a class, a box, outline or pose, a confidence, perhaps a track."""

from itertools import islice
from pathlib import Path

from uavdemo.data.formats import yolo
from uavdemo.data.formats.poses import are_poses
from uavdemo.data.formats.rows import Row, read_rows
from uavdemo.data.numbering import ClassNumbers
from uavdemo.data.results.format import (
    Found,
    ResultFormat,
    Results,
    labels_in,
    name_in,
    picture_names,
)
from uavdemo.errors import InputError

_SAVE_CONF = "Ultralytics writes the confidence with save_conf=True"
_SAMPLE = 2000  # rows that tell poses from outlines


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    pose_length, classes = _pose_length(files), len(listed) or 10**6
    by_picture = {}
    for path in files:
        found = by_picture[name_in(folder, path)] = Found()
        for row in read_rows(path):
            values = row.numbers(row.fields())
            shape, score = _shape_and_score(row, values, pose_length)
            number = row.index_below(classes, values[0], "class")
            found.add(str(number), row.confidence(score), yolo.shape_bounds(row, shape))
    return Results(
        by_picture,
        labels_in(by_picture),
        in_fractions=True,
        first_number=ClassNumbers.FROM_0,
        classes=listed,
    )


def _pose_length(files: list[Path]) -> int:
    """The fields of a pose's row, up to its confidence. 0 if the rows are no poses."""
    sample = islice((row for path in files for row in read_rows(path)), _SAMPLE)
    rows = [row.numbers(row.fields()) for row in sample]
    untracked = [values[:-1] if _may_be_track(values[-1]) else values for values in rows]
    # A 1 that comes last may be a confidence.
    for reading in (rows, untracked) if all(values[-1] <= 1 for values in rows) else (untracked,):
        poses = are_poses([values[1:-1] for values in reading])
        if poses is None:
            raise InputError(
                f"{files[0]}: its rows could be poses or outlines; "
                "give the predictions.json that save_json=True writes"
            )
        if poses:
            return len(reading[0])
    if are_poses([values[1:] for values in rows if len(values) > 6]):
        raise InputError(f"{files[0]}: its poses have no confidence; {_SAVE_CONF}")
    return 0


def _may_be_track(value: float) -> bool:
    return value >= 1 and not value % 1


def _shape_and_score(row: Row, values: list[float], pose_length: int) -> tuple[list[float], float]:
    """A class, pairs of coordinates and a confidence make an even count. A track may follow."""
    length = pose_length or len(values) // 2 * 2
    fits = len(values) == length or (len(values) == length + 1 and _may_be_track(values[-1]))
    if length < 6 or not fits or (values[length - 1] > 1 and _may_be_track(values[length - 1])):
        raise row.fault(
            f"{len(values)} fields instead of 6 (class x y width height confidence, from 0 to 1); "
            + _SAVE_CONF
        )
    return values[1 : 5 if pose_length else length - 1], values[length - 1]


FORMAT = ResultFormat("YOLO", (".txt",), yolo.has_rows, _read, picture_names)
