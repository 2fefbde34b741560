"""What takes part in a benchmark: models that we run, and other tools' prediction files."""

import timeit
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import supervision as sv
from tqdm import tqdm

from uavdemo.data.archive import Unpacking
from uavdemo.data.dataset import Dataset, spread
from uavdemo.data.formats.endings import short_names
from uavdemo.data.pictures import read_image
from uavdemo.data.predictions import read_predictions
from uavdemo.evaluation.detection_cache import CachedDetections, DetectionCache
from uavdemo.files import cache_folder, digest
from uavdemo.metrics.results import Facts
from uavdemo.models.card import Card, weights_path

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

TIMED_PICTURES = 3


@dataclass(frozen=True)
class Entrant:
    name: str
    classes: list[str]
    predictions: Mapping[Path, sv.Detections]
    notes: tuple[str, ...] = ()
    facts: Facts | None = None
    card: Card | None = None


def read_entrant(
    name: str, source: Path, dataset: Dataset, unpacking: Unpacking | None = None
) -> Entrant:
    files = read_predictions(source, dataset, unpacking)
    return Entrant(name, files.classes, files.detections, files.notes)


def names_for(sources: Sequence[Path]) -> list[str]:
    """What to call prediction files: a/labels and b/labels keep the folder that they differ in."""
    paths = [source.resolve() for source in sources]
    return short_names([path if path.is_dir() else path.with_suffix("") for path in paths])


def run_model(
    detector: "Detector",
    source: str,
    pictures: Sequence[Path],
    timed_pictures: int = 0,
    cache_root: Path | None = None,
) -> Iterator[Entrant | None]:
    """Yield None after each picture, and last the entrant. `source` is what `load` was given."""
    from uavdemo.hardware import choose_device, describe

    path = Path(source).expanduser()
    weights = digest(path if path.suffix == ".pt" else weights_path(source))
    cache = DetectionCache(cache_root or cache_folder("detections"), detector, weights)
    entries = {}
    for picture in pictures:
        entries[picture] = cache.entry(picture)
        yield None
    timings = [_latency_ms(detector, read_image(p)) for p in spread(pictures, timed_pictures)]
    facts = Facts(
        weights,
        detector.runtime_name,
        describe(choose_device()),
        parameters=detector.parameters or 0,
        latency_ms=float(np.median(timings)) if timings else None,
    )
    classes = list(detector.classes)
    yield Entrant(
        detector.name, classes, CachedDetections(entries, classes), (), facts, detector.card
    )


def run_with_progress(
    detector: "Detector", source: str, dataset: Dataset, timed_pictures: int
) -> Entrant:
    """`run_model` to its end, with a bar on the terminal."""
    steps = run_model(detector, source, list(dataset.annotations), timed_pictures)
    title = f"scoring {detector.name}"
    for _ in tqdm(dataset.annotations, title, unit="picture", disable=None, delay=0.5):
        next(steps)
    return next(filter(None, steps))


def _latency_ms(detector: "Detector", image: np.ndarray) -> float:
    """From decoded picture to boxes. The better of two calls, as a new shape may need compiling."""
    return min(timeit.repeat(lambda: detector(image), repeat=2, number=1)) * 1000
