"""UAVDT: `frame,track,left,top,width,height,out of view,occlusion,class`, a file per sequence."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats.format import Format
from uavdemo.data.formats.rows import Row
from uavdemo.data.formats.sequences import labelled_frames, rows_by_picture
from uavdemo.data.formats.splits import by_folder, readers
from uavdemo.data.formats.tree import UNSPLIT, Labelled, Splits, Tree, grouped

_CLASSES = ["car", "truck", "bus"]
_LABELS, _REGIONS, _ATTRIBUTES = "_gt_whole.txt", "_gt_ignore.txt", "_attr.txt"


def _find_splits(tree: Tree, labels: list[Path]) -> Splits:
    everything = labelled_frames(tree, labels, _sequence_of)
    # Only the folders of M_attr say which sequences are for training.
    split_of = {_sequence_of(path): tree.split_of(path) for path in tree.ending_in(_ATTRIBUTES)}
    if not split_of:
        return readers(by_folder(tree, everything), _read)
    pairs = everything.pairs
    splits = grouped(pairs, lambda frame: split_of.get(_sequence_of(pairs[frame]), UNSPLIT))
    members = {
        split: replace(everything, pairs={frame: pairs[frame] for frame in frames})
        for split, frames in splits.items()
    }
    return readers(members, _read)


def _sequence_of(path: Path | None) -> str:
    name = path.name if path else ""
    return name.removesuffix(_LABELS).removesuffix(_ATTRIBUTES).strip()


def _read(members: Labelled) -> Dataset:
    annotations = {}
    for picture, rows in rows_by_picture(members.pairs.items()).items():
        ids = [_class_of(row) for row in rows]
        annotations[picture] = make_detections(list(map(_box, rows)), ids, _CLASSES)
    beside = {
        label: label.with_name(_sequence_of(label) + _REGIONS)
        for label in filter(None, set(members.pairs.values()))
    }
    present = {label: regions for label, regions in beside.items() if regions.is_file()}
    marked = rows_by_picture(
        (frame, present[label]) for frame, label in members.pairs.items() if label in present
    )
    ignored = {frame: np.array(list(map(_box, rows))) for frame, rows in marked.items() if rows}
    numbers = {str(number): name for number, name in enumerate(_CLASSES, 1)}
    return Dataset(
        "", "uavdt", list(_CLASSES), annotations, ignored, {}, members.notes, class_numbers=numbers
    )


def _box(row: Row) -> list[float]:
    if len(fields := row.fields()) < 6:
        raise row.fault(f"{len(fields)} fields instead of 9")
    return row.corners(*row.numbers(fields[2:6]))


def _class_of(row: Row) -> int:
    if len(fields := row.fields()) != 9:
        raise row.fault(f"{len(fields)} fields instead of 9")
    if (number := row.numbers(fields[8:])[0]) not in (1, 2, 3):
        raise row.fault(f"class {number:g} is not 1 (car), 2 (truck) or 3 (bus)")
    return int(number) - 1


FORMAT = Format(
    "uavdt",
    ".txt",
    lambda path: path.name.endswith(_LABELS),
    _find_splits,
    per_picture=False,
    has_regions=True,
)
