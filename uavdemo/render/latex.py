"""Tables as LaTeX that fits a page, however many rows and columns they have."""

import textwrap
from collections.abc import Iterator, Sequence

from uavdemo.render.table import Best, Cell, Table, printable

# In characters and lines of \small type. A block this wide is shrunk to about two thirds.
_MOST_WIDTH, _MOST_LINES, _GAP = 125, 40, 2
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "×": r"$\times$"}  # \\ reads on into [ and *
    | {"†": r"$\dagger$", "−": "$-$", "±": r"$\pm$", "…": r"\dots{}"}
)


def as_latex(table: Table) -> str:
    """Columns that do not fit go into further blocks, and rows into further floats."""
    caption = textwrap.shorten(" ".join([table.caption, *table.notes]), 1200, placeholder=" …")
    floats: list[list[str]] = [[]]
    room = _MOST_LINES - len(caption) // 60
    for columns in _blocks(table):
        rows = table.rows
        while True:
            if room < min(len(rows), _MOST_LINES // 2) + 4:
                floats.append([])
                room = _MOST_LINES
            part, rows = rows[: room - 4], rows[room - 4 :]
            floats[-1] += _tabular(table, columns, part)
            room -= len(part) + 4
            if not rows:
                break
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for number, body in enumerate(floats):
        heading = rf"\caption{{{_text(caption)}}}" if not number else r"Continued.\par\smallskip"
        lines += [r"\begin{table*}", r"  \centering\small", f"  {heading}", *body, r"\end{table*}"]
        lines += [r"\clearpage"] * (number % 10 == 9)  # LaTeX holds only so many floats back
    return "\n".join([*lines, ""])


def _blocks(table: Table) -> Iterator[list[int]]:
    """The columns of each block. Each starts with those that name a row."""
    widths = [_width(table, at) + _GAP for at in range(len(table.columns))]
    keys = list(range(table.keys))
    block = keys
    for at in range(table.keys, len(widths)):
        if block != keys and sum(widths[each] for each in [*block, at]) > _MOST_WIDTH:
            yield block
            block = keys
        block = [*block, at]
    yield block


def _width(table: Table, at: int) -> int:
    cells = [*_heading(table.columns[at]), *(row[at] for row in table.rows)]
    return max((len(str(cell)) for cell in cells), default=0)


def _heading(column: str) -> list[str]:
    """On at most three lines."""
    width = max(9, len(column) // 2)
    return textwrap.wrap(printable(column), width, break_long_words=False, break_on_hyphens=False)


def _tabular(table: Table, columns: list[int], rows: Sequence[Sequence[Cell]]) -> list[str]:
    sides = ["r" if table.numeric[at] else "l" for at in columns]
    headings = []
    for at, side in zip(columns, sides, strict=True):
        parts = list(map(_text, _heading(table.columns[at])))
        stacked = r"\\".join(parts)
        headings.append(rf"\shortstack[{side}]{{{stacked}}}" if len(parts) > 1 else stacked)
    body = [[_cell(row[at]) for at in columns] for row in rows]
    head, *lines = ("    " + " & ".join(cells) + r" \\" for cells in (headings, *body))
    return [
        r"  \setlength{\tabcolsep}{4pt}%",
        r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"  \begin{{tabular}}{{{''.join(sides)}}}",
        *(r"    \toprule", head, r"    \midrule", *lines, r"    \bottomrule"),
        r"  \end{tabular}}\par\medskip",
    ]


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return _text(cell)
    digits, sign, spread = str(cell).replace(",", "{,}").partition(" ± ")
    digits = rf"\mathbf{{{digits}}}" if isinstance(cell, Best) else digits
    return rf"${digits} \pm {spread}$" if sign else f"${digits}$"


def _text(text: str) -> str:
    return printable(text).translate(_ESCAPES)
