"""A chart's figures as a table, for the terminal, spreadsheets and LaTeX."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev

ABSENT = "absent"
_SPEAK_FOR_THEMSELVES = ("data", "input size", "protocol")


class Number(float):
    """A float that prints as it was formatted. A spreadsheet still takes it for a number."""

    text: str
    spread: str
    """The standard deviation, if this is a mean."""

    def __new__(cls, text: str, spread: str = "") -> "Number":
        number = super().__new__(cls, text.replace(",", ""))
        number.text, number.spread = text, spread
        return number

    def __repr__(self) -> str:
        return f"{self.text} ± {self.spread}" if self.spread else self.text


class Best(Number):
    """The best in its column, which pages and LaTeX set in bold."""


Cell = str | int | float


def number(value: float | None, spec: str = ".1f", missing: str = "") -> Cell:
    return missing if value is None or math.isnan(value) else Number(format(value, spec))


def points(fraction: float | None, spec: str = ".1f", missing: str = ABSENT) -> Cell:
    """A fraction in percentage points."""
    return missing if fraction is None else number(fraction * 100, spec, missing)


def mean_points(fractions: Sequence[float], missing: str = ABSENT) -> Cell:
    """Several training runs' mean and standard deviation, or one run's score."""
    mean = points(fmean(fractions), missing=missing)
    if len(fractions) == 1 or not isinstance(mean, Number):
        return mean
    return Number(mean.text, f"{stdev(fractions) * 100:.1f}")


def with_best(rows: Sequence[Sequence[Cell]], best: Sequence[Callable]) -> list[list[Cell]]:
    """`best` is max or min for each column. Figures that print alike tie; if all do, none wins."""
    columns = []
    for cells, choose in zip(zip(*rows, strict=True), best, strict=True):
        figures = {cell for cell in cells if isinstance(cell, Number)}
        winner = choose(figures) if len(figures) > 1 else None
        columns.append([Best(cell.text, cell.spread) if cell == winner else cell for cell in cells])
    return list(map(list, zip(*columns, strict=True)))


def pictures(count: int) -> str:
    return "1 picture" if count == 1 else f"{count:,} pictures"


def printable(text: object) -> str:
    """Users' names without the control characters that break SVG, LaTeX and terminals."""
    return "".join(character if character.isprintable() else " " for character in str(text))


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    keys: int = 1
    """How many columns it takes to name a row."""
    about: Mapping[str, str] = field(default_factory=dict)
    """What all of its figures depend on. A spreadsheet gets a column for each."""

    def on(self, about: Mapping[str, str]) -> "Table":
        return replace(self, about=about)

    @property
    def heading(self) -> list[str]:
        """The title, and on a second line what it is about."""
        about = dict(self.about)
        title = f"{self.title}: {about.pop('class')}" if "class" in about else self.title
        facts = (v if key in _SPEAK_FOR_THEMSELVES else f"{key}: {v}" for key, v in about.items())
        return [title, "; ".join(facts)] if about else [title]

    @property
    def caption(self) -> str:
        return ". ".join(self.heading) + "." * bool(self.about or self.notes)

    @cached_property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers and so is set flush right."""
        return [
            any(not isinstance(row[at], str) for row in self.rows)
            for at in range(len(self.columns))
        ]

    def as_text(self) -> str:
        lines = [list(map(printable, row)) for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        specs = [
            f"{'>' if right else '<'}{width}"
            for right, width in zip(self.numeric, widths, strict=True)
        ]
        body = ["  ".join(map(format, line, specs)).rstrip() for line in lines]
        return "\n".join([printable(self.caption), *body, *map(printable, self.notes), ""])

    def save(self, path: Path) -> None:
        """As CSV or as LaTeX, by the suffix."""
        from uavdemo.data.result_files import write_result
        from uavdemo.data.spreadsheets import csv_table
        from uavdemo.render.latex import as_latex

        if path.suffix == ".tex":
            write_result(path, as_latex(self))
            return
        notes, table = [" ".join(self.notes)] * bool(self.notes), self._with_spreads_apart()
        with csv_table(path, [*table.columns, *self.about, *["notes"] * len(notes)]) as add:
            for at, row in enumerate(table.rows):
                add([*row, *self.about.values(), *("" if at else note for note in notes)])

    def _with_spreads_apart(self) -> "Table":
        """In columns of their own, so that a spreadsheet takes every cell for a number."""
        spreads = [[getattr(cell, "spread", "") for cell in row] for row in self.rows]
        places = [at for at, column in enumerate(zip(*spreads, strict=True)) if any(column)]
        rows = [
            [Number(cell.text) if isinstance(cell, Number) else cell for cell in row]
            + [each[at] for at in places]
            for row, each in zip(self.rows, spreads, strict=True)
        ]
        columns = [*self.columns, *(f"{self.columns[at]} SD" for at in places)]
        return replace(self, columns=columns, rows=rows)
