"""What gets scored: the boxes of a model that we run, or those in another tool's files."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.comparison.predictions import Predictions
from uavdemo.data.formats.endings import short_names
from uavdemo.data.pictures import picture_size
from uavdemo.evaluation.detection_cache import DetectionCache, PackedDetections
from uavdemo.evaluation.latency import time_models
from uavdemo.evaluation.steps import Step, Steps
from uavdemo.metrics.results import Run

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

TIMED_PICTURES = 3


def names_for(sources: Sequence[Path]) -> list[str]:
    """What to call prediction files: a/labels and b/labels keep the folder that they differ in."""
    paths = [source.resolve() for source in sources]
    return short_names([path if path.is_dir() else path.with_suffix("") for path in paths])


def run_models(
    detectors: Sequence["Detector"],
    pictures: Sequence[Path],
    sizes: Sequence[int | None] = (None,),
    timed_pictures: int = TIMED_PICTURES,
    cache_root: Path | None = None,
    timer: Callable[..., Steps[Sequence[Mapping[int | None, Run]]]] = time_models,
) -> Steps[list[list[Predictions]]]:
    """Each detector's predictions at each size. None is its own, which tiles large pictures."""
    if not detectors:
        return []
    shapes = set(map(picture_size, pictures))
    # First, so that a size which a model cannot take is refused before any of them runs.
    plans = [_plan(detector, shapes, sizes) for detector in detectors]
    done, total = 0, sum(map(len, plans)) * len(pictures)
    found = {}
    for at, (detector, plan) in enumerate(zip(detectors, plans, strict=True)):
        cache = DetectionCache(cache_root, detector)
        for size in plan:
            packed, title = {}, f"{detector.name} at {size} px" if size else detector.name
            for number, picture in enumerate(pictures, 1):
                yield Step(f"{title}: picture {number} of {len(pictures)}", done, total)
                packed[picture], done = cache.detect(picture, size), done + 1
            found[at, size] = PackedDetections(packed)
    timed = yield from timer(detectors, plans, pictures, timed_pictures)
    return [
        [
            Predictions(detector.name, detector.classes, found[at, size], detector.notes, run)
            for size, run in timed[at].items()
        ]
        for at, detector in enumerate(detectors)
    ]


def _plan(
    detector: "Detector", shapes: set[tuple[int, int]], sizes: Sequence[int | None]
) -> dict[int | None, Run]:
    """By the size to ask for. Of two that give the network one size, the first is kept."""
    plan: dict[int | None, Run] = {}
    for size in sizes:
        passes = [detector.passes(*shape, size) for shape in shapes]
        tiled = max(map(len, passes)) > 1
        side = max(each[-1].long_side for each in passes) if size or detector.input_size else None
        if all(run.size != side for run in plan.values()):
            plan[size] = Run(
                side,
                tiled,
                detector.runtime_name,
                hardware_of(detector),
                detector.weights_digest,
                detector.parameters,
                detector.count_gflops(side) if side else None,
                guess_ceiling=detector.guess_ceiling if detector.nms_iou else 0,
            )
    return plan


def hardware_of(detector: "Detector") -> str:
    from uavdemo.hardware import describe

    return describe(detector.device) if detector.device else "an unknown device"
