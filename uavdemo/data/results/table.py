"""A CSV file with a row per box, under the column names that tools and scripts use."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uavdemo.data.formats.rows import LARGEST_FRACTION, Row, head, read_text
from uavdemo.data.formats.shapes import centred
from uavdemo.data.results.format import Found, ResultFormat, Results, only_table
from uavdemo.errors import InputError

# In lower case and without punctuation. Of several that a file has, the first is read.
_PICTURE = "file filename imagepath imagename image imgpath imgname img filepath path imageid"
_CLASS = "classname categoryname labelname class label category name cls classid categoryid labelid"
_SCORE = "score confidence conf scores probability prob"
_CORNERS = ("x1 xmin left xtl", "y1 ymin top ytl", "x2 xmax right xbr", "y2 ymax bottom ybr")
_SIZE = ("width w", "height h")
_CENTRE = ("xcenter xcentre centerx centrex cx xc", "ycenter ycentre centery centrey cy yc")
_BOXES = {"corners": _CORNERS, "size": _CORNERS[:2] + _SIZE, "centre": _CENTRE + _SIZE}
_NUMBER = re.compile(r"\d{1,9}(\.0+)?")
_TITLE_LINES = 10


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    picture: int
    classes: list[int]
    numbers: list[int]  # the score, then the box
    kind: str


def _find_header(text: str) -> _Header | None:
    for line, written in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        delimiter = max(",;\t", key=written.count)
        names = [re.sub(r"^b?box|[\W_]", "", cell.lower()) for cell in written.split(delimiter)]
        for kind, box in _BOXES.items():
            found = [_columns(names, each) for each in (_PICTURE, _CLASS, _SCORE, *box)]
            if all(found):
                numbers = [columns[0] for columns in found[2:]]
                return _Header(line, delimiter, names, found[0][0], found[1], numbers, kind)
    return None


def _columns(names: list[str], spellings: str) -> list[int]:
    return [names.index(name) for name in spellings.split() if name in names]


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    text = read_text(path := only_table(files))
    if not (header := _find_header(text)):
        raise InputError(f"{path}, line 1: needs the columns file,class,score,x1,y1,x2,y2")
    records = list(_records(path, text, header))
    named = [
        at for at in header.classes if not all(map(_NUMBER.fullmatch, (c[at] for _, c in records)))
    ]
    has_points = any("." in cells[at] for _, cells in records for at in header.numbers)
    by_picture = defaultdict(list)
    for row, cells in records:
        # An apostrophe keeps a spreadsheet from taking text for a formula.
        columns = header.picture, (named or header.classes)[0]
        picture, label = (cells[at].removeprefix("'") for at in columns)
        if not picture or not label:
            raise row.fault("the file or the class is empty")
        numbers = [
            cells[at] if has_points else cells[at].replace(",", ".") for at in header.numbers
        ]
        score, *box = row.numbers(numbers)
        xyxy = _corners(row, header.kind, box)
        by_picture[picture].append(
            Found(
                label if named else str(int(label.partition(".")[0])),
                row.confidence(score),
                xyxy,
                not named,
            )
        )
    values = (value for boxes in by_picture.values() for found in boxes for value in found.xyxy)
    return Results(
        by_picture,
        may_be_ids=header.names[header.picture] == "imageid",
        may_be_names=True,
        in_fractions=max(values, default=LARGEST_FRACTION) < LARGEST_FRACTION,
        classes=listed,
    )


def _records(path: Path, text: str, header: _Header) -> Iterator[tuple[Row, list[str]]]:
    body = "".join(text.split("\n", header.line)[header.line :])
    reader = csv.reader(io.StringIO(body), delimiter=header.delimiter, skipinitialspace=True)
    width = len(header.names)
    try:
        for record in reader:
            row, cells = Row(path, header.line + reader.line_num, ""), [c.strip() for c in record]
            if any(cells[width:]):
                raise row.fault("more fields than the header has")
            if any(cells):
                yield row, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise InputError(f"{path}, line {header.line + reader.line_num}: {error}") from None


def _corners(row: Row, kind: str, box: list[float]) -> list[float]:
    if kind == "corners":
        row.corners(0, 0, box[2] - box[0], box[3] - box[1])
        return box
    from_corner = row.corners(*box)
    return from_corner if kind == "size" else centred(*box)


FORMAT = ResultFormat("CSV", ".csv", lambda path: bool(_find_header(head(path))), _read)
