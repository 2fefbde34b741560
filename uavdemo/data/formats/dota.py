"""DOTA: `x1 y1 x2 y2 x3 y3 x4 y4 class difficult`. An oriented box becomes its bounds."""

import re
from pathlib import Path

from uavdemo.data.formats.checks import not_labels
from uavdemo.data.formats.named import Parsed, named_format
from uavdemo.data.formats.rows import Row, first_fields, head, read_rows
from uavdemo.data.formats.shapes import bounds

_HEADER = re.compile(r"(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)


def recognises(path: Path) -> bool:
    fields = first_fields(path)
    named = len(fields) > 8 and fields[8][:1].isalpha() and fields[8].lower() not in ("nan", "inf")
    return named or bool(_HEADER.match(head(path).lstrip()))


def _parse(label: Path, picture: Path) -> Parsed:
    return Parsed([_parse_row(row) for row in read_rows(label) if not _HEADER.match(row.text)])


def _parse_row(row: Row) -> tuple[str, list[float]]:
    fields = row.fields()
    if len(fields) < 9:
        raise row.fault(f"{len(fields)} fields instead of 10 (four corners, class, difficult)")
    corners, words = row.numbers(fields[:8]), fields[8:]
    if re.fullmatch(r"0\.0*[1-9]\d*", words[-1]):
        raise not_labels(row.path)
    if len(words) > 1 and re.fullmatch(r"\d+(\.0+)?", words[-1]):
        words.pop()
    if not any(map(str.isalpha, words[0])):
        raise row.fault(f"{words[0][:40]!r} stands where the name of a class should")
    return " ".join(words), bounds(corners)


FORMAT = named_format("dota", ".txt", recognises, _parse)
