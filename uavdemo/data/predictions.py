"""Read what another tool, or `uavdemo predict`, found on a dataset's pictures."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.classes import name_key
from uavdemo.data.archive import Unpacking, unpacked
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats.tree import Tree, count_note
from uavdemo.data.formats.yolo import scaled
from uavdemo.data.numbering import ImageIds, Numbering
from uavdemo.data.results.classes import match_classes
from uavdemo.data.results.detect import read_results
from uavdemo.data.results.evidence import surest_on_labels
from uavdemo.data.results.format import Found, Results
from uavdemo.data.results.pictures import match_pictures
from uavdemo.errors import InputError

_FEWEST_HITS = 0.02


@dataclass(frozen=True)
class PredictionFiles:
    classes: list[str]
    detections: dict[Path, sv.Detections]
    """By the dataset's picture. Where nothing was found there may be no entry."""
    notes: tuple[str, ...]
    """The first says how the files were read."""


def read_predictions(
    source: str | Path,
    dataset: Dataset,
    unpacking: Unpacking | None = None,
    numbering: Numbering | None = None,
) -> PredictionFiles:
    """A file, folder or zip in any of the formats of `results.detect`."""
    source, numbering = Path(source).expanduser(), numbering or Numbering()
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if source.is_dir():
        return _read(source, Tree(source).files, source, dataset, numbering)
    if source.suffix.lower() == ".zip":
        with unpacked(source, unpacking or Unpacking()) as folder:
            return _read(folder, Tree(folder).files, folder, dataset, numbering)
    return _read(source, [source], source.parent, dataset, numbering)


def _read(
    source: Path, files: list[Path], folder: Path, dataset: Dataset, numbering: Numbering
) -> PredictionFiles:
    results, what = read_results(source, files, folder, dataset)
    pictures, kind = match_pictures(source, results, dataset, numbering.pictures)
    rows = {picture: results.by_picture[key] for key, picture in pictures.items()}
    boxes = {picture: _boxes(found, picture, results) for picture, found in rows.items()}
    everything = [found for each in results.by_picture.values() for found in each]
    used = sorted({f.label for f in everything if f.is_number}, key=lambda n: n.zfill(20))
    names: dict[str, str]
    names, how = {}, "classes go by name"
    on_labels = _on_labels(rows, boxes, dataset)
    if used:
        by_id = kind == ImageIds.IDS and any(
            key != p.stem.lstrip("0") for key, p in pictures.items()
        )
        names, how = match_classes(
            source, results, dataset, numbering.classes, used, on_labels, by_id
        )
    spelled = (found.label for found in everything if not found.is_number)
    classes = list(dict.fromkeys([*results.classes, *names.values(), *spelled]))
    detections = {p: _detections(rows[p], boxes[p], names, classes) for p in rows}

    by = "the labels' image ids" if kind == ImageIds.IDS else "name"
    lacking = [number for number in used if number not in names]
    strays = sorted(Path(key) for key in results.by_picture if key not in pictures)
    bare = [picture for picture in dataset.annotations if picture not in rows]
    notes = (
        f"Read {what}: {how}; pictures go by {by}.",
        *([f"Class numbers without a class, left out: {_some(lacking)}."] if lacking else []),
        *_astray_note(on_labels.total(), rows, dataset),
        *count_note("Pictures without predictions, scored as if nothing was found", bare),
        *count_note("Predicted pictures that are not in the dataset, left out", strays),
    )
    return PredictionFiles(classes, detections, notes)


def _astray_note(hits: int, rows: dict[Path, list[Found]], dataset: Dataset) -> list[str]:
    """Boxes in another form or at another size give a score near 0 that is not the model's."""
    chances = sum(min(len(found), len(dataset.annotations[path])) for path, found in rows.items())
    if hits >= _FEWEST_HITS * chances:
        return []
    return [
        f"Only {hits:,} labelled objects have a box on them. Check that the boxes are in the "
        "format's own order and units, and of these pictures at their full size."
    ]


def _boxes(rows: list[Found], picture: Path, results: Results) -> np.ndarray:
    boxes = np.array([found.xyxy for found in rows]).reshape(-1, 4)
    return scaled(boxes, picture) if results.in_fractions else boxes


def _on_labels(
    rows: dict[Path, list[Found]], boxes: dict[Path, np.ndarray], dataset: Dataset
) -> Counter[tuple[str, Hashable]]:
    """How often each class number lies on a label of each class."""
    keys = list(map(name_key, dataset.classes))
    counts: Counter[tuple[str, Hashable]] = Counter()
    for picture, found in rows.items():
        labels, scores = dataset.annotations[picture], np.array([each.score for each in found])
        hits = surest_on_labels(labels.xyxy, boxes[picture], scores).tolist()
        pairs = zip(hits, np.asarray(labels.class_id).tolist(), strict=True)
        counts.update((found[hit].label, keys[index]) for hit, index in pairs if hit >= 0)
    return counts


def _detections(
    rows: list[Found], boxes: np.ndarray, names: dict[str, str], classes: list[str]
) -> sv.Detections:
    id_of = {name: index for index, name in enumerate(classes)}
    by_number = {number: id_of[name] for number, name in names.items()}
    ids = np.array([(by_number if f.is_number else id_of).get(f.label, -1) for f in rows], int)
    scores, kept = np.array([found.score for found in rows]), ids >= 0
    return make_detections(boxes[kept], ids[kept], classes, scores[kept])


def _some(numbers: list[str], most: int = 10) -> str:
    return ", ".join(numbers[:most]) + (f" and {len(numbers) - most} more" * (len(numbers) > most))
