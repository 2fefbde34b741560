"""Writing detections as COCO, YOLO, VisDrone or CSV, one picture or frame at a time."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import supervision as sv

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.result_files import foreign_files, result_file, write_result
from uavdemo.data.sources import Source
from uavdemo.data.spreadsheets import as_text, csv_table
from uavdemo.errors import InputError

_FRAMES, _CLASS_LIST, _SIZES = ".frames", "classes.txt", "input_sizes.csv"
_LABEL_ROW = re.compile(rb"^(\xef\xbb\xbf)?\s*(-?[\d.]+[ \t,;]+){4}", re.MULTILINE)


@dataclass(frozen=True)
class Shot:
    """A picture, or one frame of a video."""

    source: Source
    width: int
    height: int
    frame: int | None = None
    input_size: str | None = None  # at which the model whose boxes are written saw it

    @property
    def name(self) -> str:
        return (
            self.source.name
            if self.frame is None
            else f"{self.source.name}{_FRAMES}/{self.frame:07d}"
        )


Write = Callable[[Shot, sv.Detections], None]


class Row(NamedTuple):
    """One detection as plain values, rounded far below anything that could change a score."""

    box: list[float]
    score: float
    class_id: int
    name: str


def rows(found: sv.Detections) -> list[Row]:
    if not len(found):
        return []
    columns = (
        found.xyxy.astype(float).round(5),
        np.asarray(found.confidence, float).round(7),
        np.asarray(found.class_id),
        np.asarray(found.data["class_name"]),
    )
    return list(map(Row, *(column.tolist() for column in columns)))


@contextmanager
def _csv(folder: Path, classes: Sequence[str]) -> Iterator[Write]:
    def write(shot: Shot, found: sv.Detections) -> None:
        for box, score, _, name in rows(found):
            add([shot.source.file_name, shot.frame, name, score, *box, shot.input_size])

    header = ["file", "frame", "class", "score", "x1", "y1", "x2", "y2", "input_size"]
    with csv_table(folder / _TABLES["csv"], header) as add:
        yield write


@contextmanager
def _coco(folder: Path, classes: Sequence[str]) -> Iterator[Write]:
    separator = "\n"

    def write(shot: Shot, found: sv.Detections) -> None:
        nonlocal separator
        picture: dict[str, object] = {"image_id": shot.name, "file_name": shot.source.file_name}
        if shot.frame is not None:
            picture["frame"] = shot.frame
        for (x1, y1, x2, y2), score, index, name in rows(found):
            box = [x1, y1, round(x2 - x1, 5), round(y2 - y1, 5)]
            entry = {"category_id": index + 1, "category_name": name, "bbox": box, "score": score}
            file.write(separator + json.dumps(picture | entry | {"input_size": shot.input_size}))
            separator = ",\n"

    with result_file(folder / _TABLES["coco"]) as draft, draft.open("w") as file:
        file.write("[")
        yield write
        file.write("\n]\n")


@contextmanager
def _yolo(folder: Path, classes: Sequence[str]) -> Iterator[Write]:
    def line(shot: Shot, row: Row) -> str:
        (x1, y1, x2, y2), score, index, _ = row
        x, width = (x1 + x2) / 2 / shot.width, (x2 - x1) / shot.width
        y, height = (y1 + y2) / 2 / shot.height, (y2 - y1) / shot.height
        return f"{index} {x:.7f} {y:.7f} {width:.7f} {height:.7f} {score:.7f}\n"

    _write_classes(folder, classes)
    yield from _file_per_shot(folder, line)


@contextmanager
def _visdrone(folder: Path, classes: Sequence[str]) -> Iterator[Write]:
    # The official toolkit takes every text file in the folder for a picture's results.
    if tuple(classes) != VISDRONE_CLASSES:
        _write_classes(folder, classes)
    yield from _file_per_shot(folder, lambda _, row: visdrone_line(row))


def visdrone_line(row: Row) -> str:
    (x1, y1, x2, y2), score, index, _ = row
    return f"{x1:.5f},{y1:.5f},{x2 - x1:.5f},{y2 - y1:.5f},{score:.7f},{index + 1},-1,-1\n"


def _file_per_shot(folder: Path, line: Callable[[Shot, Row], str]) -> Iterator[Write]:
    """These formats' rows have no place for the input size, so a table beside them has it."""

    def write(shot: Shot, found: sv.Detections) -> None:
        write_result(folder / f"{shot.name}.txt", "".join(line(shot, row) for row in rows(found)))
        add([shot.source.file_name, shot.frame, shot.input_size])
        written.add(as_text(shot.source.file_name))

    table, written = folder / _SIZES, set[object]()
    earlier = table.read_text("utf-8").splitlines(True)[1:] if table.exists() else []
    with csv_table(table, ["file", "frame", "input_size"]) as add:
        yield write
        # The text files of an earlier run stay, so their rows do.
        for row in csv.reader(earlier):
            if row[0] not in written:
                add(row)


def _write_classes(folder: Path, classes: Sequence[str]) -> None:
    if not (folder / _CLASS_LIST).exists():
        write_result(folder / _CLASS_LIST, "".join(f"{name}\n" for name in classes))


def planned_files(kind: str, folder: Path, sources: Iterable[Source]) -> list[Path]:
    """The files that a format may replace."""
    if kind in _TABLES:
        return [folder / _TABLES[kind]]
    files = [folder / _SIZES]
    for source in sources:
        if source.is_video:
            files += (folder / f"{source.name}{_FRAMES}").glob("*.txt")
        else:
            files.append(folder / f"{source.name}.txt")
    return files


def check_folder(
    kind: str, folder: Path, classes: Sequence[str], sources: Sequence[Source]
) -> None:
    """Refuses a folder where text files would mix with labels."""
    if kind in _TABLES:
        return
    listed = folder / _CLASS_LIST
    if listed.exists() and listed.read_text("utf-8-sig", "replace").splitlines() != list(classes):
        raise InputError(f"{listed}: lists other classes; choose another output folder")
    folders = {file.parent for file in planned_files(kind, folder, sources)}
    neighbours = (path for each in folders for path in each.glob("*.txt"))
    for path in filter(holds_labels, foreign_files(neighbours)):
        raise InputError(f"{path}: holds labels or other boxes; choose another output folder")


def holds_labels(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_LABEL_ROW.search(file.read(200)))


_TABLES = {"coco": "predictions.json", "csv": "predictions.csv"}
# A file for each picture comes first: if it fails, no table has that picture's rows yet.
WRITERS: dict[str, Callable[[Path, Sequence[str]], AbstractContextManager[Write]]] = {
    "visdrone": _visdrone,
    "yolo": _yolo,
    "coco": _coco,
    "csv": _csv,
}
