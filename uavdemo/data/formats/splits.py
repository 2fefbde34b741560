"""Which pictures belong to which split: as Darknet's or VOC's lists say, or else the folders."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.endings import Endings
from uavdemo.data.formats.lists import find_lists, nearest
from uavdemo.data.formats.rows import Row, read_rows
from uavdemo.data.formats.sequences import sequence_of
from uavdemo.data.formats.tree import (
    UNSPLIT,
    Labelled,
    Splits,
    Tree,
    count_note,
    grouped,
    split_named_in,
)
from uavdemo.errors import InputError


def readers(splits: dict[str, Labelled], read: Callable[[Labelled], Dataset]) -> Splits:
    def checked(members: Labelled) -> Dataset:
        if members.fault:
            raise members.fault
        return read(members)

    return {split: partial(checked, members) for split, members in splits.items()}


def by_split(tree: Tree, everything: Labelled) -> dict[str, Labelled]:
    if not (lists := find_lists(tree)):
        return by_folder(tree, everything)
    endings = Endings(tree.pictures)
    splits = {name: _listed(tree, endings, everything, paths) for name, paths in lists.items()}
    if "val" in splits:  # downloads list splits that they lack, or whose labels are withheld
        splits = {k: v for k, v in splits.items() if k == "val" or any(v.pairs.values())}
    training = splits.get("train") or splits.get("trainval") or Labelled({}, [])
    rest = {p: label for p, label in everything.pairs.items() if p not in training.pairs}
    if rest and not splits.keys() & {"val", "test"}:  # or the training pictures would be scored
        remarks = count_note("Pictures that are not on the training list", list(rest))
        others = Labelled(rest, [], tuple(remarks))
        if (folders := by_folder(tree, others)).keys() & {"val", "test"}:
            return folders | splits
        return {UNSPLIT: replace(others, fault=training.fault)} | splits
    listed = {picture for members in splits.values() for picture in members.pairs}
    rest = {picture: label for picture, label in rest.items() if picture not in listed}
    if "val" not in splits and "val" in (folders := by_folder(tree, Labelled(rest, []))):
        return folders | splits
    remarks = count_note("Pictures that no split lists, left out", list(rest))
    for name, members in splits.items():
        held_out = "train" in splits and name in ("val", "test")
        seen = [picture for picture in members.pairs if held_out and picture in training.pairs]
        overlap = count_note("Pictures that are on the training list too", seen)
        splits[name] = replace(members, remarks=(*remarks, *overlap))
    return splits


def divided(tree: Tree, splits: Splits) -> Splits:
    """Labels of many pictures in one file obey the lists too, if they name no split themselves."""
    if set(splits) != {UNSPLIT} or not find_lists(tree):
        return splits
    whole = splits[UNSPLIT]()

    def read(members: Labelled) -> Dataset:
        part = whole.subset(filter(whole.annotations.__contains__, members.pairs))
        return replace(part, notes=(*whole.notes, *members.remarks))

    return readers(by_split(tree, Labelled({p: p for p in whole.annotations}, [])), read)


def by_folder(tree: Tree, labelled: Labelled) -> dict[str, Labelled]:
    splits = grouped(labelled.pairs, tree.split_of)
    # One folder called "test flight" among others does not make a split dataset.
    if UNSPLIT in splits and not ("val" in splits and splits.keys() & {"train", "trainval"}):
        return {UNSPLIT: labelled}
    strays = grouped(labelled.strays, tree.split_of)
    return {
        split: replace(
            labelled,
            pairs={path: labelled.pairs[path] for path in pictures},
            strays=strays.get(split, []),
        )
        for split, pictures in splits.items()
    }


def _listed(tree: Tree, endings: Endings, everything: Labelled, lists: list[Path]) -> Labelled:
    """A fault is kept until the split is read, so that a broken train list does not stop eval."""
    pairs, faults = {}, []
    folders = grouped(everything.pairs, lambda picture: sequence_of(picture.parent))
    for row in (row for path in lists for row in read_rows(path)):
        try:
            frames = [] if endings.find(row.text)[0] else folders.get(row.text)
            for picture in frames or [_picture_of(row, tree, endings, everything)]:
                pairs[picture] = everything.pairs.get(picture)
        except InputError as fault:
            faults.append(fault)
    if not any(pairs.values()):
        faults.append(InputError(f"{lists[0]}: lists no picture that has a label file"))
    return Labelled(pairs, [], fault=next(iter(faults), None))


def _picture_of(row: Row, tree: Tree, endings: Endings, everything: Labelled) -> Path:
    written = row.text.strip('",;')
    found = endings.find(written)[0] or endings.find(written.split(maxsplit=1)[0])[0]
    # train/a.jpg, if it is missing, is not val/a.jpg.
    if (split := split_named_in("/".join(PureWindowsPath(written).parts[-3:-1]))) != UNSPLIT:
        found = [picture for picture in found if tree.split_of(picture) in (split, UNSPLIT)]
    if len(found) > 1:
        split = split_named_in(row.path.stem)
        found = [picture for picture in found if everything.pairs.get(picture)] or found
        found = [picture for picture in found if tree.split_of(picture) == split] or found
        found = nearest(found, row.path)
    if len(found) > 1:
        raise row.fault(f"{written[:200]!r} could be {found[0]} or {found[1]}")
    if not found:
        raise row.fault(f"{written[:200]!r} is not in the dataset")
    return found[0]
