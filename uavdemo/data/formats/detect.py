"""The table of label formats, and which of them a folder or a file is in."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from uavdemo.data.formats import (
    coco,
    dota,
    labelme,
    refused,
    uavdt,
    visdrone,
    visdrone_video,
    voc,
    yolo,
    yolo_config,
)
from uavdemo.data.formats.format import Format, Unusable
from uavdemo.data.formats.rows import is_blank
from uavdemo.data.formats.splits import divided
from uavdemo.data.formats.tree import SPLIT_WORDS, UNSPLIT, Splits, Tree, grouped, stem_key
from uavdemo.errors import InputError

# Where a folder holds its labels in several formats, the first here is read.
FORMATS = (
    visdrone.FORMAT,
    uavdt.FORMAT,
    visdrone_video.FORMAT,
    dota.FORMAT,
    yolo.FORMAT,
    voc.FORMAT,
    labelme.FORMAT,
    coco.FORMAT,
    refused.CVAT,
    refused.LABEL_STUDIO,
    refused.PREDICTIONS,
    refused.PREDICTED_SEQUENCES,
)
_SAMPLES = 9  # files that speak for their folder
_FORMAT_OF_EMPTY_FILES = {"annotations": visdrone.FORMAT, "labeltxt": dota.FORMAT}


def find_splits(tree: Tree) -> Splits:
    configs = yolo_config.find_configs(tree)
    if configs and (not tree.pictures or files_in(tree, yolo.FORMAT)):
        return yolo_config.find_splits(tree, configs)
    if not tree.pictures:
        raise InputError(f"{tree.root}: holds no pictures")
    faults = []
    for format, files in _candidates(tree):
        try:
            splits = format.find_splits(tree, files)
            return splits if format.per_picture else divided(tree, splits)
        except Unusable as fault:
            faults.append(fault)
    if configs:
        return yolo_config.find_splits(tree, configs)
    if faults:
        raise faults[0]
    raise InputError(
        f"{tree.root}: holds no labels for its pictures. VisDrone, YOLO, DOTA, VOC and LabelMe "
        "files must be named like their pictures, and a sequence's file like its folder; "
        "COCO labels are one JSON file"
    )


def format_of(file: Path) -> Format:
    """A file that no format recognises goes to the commonest of its suffix, to name the fault."""
    suffix = file.suffix.lower()
    usual = {".json": coco.FORMAT, ".xml": voc.FORMAT}.get(suffix, yolo.FORMAT)
    return next((f for f in FORMATS if f.suffix == suffix and f.recognises(file)), usual)


def files_in(tree: Tree, format: Format) -> list[Path]:
    """The label files of one format. One folder holds one format, and perhaps some logs."""
    if not format.per_picture:
        return _with_faulty_fellows(tree, format)
    folders = _paired_folders(tree, format.suffix)
    samples = {folder: _samples(files) for folder, files in folders.items()}
    claimed = {
        folder
        for folder, files in samples.items()
        if files and 2 * sum(map(format.recognises, files)) >= len(files)
    }
    if not claimed:
        return []
    # A split whose files are faulty must be refused, not passed over for another split.
    splits = {tree.split_of(folders[folder][0]) for folder in claimed}
    for folder, files in folders.items():
        lone_split = UNSPLIT not in splits and tree.split_of(files[0]) not in {UNSPLIT, *splits}
        if lone_split or not samples[folder]:
            claimed.add(folder)
    return [
        path
        for path in tree.ending_in(format.suffix)
        if str(path.parent) in claimed
        and not yolo.is_class_list(path)
        and (stem_key(path) in tree.stems or is_blank(path) or format.recognises(path))
    ]


def _with_faulty_fellows(tree: Tree, format: Format) -> list[Path]:
    """A damaged or empty file counts if it is named like the others, or like a folder beside them.

    Passing over it would drop a sequence, or score on train in place of val.
    """
    files = tree.ending_in(format.suffix)
    known = set(filter(format.recognises, files))
    places, patterns = {path.parent for path in known}, set(map(_without_split, known))
    sequences = {picture.parent.name for picture in tree.pictures}
    if not any(path.stem in sequences for path in known):
        sequences = set()
    return [
        path
        for path in files
        if _without_split(path) in patterns or (path.parent in places and path.stem in sequences)
    ]


def _without_split(path: Path) -> str:
    return re.sub(
        "[a-z]+", lambda word: "" if word[0] in SPLIT_WORDS else word[0], str(path).lower()
    )


def _candidates(tree: Tree) -> Iterator[tuple[Format, list[Path]]]:
    for format in FORMATS:
        if files := files_in(tree, format):
            yield format, files
    # What is left is all empty, or faulty from its first line on.
    for suffix in (".xml", ".txt"):
        if files := [path for each in _paired_folders(tree, suffix).values() for path in each]:
            format = format_of(files[0])
            if suffix == ".txt" and not _samples(files):
                format = _FORMAT_OF_EMPTY_FILES.get(files[0].parent.name.lower(), format)
            yield format, files


def _paired_folders(tree: Tree, suffix: str) -> dict[str, list[Path]]:
    paired = (path for path in tree.ending_in(suffix) if stem_key(path) in tree.stems)
    return grouped((p for p in paired if not yolo.is_class_list(p)), lambda path: str(path.parent))


def _samples(files: list[Path]) -> list[Path]:
    return list(islice((path for path in files if not is_blank(path)), _SAMPLES))
