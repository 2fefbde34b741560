"""What the video formats share: a folder of numbered frames, and one file for all of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from uavdemo.data.formats.format import Unusable
from uavdemo.data.formats.rows import Row, read_rows
from uavdemo.data.formats.tree import Labelled, Tree, grouped
from uavdemo.errors import InputError

_FRAME = re.compile(r"(\d+)\D*$")


def labelled_frames(tree: Tree, labels: list[Path], name_of: Callable[[Path], str]) -> Labelled:
    """Each frame with the file of its sequence. `name_of` gives a file's sequence."""
    folders = grouped(tree.pictures, lambda picture: str(picture.parent))
    by_name = grouped(map(Path, folders), lambda folder: sequence_of(folder).casefold())
    pairs: dict[Path, Path | None] = {}
    strays = []
    for label in labels:
        found = by_name.get(name_of(label).casefold(), [])
        if len(found) > 1:
            found = [each for each in found if tree.split_of(each / "_") == tree.split_of(label)]
            if len(found) != 1:
                raise InputError(f"{label}: several folders of frames have its name")
        if not found:
            strays.append(label)
        for picture in folders[str(found[0])] if found else ():
            if (other := pairs.setdefault(picture, label)) != label:
                raise InputError(f"{found[0]}: both {other} and {label} are named like it")
    if not pairs:
        raise Unusable(f"{labels[0]}: no folder of frames has the name of this sequence")
    return Labelled(pairs, strays)


def rows_by_picture(pairs: Iterable[tuple[Path, Path | None]]) -> dict[Path, list[Row]]:
    """Each frame's rows, which start with its number. Rows of absent frames are left out."""
    files: dict[Path, dict[int, list[Row]]] = {}
    rows = {}
    for picture, label in pairs:
        if label and label not in files:
            files[label] = defaultdict(list)
            for row in read_rows(label):
                files[label][frame_of(row)].append(row)
        if not (number := _FRAME.search(picture.stem)):
            raise InputError(f"{picture}: lies among a sequence's frames, but has no number")
        if label and not int(number[1]) and 0 not in files[label]:
            raise InputError(f"{picture}: the frames are numbered from 0, but their labels from 1")
        rows[picture] = files[label][int(number[1])] if label else []
    return rows


def frame_of(row: Row) -> int:
    return row.index_below(10**9, row.numbers(row.fields()[:1])[0], "frame")


def frame_name(sequence: str, number: int) -> str:
    return f"{sequence.casefold()}/{number}"


def name_as_frame(picture: Path) -> str:
    """The same for 0000007.jpg and for img000007.jpg."""
    number = _FRAME.search(picture.stem)
    return frame_name(sequence_of(picture.parent), int(number[1])) if number else ""


def sequence_of(folder: Path) -> str:
    return folder.parent.name if folder.name == "img1" else folder.name  # MOT's layout
