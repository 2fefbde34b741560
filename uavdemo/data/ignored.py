"""Regions to ignore that a dataset keeps as a class, or left behind when it was converted."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats import detect
from uavdemo.data.formats.endings import Endings
from uavdemo.data.formats.format import Unusable
from uavdemo.data.formats.tree import Tree
from uavdemo.errors import InputError

_IGNORED = re.compile(r"do(nt|not)care|ignored?(regions?|areas?)?")


def without_ignored_classes(dataset: Dataset) -> Dataset:
    """Boxes of `DontCare` and its like become regions. VisDrone's "others" is no class either."""
    letters = [_letters(name) for name in dataset.classes]
    is_region = np.array([bool(_IGNORED.fullmatch(name)) for name in letters], bool)
    is_class = ~is_region
    if {name for name in letters if not _IGNORED.fullmatch(name)} == {
        *map(_letters, VISDRONE_CLASSES),
        "others",
    }:
        is_class[letters.index("others")] = False
    if is_class.all():
        return dataset
    classes = [name for name, kept in zip(dataset.classes, is_class, strict=True) if kept]
    new_ids, ignored = is_class.cumsum() - 1, dict(dataset.ignored)

    def sift(picture: Path, labels: sv.Detections) -> sv.Detections:
        ids = np.asarray(labels.class_id)
        if is_region[ids].any():
            before = ignored.get(picture, np.empty((0, 4)))
            ignored[picture] = np.vstack([before, labels.xyxy[is_region[ids]]])
        return make_detections(labels.xyxy[is_class[ids]], new_ids[ids[is_class[ids]]], classes)

    annotations = {picture: sift(picture, each) for picture, each in dataset.annotations.items()}
    crowds = {picture: sift(picture, each) for picture, each in dataset.crowds.items()}
    notes = [
        f"{name} is no class: its boxes are {'ignored regions' if region else 'left out'}."
        for name, region, kept in zip(dataset.classes, is_region, is_class, strict=True)
        if not kept
    ]
    return replace(
        dataset,
        classes=classes,
        annotations=annotations,
        ignored=ignored,
        crowds={picture: each for picture, each in crowds.items() if len(each)},
        notes=(*dataset.notes, *notes),
        class_numbers=dataset.numbered_classes(),
    )


def with_original_regions(dataset: Dataset, tree: Tree, split: str) -> Dataset:
    """Converted labels, with the ignored regions of the original files that lie beside them."""
    originals = [format for format in detect.FORMATS if format.has_regions]
    if dataset.ignored or dataset.format in (format.name for format in originals):
        return dataset
    tree = _around_pictures(tree, dataset)
    for format in originals:
        if not (files := detect.files_in(tree, format)):
            continue
        try:
            splits = format.find_splits(tree, files)
            parts = [splits[split]()] if split in splits else [read() for read in splits.values()]
        except Unusable:  # not of these pictures
            continue
        except InputError as error:
            note = f"Ignored regions may be missing, as the original labels cannot be read: {error}"
            return replace(dataset, notes=(*dataset.notes, note))
        regions = {picture: each for part in parts for picture, each in part.ignored.items()}
        endings = Endings(picture for part in parts for picture in part.annotations)
        twins = {picture: endings.find(picture.as_posix())[0] for picture in dataset.annotations}
        ignored = {
            picture: regions[found[0]]
            for picture, found in twins.items()
            if len(found) == 1 and found[0] in regions
        }
        if ignored:
            note = f"The ignored regions come from the original labels, such as {files[0].name}."
            return replace(dataset, ignored=ignored, notes=(*dataset.notes, note))
    return dataset


def _around_pictures(tree: Tree, dataset: Dataset) -> Tree:
    """A data.yaml may lie far from its pictures."""
    picture = next(iter(dataset.annotations))
    if picture.is_relative_to(tree.root):
        return tree
    above = (folder.parent for folder in picture.parents if folder.name.lower() == "images")
    return Tree(next(above, picture.parent))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
