"""Ultralytics' text results: a class, a box, outline or pose, a confidence, perhaps a track."""

from pathlib import Path

from uavdemo.data.formats import yolo
from uavdemo.data.formats.poses import are_poses
from uavdemo.data.formats.rows import Row, read_rows
from uavdemo.data.numbering import ClassNumbers
from uavdemo.data.results.format import Found, ResultFormat, Results, name_in
from uavdemo.errors import InputError

_SAVE_CONF = "Ultralytics writes the confidence with save_conf=True"


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    parsed = {path: [(row, row.numbers(row.fields())) for row in read_rows(path)] for path in files}
    rows = [values for each in parsed.values() for _, values in each]
    _drop_tracks(rows)
    poses = are_poses([values[1:-1] for values in rows])
    if poses is None:
        raise InputError(
            f"{files[0]}: its rows could be poses or outlines; "
            "give the predictions.json that save_json=True writes"
        )
    if not poses and are_poses([values[1:] for values in rows if len(values) > 6]):
        raise InputError(f"{files[0]}: its poses have no confidence; {_SAVE_CONF}")
    by_picture = {
        name_in(folder, path): [_found(row, values, poses, listed) for row, values in each]
        for path, each in parsed.items()
    }
    return Results(by_picture, in_fractions=True, first_number=ClassNumbers.FROM_0, classes=listed)


def _drop_tracks(rows: list[list[float]]) -> None:
    """A track's number is whole and comes last. A 1 alone could be a confidence."""
    whole = [values for values in rows if len(values) > 5 and values[-1] and not values[-1] % 1]
    one_track = len(whole) == len(rows) and all(len(values) % 2 for values in whole)
    if one_track or any(values[-1] > 1 for values in whole):
        for values in whole:
            values.pop()


def _found(row: Row, values: list[float], is_pose: bool, listed: list[str]) -> Found:
    shape = values[1:5] if is_pose else values[1:-1]
    if len(shape) < 4 or len(shape) % 2:
        raise row.fault(
            f"{len(values)} fields instead of 6 (class x y width height confidence, from 0 to 1); "
            + _SAVE_CONF
        )
    number = row.index_below(len(listed) or 10**6, values[0], "class")
    return Found(str(number), row.confidence(values[-1]), yolo.shape_bounds(row, shape), True)


FORMAT = ResultFormat("YOLO", ".txt", yolo.has_rows, _read, per_picture=True)
