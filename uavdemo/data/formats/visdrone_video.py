"""VisDrone-VID and -MOT: a file per sequence. A row is frame and track, then as in VisDrone."""

from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats import dota, visdrone
from uavdemo.data.formats.format import Format
from uavdemo.data.formats.rows import Row, first_fields, has_fraction, in_pixels
from uavdemo.data.formats.sequences import labelled_frames, rows_by_picture
from uavdemo.data.formats.splits import by_folder, readers
from uavdemo.data.formats.tree import Labelled, Splits, Tree

_NAME = "visdrone video"


def has_rows(path: Path) -> bool:
    """Whether it holds labels or results in this format. UAVDT's attributes are ten flags."""
    fields = first_fields(path)
    fits = len(fields) == 10 and in_pixels(fields) and not set(fields) <= {"0", "1"}
    return fits and not dota.recognises(path)


def holds_results(path: Path) -> bool:
    return has_rows(path) and (has_fraction((fields := first_fields(path))[6]) or "-" in fields[7])


def parse(row: Row) -> list[float]:
    """As `visdrone.parse`."""
    fields = row.fields()
    if len(fields) >= 9 and fields[7 if len(fields) > 9 else 8].startswith("-1"):
        raise row.fault(
            "the row gives no class, as in UAVDT's and MOTChallenge's results; "
            f"write it as VisDrone-VID does (frame,track,{visdrone.COLUMNS})"
        )
    if len(fields) != 10:
        raise row.fault(f"{len(fields)} fields instead of 10 (frame,track,{visdrone.COLUMNS})")
    return visdrone.parse(row, fields[2:])


def _find_splits(tree: Tree, labels: list[Path]) -> Splits:
    return readers(by_folder(tree, labelled_frames(tree, labels, lambda path: path.stem)), _read)


def _read(members: Labelled) -> Dataset:
    rows = rows_by_picture(members.pairs.items())
    return visdrone.as_dataset(_NAME, members, lambda picture: map(parse, rows[picture]))


FORMAT = Format(
    _NAME,
    ".txt",
    lambda path: has_rows(path) and not holds_results(path),
    _find_splits,
    per_picture=False,
    has_regions=True,
)
