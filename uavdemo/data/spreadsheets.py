"""Writing CSV files that a spreadsheet opens safely."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from uavdemo.data.result_files import result_file


@contextmanager
def csv_table(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yields a function that adds a row to a CSV file. Text never becomes a formula."""

    def add(row: Iterable[object]) -> None:
        writer.writerow(map(as_text, row))

    with (
        result_file(path) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        add(header)
        yield add


def as_text(cell: object) -> object:
    """The cell as it is written."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
