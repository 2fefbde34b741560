"""VisDrone-VID and -MOT: a file per sequence. A row is frame and track, then as in VisDrone."""

from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats import dota, visdrone
from uavdemo.data.formats.format import Format
from uavdemo.data.formats.rows import Row, first_fields, in_pixels
from uavdemo.data.formats.sequences import labelled_frames, rows_by_picture
from uavdemo.data.formats.splits import by_folder, readers
from uavdemo.data.formats.tree import Labelled, Splits, Tree

_NAME = "visdrone video"


def recognises(path: Path) -> bool:
    fields = first_fields(path)
    return len(fields) == 10 and in_pixels(fields) and not dota.recognises(path)


def parse(row: Row) -> list[float]:
    """As `visdrone.parse`."""
    if len(fields := row.fields()) != 10:
        raise row.fault(f"{len(fields)} fields instead of 10 (frame,track,{visdrone.COLUMNS})")
    return visdrone.parse(row, fields[2:])


def _find_splits(tree: Tree, labels: list[Path]) -> Splits:
    return readers(by_folder(tree, labelled_frames(tree, labels, lambda path: path.stem)), _read)


def _read(members: Labelled) -> Dataset:
    rows = rows_by_picture(members.pairs.items())
    return visdrone.as_dataset(_NAME, members, lambda picture: map(parse, rows[picture]))


FORMAT = Format(_NAME, ".txt", recognises, _find_splits, per_picture=False, has_regions=True)
