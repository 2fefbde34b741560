"""VisDrone's results: its label rows with a confidence, a file per picture or per sequence."""

from collections import defaultdict
from pathlib import Path

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.formats import visdrone, visdrone_video
from uavdemo.data.formats.rows import read_rows
from uavdemo.data.formats.sequences import frame_name, frame_of, sequence_of
from uavdemo.data.formats.tree import grouped, stem_key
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


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    categories = len(listed or VISDRONE_CLASSES) + 2
    by_picture = {}
    for path in files:
        found = by_picture[name_in(folder, path)] = Found()
        for row in read_rows(path):
            values = visdrone.parse(row, row.fields(), categories)
            found.add(str(values[5]), values[4], values[:4])
    return _results(by_picture, listed)


def _read_sequences(files: list[Path], folder: Path, listed: list[str]) -> Results:
    by_picture: dict[str, Found] = defaultdict(Found)
    for same in grouped(files, stem_key).values():
        if len(same) > 1:
            raise InputError(f"{same[0]} and {same[1]} both hold one sequence; keep just one")
        for row in read_rows(same[0]):
            values = visdrone_video.parse(row)
            found = by_picture[frame_name(same[0].stem, frame_of(row))]
            found.add(str(values[5]), values[4], values[:4])
    return _results(by_picture, listed, by_frame=True)


def _results(by_picture: dict[str, Found], listed: list[str], by_frame: bool = False) -> Results:
    return Results(
        by_picture,
        labels_in(by_picture),
        by_frame,
        first_number=ClassNumbers.FROM_1,
        classes=listed,
        usual_classes=VISDRONE_CLASSES,
    )


FORMAT = ResultFormat("VisDrone", (".txt",), visdrone.has_rows, _read, picture_names)
SEQUENCES = ResultFormat(
    "VisDrone video",
    (".txt",),
    visdrone_video.has_rows,
    _read_sequences,
    lambda frame: [sequence_of(frame.parent)],
)
