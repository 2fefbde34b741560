"""DOTA's results: a file per class, such as Task1_plane.txt, of picture, confidence, corners.

Darknet writes the same rows to comp4_det_test_plane.txt, in pixels that count from 1.
"""

import re
from collections import defaultdict
from pathlib import Path

from uavdemo.data.formats.rows import read_rows
from uavdemo.data.formats.shapes import bounds
from uavdemo.data.results.format import Found, ResultFormat, Results
from uavdemo.errors import InputError

_TASK = re.compile(r"(task[12]|comp\d_det_[a-z]+)_(?=.)", re.IGNORECASE)


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    by_class: dict[str, Path] = {}
    by_picture: dict[str, Found] = defaultdict(Found)
    for path in files:
        name, first = _TASK.sub("", path.stem, 1), path.stem.startswith("comp")
        if by_class.setdefault(name, path) != path:
            raise InputError(f"{by_class[name]} and {path} both hold {name}; keep just one")
        for row in read_rows(path):
            picture, *fields = row.fields()
            if len(fields) not in (5, 9):
                raise row.fault("a DOTA result is a picture, a confidence, and two or four corners")
            score, *corners = row.numbers(fields)
            box = [value - first for value in bounds(corners)]
            by_picture[picture].add(name, row.confidence(score), box)
    return Results(by_picture, classes=list(by_class))


FORMAT = ResultFormat("DOTA", (".txt",), lambda path: bool(_TASK.match(path.stem)), _read)
