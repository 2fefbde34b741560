"""Which pictures belong to which split: as Darknet's or VOC's lists say, or else the folders."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.endings import Endings
from uavdemo.data.formats.rows import Row, head, read_rows
from uavdemo.data.formats.tree import (
    SPLIT_WORDS,
    UNSPLIT,
    Labelled,
    Splits,
    Tree,
    count_note,
    grouped,
    split_named_in,
    stem_key,
)
from uavdemo.data.pictures import PICTURE_SUFFIXES
from uavdemo.errors import InputError

# In VOC's ImageSets, car_val.txt is about one class, and Layout/val.txt about another task.
_VOC_FOLDERS = ("main", "imagesets")
_OTHER_VOC_TASKS = ("layout", "segmentation", "action")


def readers(splits: dict[str, Labelled], read: Callable[[Labelled], Dataset]) -> Splits:
    def checked(members: Labelled) -> Dataset:
        if members.fault:
            raise members.fault
        return read(members)

    return {split: partial(checked, members) for split, members in splits.items()}


def by_split(tree: Tree, everything: Labelled) -> dict[str, Labelled]:
    if not (lists := _find_lists(tree)):
        return by_folder(tree, everything)
    endings = Endings(tree.pictures)
    splits = {name: _listed(tree, endings, everything, paths) for name, paths in lists.items()}
    if "val" in splits:  # downloads list splits that they lack, or whose labels are withheld
        splits = {k: v for k, v in splits.items() if k == "val" or any(v.pairs.values())}
    listed = {picture for members in splits.values() for picture in members.pairs}
    rest = {picture: label for picture, label in everything.pairs.items() if picture not in listed}
    if rest and not splits.keys() & {"val", "test"}:  # or the training pictures would be scored
        remarks = count_note("Pictures that are not on the training list", list(rest))
        return by_folder(tree, Labelled(rest, [], tuple(remarks))) | splits
    remarks = count_note("Pictures that no split lists, left out", list(rest))
    return {name: replace(members, remarks=tuple(remarks)) for name, members in splits.items()}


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


def _find_lists(tree: Tree) -> dict[str, list[Path]]:
    texts = [path for path in tree.ending_in(".txt") if stem_key(path) not in tree.stems]
    lists = grouped(filter(_is_list, texts), lambda path: split_named_in(path.stem))
    for settings in tree.ending_in(".data"):
        lists |= _darknet_lists(settings, texts)
    return lists


def _is_list(path: Path) -> bool:
    folder, plain_name = path.parent.name.lower(), path.stem.lower() in SPLIT_WORDS
    if folder in _VOC_FOLDERS:
        return plain_name
    if folder in _OTHER_VOC_TASKS or split_named_in(path.stem) == UNSPLIT:
        return False
    lines = [line.strip(' "\t,;') for line in head(path).strip().splitlines()[:3]]
    names_pictures = any(_is_picture(line) or _is_picture(line.split(" ")[0]) for line in lines)
    # Other names than the plain ones may be a log's, which can hold a word or number on each line.
    return names_pictures or (plain_name and all(len(line.split()) <= 1 for line in lines))


def _is_picture(written: str) -> bool:
    is_sentence = re.search(r":\s|^\w+ \d+/\d+ ", written)  # as logs name pictures
    return PureWindowsPath(written).suffix.lower() in PICTURE_SUFFIXES and not is_sentence


def _darknet_lists(settings: Path, texts: list[Path]) -> dict[str, list[Path]]:
    """The lists that `train = ...` and `valid = ...` name."""
    lists = {}
    for word, written in re.findall(r"^\s*(train|valid)\s*=\s*(.*\S)", head(settings), re.M):
        found = _nearest(Endings(texts).find(written)[0], settings)
        if len(found) == 1:
            lists[SPLIT_WORDS[word]] = found
        elif word == "valid":
            raise InputError(f"{settings}: valid is {written[:200]!r}, which is not in the dataset")
    return lists


def _listed(tree: Tree, endings: Endings, everything: Labelled, lists: list[Path]) -> Labelled:
    """A fault is kept until the split is read, so that a broken train list does not stop eval."""
    pairs, faults = {}, []
    for row in (row for path in lists for row in read_rows(path)):
        try:
            picture = _picture_of(row, tree, endings, everything)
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
        found = _nearest(found, row.path)
    if len(found) > 1:
        raise row.fault(f"{written[:200]!r} could be {found[0]} or {found[1]}")
    if not found:
        raise row.fault(f"{written[:200]!r} is not in the dataset")
    return found[0]


def _nearest(paths: list[Path], to: Path) -> list[Path]:
    by_depth = defaultdict(list)
    for path in paths:
        by_depth[len(Path(os.path.commonpath([path, to])).parts)].append(path)
    return by_depth[max(by_depth, default=0)]
