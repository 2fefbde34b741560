"""Read what another tool, or `uavdemo predict`, found on a dataset's pictures."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.classes import check_class_names, name_key
from uavdemo.data.archive import Unpacking, unpacked
from uavdemo.data.dataset import Dataset, make_detections, spread
from uavdemo.data.formats.tree import Tree, count_note
from uavdemo.data.formats.yolo import scaled
from uavdemo.data.numbering import ImageIds, Numbering
from uavdemo.data.results.classes import match_classes
from uavdemo.data.results.detect import read_results
from uavdemo.data.results.evidence import CLEARLY, surest_on_labels
from uavdemo.data.results.format import Found, Results
from uavdemo.data.results.pictures import match_pictures
from uavdemo.errors import InputError

_FEWEST_HITS = 0.02
_WITNESSES = 5000  # labelled objects against which a reading is checked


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
    witnesses, anchor = _witnesses(rows, dataset), ""
    if results.may_be_centres and rows:
        boxes, anchor = _anchored(source, witnesses, boxes, dataset)
    used = sorted(results.numbers, key=lambda number: number.zfill(20))
    names: dict[str, str]
    names, how = {}, "classes go by name"
    on_labels = _on_labels(witnesses, boxes, dataset)
    if used:
        by_id = kind == ImageIds.IDS and any(
            key != p.stem.lstrip("0") for key, p in pictures.items()
        )
        names, how = match_classes(
            source, results, dataset, numbering.classes, used, on_labels, by_id
        )
    written = dict.fromkeys(chain.from_iterable(f.labels for f in results.by_picture.values()))
    spelled = [label for label in written if label not in results.numbers]
    classes = check_class_names(
        dict.fromkeys([*results.classes, *names.values(), *spelled]), source
    )
    index_of = {name: index for index, name in enumerate(classes)}
    ids = {label: index_of[name] for label, name in (names | {n: n for n in spelled}).items()}
    detections = {p: _detections(rows[p], boxes[p], ids, classes) for p in rows}

    by = "the labels' image ids" if kind == ImageIds.IDS else "name"
    lacking = [number for number in used if number not in names]
    strays = sorted(Path(key) for key in results.by_picture if key not in pictures)
    bare = [picture for picture in dataset.annotations if picture not in rows]
    notes = (
        f"Read {what}: {how}; pictures go by {by}{anchor}.",
        *([f"Class numbers without a class, left out: {_some(lacking)}."] if lacking else []),
        *_astray_note(on_labels.total(), _chances(witnesses, dataset)),
        *count_note("Pictures without predictions, scored as if nothing was found", bare),
        *count_note("Predicted pictures that are not in the dataset, left out", strays),
    )
    return PredictionFiles(classes, detections, notes)


def _witnesses(rows: dict[Path, Found], dataset: Dataset) -> dict[Path, Found]:
    labelled = [picture for picture in rows if len(dataset.annotations[picture])]
    count = math.ceil(len(labelled) * _WITNESSES / max(_chances(rows, dataset), 1))
    return {picture: rows[picture] for picture in spread(labelled, count)}


def _chances(rows: dict[Path, Found], dataset: Dataset) -> int:
    return sum(min(len(f.labels), len(dataset.annotations[path])) for path, f in rows.items())


def _astray_note(hits: int, chances: int) -> list[str]:
    """Boxes in another form or at another size give a score near 0 that is not the model's."""
    if hits >= _FEWEST_HITS * chances:
        return []
    return [
        f"Only {hits:,} of {chances:,} checked objects have a box on them. Check that the boxes "
        "are in the format's own order and units, and of these pictures at their full size."
    ]


def _boxes(found: Found, picture: Path, results: Results) -> np.ndarray:
    return scaled(found.xyxy(), picture) if results.in_fractions else found.xyxy()


def _anchored(
    source: Path, rows: dict[Path, Found], boxes: dict[Path, np.ndarray], dataset: Dataset
) -> tuple[dict[Path, np.ndarray], str]:
    """A bare x and y are the corner for some tools and the centre for others."""
    centred = {p: xyxy - np.tile(xyxy[:, 2:] - xyxy[:, :2], 2) / 2 for p, xyxy in boxes.items()}
    as_corner, as_centre = (_on_labels(rows, each, dataset).total() for each in (boxes, centred))
    if as_corner > CLEARLY * as_centre:
        return boxes, "; x and y are taken to be a box's top left corner"
    if as_centre > CLEARLY * as_corner:
        return centred, "; x and y are taken to be a box's centre"
    raise InputError(
        f"{source}: x and y could be a box's corner or its centre; "
        "call the columns left and top, or x_center and y_center"
    )


def _on_labels(
    rows: dict[Path, Found], boxes: dict[Path, np.ndarray], dataset: Dataset
) -> Counter[tuple[str, Hashable]]:
    """How often each class number lies on a label of each class."""
    keys = list(map(name_key, dataset.classes))
    counts: Counter[tuple[str, Hashable]] = Counter()
    for picture, found in rows.items():
        labels = dataset.annotations[picture]
        hits = surest_on_labels(labels.xyxy, boxes[picture], found.scores).tolist()
        pairs = zip(hits, np.asarray(labels.class_id).tolist(), strict=True)
        counts.update((found.labels[hit], keys[index]) for hit, index in pairs if hit >= 0)
    return counts


def _detections(
    found: Found, boxes: np.ndarray, id_of: dict[str, int], classes: list[str]
) -> sv.Detections:
    ids = np.array([id_of.get(label, -1) for label in found.labels], int)
    kept = ids >= 0
    return make_detections(boxes[kept], ids[kept], classes, np.array(found.scores)[kept])


def _some(numbers: list[str], most: int = 10) -> str:
    return ", ".join(numbers[:most]) + (f" and {len(numbers) - most} more" * (len(numbers) > most))
