"""Label files as numbered rows, so that a fault can be named by file and line."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from uavdemo.errors import InputError

MAX_VALUE = 1e9
LARGEST_FRACTION = 2  # a box may overhang the picture, but not by its whole width
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class Row(NamedTuple):
    path: Path
    line: int
    text: str

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def fields(self) -> list[str]:
        """Spaces, tabs, commas and semicolons all part fields. Among others, a comma is decimal."""
        text = self.text.replace('"', "").rstrip(",; \t")
        if ";" not in text:  # the usual rows, for which a pattern would double the time
            if "," not in text:
                return text.split() or [""]
            if " " not in text and "\t" not in text:
                return text.split(",")
        parts = re.split(r"\s*;\s*|\s+", text)
        if len(parts) >= 4 and all(_DECIMAL_COMMA.fullmatch(part) for part in parts if "," in part):
            return [part.replace(",", ".") for part in parts]
        return re.split(r"\s*[,;]\s*|\s+", text)

    def numbers(self, fields: Sequence[str]) -> list[float]:
        try:
            values = list(map(float, fields))
        except ValueError:
            values = [math.nan]
        if not math.hypot(*values) < MAX_VALUE:  # one test for the whole row is the quickest
            raise self.fault(_unusable(fields))
        return values

    def corners(self, left: float, top: float, width: float, height: float) -> list[float]:
        if width < 0 or height < 0:
            raise self.fault("the box has a negative width or height")
        return [left, top, left + width, top + height]

    def confidence(self, value: float) -> float:
        if not 0 <= value <= 1:
            raise self.fault(f"the confidence {value:g} is not between 0 and 1")
        return value

    def index_below(self, count: int, value: float, what: str) -> int:
        if value != int(value) or not 0 <= value < count:
            raise self.fault(f"{what} {value:g} is not one of 0 to {count - 1}")
        return int(value)


def _unusable(fields: Sequence[str]) -> str:
    for field in fields:
        try:
            float(field)
        except ValueError:
            return f"{field[:40]!r} is not a number"
    worst = max(fields, key=lambda field: (math.isnan(float(field)), abs(float(field))))
    return f"{worst[:40]!r} is not a usable number"


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it again as UTF-8") from None


def read_rows(path: Path) -> Iterator[Row]:
    """The lines that are not blank. A spreadsheet saves a blank line as a row of commas."""
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if (text := text.strip()).strip(",;"):
            yield tuple.__new__(Row, (path, line, text))  # as Row(), at half the cost


def head(path: Path, size: int = 8192) -> str:
    """The start of any file, to recognise it by. Reading it properly reports a wrong encoding."""
    with path.open("rb") as file:
        return file.read(size).decode("utf-8-sig", "ignore").replace("\0", "")


def is_blank(path: Path) -> bool:
    return not head(path).strip(" ,;\t\r\n")


def first_fields(path: Path) -> list[str]:
    """Of the first row that could be a box: four fields or more, mostly numbers. None in a log."""
    lines = (line[0].strip() for line in re.finditer(r"[^\r\n]+", head(path, 2**16)))
    for line in islice((line for line in lines if line.strip(",;")), 4):
        fields = Row(path, 0, line).fields()
        numbers = [bool(_NUMBER.fullmatch(field)) for field in fields]
        if len(fields) >= 4 and numbers[0] and 3 * sum(numbers) >= 2 * len(fields):
            return fields
    return []


def has_fraction(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field)) and float(field) % 1 != 0


def in_pixels(fields: Sequence[str]) -> bool:
    """Whether a row is not a class number and four fractions of the picture."""
    box = [field for field in fields[1:5] if _NUMBER.fullmatch(field)]
    small = all(abs(float(field)) <= LARGEST_FRACTION for field in box)
    return has_fraction(fields[0]) or not (small and any(map(has_fraction, box)))
