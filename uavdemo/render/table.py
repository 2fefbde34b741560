"""A chart's figures as a table, for the terminal, spreadsheets and LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ABSENT = "absent"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "×": r"$\times$"}  # \\ reads on into [ and *
)


class Number(float):
    """A float that prints as it was formatted. A spreadsheet still takes it for a number."""

    text: str

    def __new__(cls, text: str) -> "Number":
        number = super().__new__(cls, text.replace(",", ""))
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text


Cell = str | int | float


def number(value: float | None, spec: str = ".1f", missing: str = "") -> Cell:
    return missing if value is None or math.isnan(value) else Number(format(value, spec))


def points(fraction: float | None, spec: str = ".1f", missing: str = ABSENT) -> Cell:
    """A fraction in percentage points."""
    return missing if fraction is None else number(fraction * 100, spec, missing)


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

    @property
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
        return "\n".join([printable(self.title), *body, ""])

    def as_latex(self) -> str:
        def line(cells: Sequence[Cell]) -> str:
            return "    " + " & ".join(map(_as_latex, cells)) + r" \\"

        alignment = "".join("r" if right else "l" for right in self.numeric)
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}",
                r"\begin{table}",
                r"  \centering",
                rf"  \caption{{{_as_latex(self.title)}}}",
                rf"  \begin{{tabular}}{{{alignment}}}",
                r"    \toprule",
                line(self.columns),
                r"    \midrule",
                *map(line, self.rows),
                r"    \bottomrule",
                r"  \end{tabular}",
                "\\end{table}\n",
            ]
        )

    def save(self, path: Path) -> None:
        """As CSV or as LaTeX, by the suffix."""
        from uavdemo.data.result_files import write_result
        from uavdemo.data.spreadsheets import csv_table

        if path.suffix == ".tex":
            write_result(path, self.as_latex())
            return
        with csv_table(path, self.columns) as add:
            for row in self.rows:
                add(row)


def _as_latex(cell: Cell) -> str:
    return printable(cell).translate(_LATEX) if isinstance(cell, str) else f"${cell}$"
