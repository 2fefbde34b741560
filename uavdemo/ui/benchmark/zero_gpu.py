"""Running the models over a dataset on ZeroGPU: short calls fill the cache of detections."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.evaluation.steps import Step, Steps, with_bar
from uavdemo.ui.gpu import in_short_calls, on_gpu
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.evaluation.detection_cache import DetectionCache
    from uavdemo.metrics.results import Run

Piece = tuple[str, int | None, Path]  # a model's key, a size and a picture
Plans = Sequence[Mapping[int | None, "Run"]]


def run_in_short_calls(
    keys: Sequence[str],
    pictures: Sequence[Path],
    sizes: Sequence[int | None],
    cache_root: Path | None,
    settings: Settings,
) -> Steps[list[list["Predictions"]]]:
    """As `run_models`. If the visitor's quota runs out, a later run goes on from there."""
    from uavdemo.evaluation.predictions import run_models

    def timer(_: object, plans: Plans, pictures: Sequence[Path], count: int) -> Steps[Plans]:
        yield Step("Timing the models", 0, 1)
        return _time(keys, plans, pictures, count, settings)

    caches, pieces = _caches(keys, cache_root, settings), list(product(keys, sizes, pictures))
    missing = [(key, size, path) for key, size, path in pieces if not caches[key].has(path, size)]
    detected = in_short_calls(_detect, {}, missing, cache_root, settings) if missing else ()
    for done, _ in enumerate(detected, len(pieces) - len(missing) + 1):
        yield Step(f"Detecting: {done} of {len(pieces)}", done, len(pieces))
    detectors = [get_detector(key, settings) for key in keys]
    return (yield from run_models(detectors, pictures, sizes, cache_root=cache_root, timer=timer))


def _caches(
    keys: Sequence[str], root: Path | None, settings: Settings
) -> dict[str, "DetectionCache"]:
    from uavdemo.evaluation.detection_cache import DetectionCache

    return {key: DetectionCache(root, get_detector(key, settings)) for key in set(keys)}


def _detect(
    done: Set[Piece], pieces: Sequence[Piece], root: Path | None, settings: Settings
) -> Iterator[tuple[Piece, None]]:
    caches = _caches([key for key, _, _ in pieces], root, settings)
    for key, size, picture in (piece for piece in pieces if piece not in done):
        caches[key].detect(picture, size)
        yield (key, size, picture), None


@on_gpu(lambda _, plans, *__: 10 + 3 * sum(map(len, plans)))
def _time(
    keys: Sequence[str], plans: Plans, pictures: Sequence[Path], count: int, settings: Settings
) -> Plans:
    from uavdemo.evaluation.latency import time_models

    detectors = [get_detector(key, settings) for key in keys]
    return with_bar(time_models(detectors, plans, pictures, count))
