"""Open a dataset in any supported format: a folder, a zip, a data.yaml or a COCO file."""

import os
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from uavdemo.data.archive import Unpacking, unpacked
from uavdemo.data.dataset import Dataset
from uavdemo.data.formats import coco, detect, dota, visdrone, voc, yolo, yolo_config
from uavdemo.data.formats.named import named_splits
from uavdemo.data.formats.tree import SPLIT_WORDS, UNSPLIT, Labelled, Splits, Tree
from uavdemo.errors import InputError

MAX_CLASSES = 1_000
_SPLITS_TO_SCORE_ON = ("val", "test", UNSPLIT, "train")


def read_dataset(
    source: str | Path, split: str | None = None, *, unpacking: Unpacking | None = None
) -> Dataset:
    """One split of a dataset: by default val, or else test, or else all there is."""
    with _opened(Path(source), unpacking or Unpacking()) as splits:
        split = split or split_to_score_on(splits)
        if split not in splits:
            raise InputError(f"{source}: has no {split} split, only {' and '.join(splits)}")
        return _read(Path(source), splits, split)


def read_splits(source: str | Path) -> dict[str, Dataset]:
    """Every split, under "train", "val" and "test"; an unsplit dataset comes under "all"."""
    with _opened(Path(source), Unpacking()) as splits:
        return {split: _read(Path(source), splits, split) for split in splits}


def split_to_score_on(splits: Container[str]) -> str:
    return next(name for name in _SPLITS_TO_SCORE_ON if name in splits)


def read_labels(labels: str | Path, picture: str | Path, classes: Sequence[str]) -> Dataset:
    """One picture with a label file in any format. `classes` names the ids of YOLO labels."""
    labels, picture = Path(labels), Path(picture)
    if labels.suffix.lower() == ".json":
        dataset = coco.read(
            labels, lambda name: picture if PureWindowsPath(name).stem == picture.stem else None
        )
        if not dataset.annotations:
            raise InputError(f"{labels}: has no entry for {picture.name}")
        return dataset
    members = Labelled({picture: labels}, [])
    format = "voc" if labels.suffix.lower() == ".xml" else detect.text_format([labels])
    if format == "visdrone":
        return visdrone.read(members)
    if format == "yolo":
        return yolo.read(members, list(classes))
    parse = voc.parse if format == "voc" else dota.parse
    return named_splits(format, {UNSPLIT: members}, parse)[UNSPLIT]()


@contextmanager
def _opened(source: Path, unpacking: Unpacking) -> Iterator[Splits]:
    path = Path(os.path.abspath(source.expanduser()))  # noqa: PTH100  (resolve would follow links)
    suffix = path.suffix.lower()
    if path.is_dir():
        yield detect.find_splits(Tree(path))
    elif not path.exists():
        raise InputError(f"{source}: no such file or folder")
    elif suffix == ".zip":
        with unpacked(source, unpacking) as folder:
            yield detect.find_splits(Tree(folder, confined=True))
    elif suffix in (".yaml", ".yml"):
        yield yolo_config.find_splits(Tree(path.parent), path)
    elif suffix == ".json":
        yield coco.find_splits(Tree(_above_labels(path.parent)), [path])
    else:
        raise InputError(f"{source}: a dataset is a folder, a zip, a data.yaml or a COCO .json")


def _read(source: Path, splits: Splits, split: str) -> Dataset:
    dataset = splits[split]()
    if not dataset.annotations:
        raise InputError(f"{source}: lists no pictures")
    if len(dataset.classes) > MAX_CLASSES:
        raise InputError(
            f"{source}: has {len(dataset.classes):,} classes; the limit is {MAX_CLASSES:,}"
        )
    return replace(dataset, name=_name(source.resolve(), split))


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
