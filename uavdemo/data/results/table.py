"""A CSV file with a row per box, under the column names that tools and scripts use."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from uavdemo.data.formats.rows import LARGEST_FRACTION, Row, head, read_text
from uavdemo.data.formats.shapes import bounds, centred
from uavdemo.data.results.format import Found, ResultFormat, Results, labels_in, only_table
from uavdemo.errors import InputError

# In lower case and without punctuation. Of several that a file has, the first is read.
_PICTURE = (
    "file filename imagepath imagename imagefile imagefilename image imgpath imgname img filepath "
    "path imageid imgid"
)
_CLASS = (
    "classname categoryname labelname class label category name cls classlabel predictedclass "
    "predclass prediction classid categoryid labelid"
)
_SCORE = "score confidence conf confidencescore scores probability prob"
_CORNERS = ("x1 xmin left xtl", "y1 ymin top ytl", "x2 xmax right xbr", "y2 ymax bottom ybr")
_SIZE = ("w width", "h height")  # beside the former, the latter is the picture's
_CENTRE = ("xcenter xcentre centerx centrex cx xc", "ycenter ycentre centery centrey cy yc")
_BOXES = (
    ("outline", tuple(f"{axis}{n}" for n in "1234" for axis in "xy")),
    ("outline", tuple(f"{axis}{n}" for n in "0123" for axis in "xy")),
    ("corners", ("x0", "y0", "x1", "y1")),
    ("corners", _CORNERS),
    ("size", _CORNERS[:2] + _SIZE),
    ("centre", _CENTRE + _SIZE),
    ("size or centre", ("x", "y", *_SIZE)),
)
_NUMBER = re.compile(r"\d{1,9}([.,]0+)?")
_OURS = ["file", "frame", "class"]  # `predict` writes names, even where they are digits
_TITLE_LINES = 10


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    picture: int
    classes: list[int]
    numbers: Callable[[list[str]], tuple[str, ...]]  # the score, then the box
    kind: str


def _find_header(text: str) -> _Header | None:
    for line, written in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        delimiter = max(",;\t", key=written.count)
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in written.split(delimiter)]
        for kind, box in _BOXES:
            found = [_columns(names, each) for each in (_PICTURE, _CLASS, _SCORE, *box)]
            if all(found):
                numbers = itemgetter(*(columns[0] for columns in found[2:]))
                return _Header(line, delimiter, names, found[0][0], found[1], numbers, kind)
    return None


def _columns(names: list[str], spellings: str) -> list[int]:
    wanted = (start + name for start in ("bbox", "box", "") for name in spellings.split())
    return [names.index(name) for name in wanted if name in names]


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    text = read_text(path := only_table(files))
    if not (header := _find_header(text)):
        raise InputError(f"{path}, line 1: needs the columns file,class,score,x1,y1,x2,y2")
    column = _class_column(path, text, header)
    has_points = any("." in "".join(header.numbers(c)) for _, c in _records(path, text, header))
    by_picture: dict[str, Found] = defaultdict(Found)
    for row, cells in _records(path, text, header):
        # An apostrophe keeps a spreadsheet from taking text for a formula.
        picture = cells[header.picture].strip().removeprefix("'")
        label, fields = cells[column].strip().removeprefix("'"), header.numbers(cells)
        if not picture or not label:
            if not label and not "".join(fields).strip():  # nothing was found on it
                continue
            raise row.fault("the file or the class is empty")
        score, *box = row.numbers(fields if has_points else [f.replace(",", ".") for f in fields])
        by_picture[picture].add(label, row.confidence(score), _corners(row, header.kind, box))
    numbered = header.names[:3] != _OURS and all(map(_NUMBER.fullmatch, labels_in(by_picture)))
    for found in by_picture.values() if numbered else ():
        found.labels = [label.partition(".")[0].partition(",")[0] for label in found.labels]
    largest = max((max(found.corners) for found in by_picture.values()), default=LARGEST_FRACTION)
    return Results(
        by_picture,
        labels_in(by_picture) if numbered else set(),
        may_be_ids=header.names[header.picture] in ("imageid", "imgid"),
        may_be_names=True,
        may_be_centres=header.kind == "size or centre",
        in_fractions=largest < LARGEST_FRACTION,
        classes=listed,
    )


def _class_column(path: Path, text: str, header: _Header) -> int:
    """Names rather than numbers, where a file has both."""
    filled = (cells for _, cells in _records(path, text, header) if cells[header.classes[0]])
    first = next(filled, None)
    named = (at for at in header.classes if first and re.search(r"[^\d.,\s]", first[at]))
    return next(named, header.classes[0])


def _records(path: Path, text: str, header: _Header) -> Iterator[tuple[Row, list[str]]]:
    body = "".join(text.split("\n", header.line)[header.line :])
    reader = csv.reader(io.StringIO(body), delimiter=header.delimiter, skipinitialspace=True)
    width = len(header.names)
    try:
        for cells in reader:
            row = Row(path, header.line + reader.line_num, "")
            if "".join(cells[width:]).strip():
                raise row.fault("more fields than the header has")
            yield row, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise InputError(f"{path}, line {header.line + reader.line_num}: {error}") from None


def _corners(row: Row, kind: str, box: list[float]) -> list[float]:
    if kind == "outline":
        return bounds(box)
    if kind == "corners":
        row.corners(0, 0, box[2] - box[0], box[3] - box[1])
        return box
    from_corner = row.corners(*box)
    return centred(*box) if kind == "centre" else from_corner


FORMAT = ResultFormat("CSV", (".csv", ".tsv"), lambda path: bool(_find_header(head(path))), _read)
