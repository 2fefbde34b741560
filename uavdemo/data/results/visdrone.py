"""VisDrone's results: its label rows with a confidence, a file per picture or per sequence."""

from collections import defaultdict
from pathlib import Path

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.formats import visdrone, visdrone_video
from uavdemo.data.formats.rows import read_rows
from uavdemo.data.formats.sequences import frame_of
from uavdemo.data.numbering import ClassNumbers
from uavdemo.data.results.format import Found, ResultFormat, Results, name_in


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    categories = len(listed or VISDRONE_CLASSES) + 2
    by_picture = {
        name_in(folder, path): [
            _found(visdrone.parse(row, row.fields(), categories)) for row in read_rows(path)
        ]
        for path in files
    }
    return _results(by_picture, listed)


def _read_sequences(files: list[Path], folder: Path, listed: list[str]) -> Results:
    by_picture = defaultdict(list)
    for path in files:
        for row in read_rows(path):
            by_picture[f"{path.stem}/{frame_of(row):07}"].append(_found(visdrone_video.parse(row)))
    return _results(by_picture, listed)


def _found(values: list[float]) -> Found:
    return Found(str(values[5]), values[4], values[:4], is_number=True)


def _results(by_picture: dict[str, list[Found]], listed: list[str]) -> Results:
    classes = listed or list(VISDRONE_CLASSES)
    return Results(
        by_picture, first_number=ClassNumbers.FROM_1, classes=classes, spare_numbers=True
    )


FORMAT = ResultFormat("VisDrone", ".txt", visdrone.has_rows, _read, per_picture=True)
SEQUENCES = ResultFormat("VisDrone video", ".txt", visdrone_video.recognises, _read_sequences)
