"""Open a dataset in any supported format: a folder, a zip, a data.yaml or a COCO file."""

import os
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from uavdemo.classes import check_class_names
from uavdemo.data.archive import Unpacking, unpacked
from uavdemo.data.dataset import Dataset
from uavdemo.data.formats import detect, yolo_config
from uavdemo.data.formats.tree import SPLIT_WORDS, UNSPLIT, Splits, Tree
from uavdemo.data.ignored import with_original_regions, without_ignored_classes
from uavdemo.errors import InputError

MAX_CLASSES = 1_000
MAX_REGIONS = 1_000
_SPLITS_TO_SCORE_ON = ("val", "test", UNSPLIT, "train")


def read_dataset(
    source: str | Path, split: str | None = None, *, unpacking: Unpacking | None = None
) -> Dataset:
    """One split of a dataset: by default val, or else test, or else all there is."""
    with _opened(Path(source), unpacking or Unpacking()) as (tree, splits):
        split = split or split_to_score_on(splits)
        if split not in splits:
            raise InputError(f"{source}: has no {split} split, only {' and '.join(splits)}")
        return _read(Path(source), tree, splits, split)


def read_splits(source: str | Path) -> dict[str, Dataset]:
    """Every split, under "train", "val" and "test"; an unsplit dataset comes under "all"."""
    with _opened(Path(source), Unpacking()) as (tree, splits):
        return {split: _read(Path(source), tree, splits, split) for split in splits}


def split_to_score_on(splits: Container[str]) -> str:
    return next(name for name in _SPLITS_TO_SCORE_ON if name in splits)


def read_labels(labels: str | Path, picture: str | Path, classes: Sequence[str]) -> Dataset:
    """One picture with a label file in any format. `classes` names the ids of YOLO labels."""
    labels, picture = Path(labels), Path(picture)
    format = detect.format_of(labels)
    if not format.read_one:
        raise InputError(f"{labels}: labels a whole sequence; score its folder as a dataset")
    return _finished(labels, format.read_one(labels, picture, list(classes)))


@contextmanager
def _opened(source: Path, unpacking: Unpacking) -> Iterator[tuple[Tree, Splits]]:
    path = Path(os.path.abspath(source.expanduser()))  # noqa: PTH100  (resolve would follow links)
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        if path.is_dir():
            splits = detect.find_splits(tree := Tree(path))
        elif not path.exists():
            raise InputError(f"{source}: no such file or folder")
        elif suffix == ".zip":
            tree = Tree(stack.enter_context(unpacked(source, unpacking)), confined=True)
            splits = detect.find_splits(tree)
        elif suffix in (".yaml", ".yml"):
            splits = yolo_config.find_splits(tree := Tree(path.parent), [path])
        elif suffix in (".json", ".xml") and not (format := detect.format_of(path)).per_picture:
            splits = format.find_splits(tree := Tree(_above_labels(path.parent)), [path])
        else:
            raise InputError(f"{source}: a dataset is a folder, a zip, a data.yaml or a COCO .json")
        if both := splits.pop("trainval", None):
            splits.setdefault("train", both)
        yield tree, splits


def _read(source: Path, tree: Tree, splits: Splits, split: str) -> Dataset:
    dataset = splits[split]()
    if not dataset.annotations:
        raise InputError(f"{source}: lists no pictures")
    dataset = _finished(source, with_original_regions(dataset, tree, split))
    return replace(dataset, name=_name(source.resolve(), split))


def _finished(source: Path, dataset: Dataset) -> Dataset:
    if len(dataset.classes) > MAX_CLASSES:
        raise InputError(
            f"{source}: has {len(dataset.classes):,} classes; the limit is {MAX_CLASSES:,}"
        )
    check_class_names(dataset.classes, source)
    dataset = without_ignored_classes(dataset)
    for picture, regions in dataset.ignored.items():
        if len(regions) > MAX_REGIONS:
            raise InputError(
                f"{source}: {picture.name} has more than {MAX_REGIONS:,} ignored regions"
            )
    return dataset


def _name(source: Path, split: str) -> str:
    """Such as "visdrone val", whether the source is the whole dataset or that split's folder."""
    if source.suffix.lower() in (".yaml", ".yml", ".json") and source.is_file():
        source = _above_labels(source.parent)
    name = source.stem if source.is_file() else source.name
    if name.lower() in SPLIT_WORDS:
        return f"{source.parent.name} {name}" if source.is_dir() else name
    return name if split == UNSPLIT else f"{name} {split}"


def _above_labels(folder: Path) -> Path:
    """The dataset's own folder, given the one that holds its label file."""
    return folder.parent if folder.name.lower() in ("annotations", "labels") else folder
