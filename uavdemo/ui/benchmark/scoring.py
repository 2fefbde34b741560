"""The job that scores models and prediction files on a visitor's dataset."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from uavdemo.data.pictures import decoding_bytes, picture_size
from uavdemo.errors import InputError
from uavdemo.evaluation import steps as evaluation
from uavdemo.turns import turn
from uavdemo.ui.benchmark.state import BenchmarkState, Order, Scored, offered_dataset
from uavdemo.ui.benchmark.zero_gpu import run_in_short_calls
from uavdemo.ui.gpu import ZERO_GPU
from uavdemo.ui.models import get_detector
from uavdemo.ui.requests import Progress, Steps
from uavdemo.ui.settings import ELSEWHERE, Settings
from uavdemo.ui.turns import room
from uavdemo.ui.uploads import (
    check_passes,
    check_picture,
    unpacking,
    unpacking_predictions,
)

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.dataset import Dataset
    from uavdemo.evaluation.evaluator import Evaluator

T = TypeVar("T")

HOSTED_PICTURES = 1_000
HOSTED_RUNS = 8
# Scoring sets each object against up to 500 boxes, at 17 bytes a pair.
HOSTED_OBJECTS, HOSTED_OBJECTS_A_PICTURE = 60_000, 2_000
LABEL_BYTES = 600_000_000  # about the most that reading or scoring takes within these limits


def score(settings: Settings, state: BenchmarkState, order: Order) -> Steps[Scored]:
    yield Progress("Reading the labels")
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.evaluation.evaluator import Evaluator
    from uavdemo.metrics.protocols import PROTOCOLS

    _check_order(order, settings)
    with room(LABEL_BYTES, "The labels"), turn():
        dataset = _dataset(settings, state, order)
        files = [
            Predictions.read(path, dataset, unpacking_predictions(path, settings), order.numbering)
            for path in order.predictions
        ]
    yield Progress("Loading the models")
    if order.keys:
        evaluator, runs = yield from _run(order, dataset, files, settings)
    else:
        evaluator, runs = Evaluator(dataset, order.rules, files), []
    predictions = [*runs, *([file] for file in files)]
    with room(LABEL_BYTES, "Scoring"):
        steps = evaluator.score(predictions, list(PROTOCOLS.values()))
        report = yield from _shown(steps, turn)
    sources: list[str | Predictions] = [*order.keys, *files]
    return Scored(report, {name: sources[at] for name, at in evaluator.places.items()}, dataset)


def _check_order(order: Order, settings: Settings) -> None:
    runs = len(order.keys) * len(order.sizes) + len(order.predictions)
    if not runs:
        raise InputError("Choose a model, or add another tool's predictions.")
    if None in order.sizes and len(order.sizes) > 1:
        raise InputError("Choose either each model's own input size, or sizes for all of them.")
    if settings.hosted and runs > HOSTED_RUNS:
        raise InputError(
            f"{runs} models, counting each size; the limit here is {HOSTED_RUNS}. {ELSEWHERE}"
        )


def _dataset(settings: Settings, state: BenchmarkState, order: Order) -> "Dataset":
    from uavdemo.data.reader import read_dataset

    if not order.upload:
        if not settings.data:
            raise InputError("Add a zip of pictures with their labels first.")
        return offered_dataset(settings.data, order.split)
    # Only a zip: the paths in a lone data.yaml or COCO file could lead anywhere on the server.
    if order.upload.suffix.lower() != ".zip":
        raise InputError(f"{order.upload.name}: upload the pictures and labels as one zip")
    dataset = state.uploads.get((order.upload, order.split))
    if not dataset or not next(iter(dataset.annotations)).exists():
        dataset = read_dataset(order.upload, order.split, unpacking=unpacking(settings))
        state.uploads = {(order.upload, order.split): dataset}
    if settings.hosted:
        _check_size(order.upload, dataset, settings)
    return dataset


def _check_size(upload: Path, dataset: "Dataset", settings: Settings) -> None:
    check, limits = partial(settings.limits.check, upload.name), settings.limits
    check(len(dataset.annotations), HOSTED_PICTURES, "pictures")
    for picture, labels in dataset.annotations.items():
        check_picture(picture, settings)
        settings.limits.check(picture.name, len(labels), HOSTED_OBJECTS_A_PICTURE, "objects")
    check(sum(map(len, dataset.annotations.values())), HOSTED_OBJECTS, "objects")
    pixels = sum(math.prod(picture_size(picture)) for picture in dataset.annotations)
    check(pixels / 1e6, (limits.batch_pixels or 0) / 1e6, "megapixels in all")


def _run(
    order: Order, dataset: "Dataset", files: Sequence["Predictions"], settings: Settings
) -> Steps[tuple["Evaluator", list[list["Predictions"]]]]:
    """A run that is cut short resumes. Detections on an upload expire with it."""
    from uavdemo.evaluation.evaluator import Evaluator
    from uavdemo.evaluation.predictions import run_models

    detectors = [get_detector(key, settings) for key in order.keys]
    evaluator = Evaluator(dataset, order.rules, [*detectors, *files])
    cache = order.upload.with_name("detections") if order.upload else None
    pictures = list(dataset.annotations)
    check_passes(detectors, order.sizes, Counter(map(picture_size, pictures)).items(), settings)
    if ZERO_GPU:
        steps = run_in_short_calls(order.keys, pictures, order.sizes, cache, settings)
    else:
        steps = run_models(detectors, pictures, order.sizes, cache_root=cache)
    with room(max(map(decoding_bytes, pictures)), "A picture"):
        return evaluator, (yield from _shown(steps))


def _shown(
    steps: evaluation.Steps[T], around: Callable[[], AbstractContextManager] = nullcontext
) -> Steps[T]:
    while True:
        try:
            with around():
                step = next(steps)
        except StopIteration as end:
            return end.value
        yield Progress(*step)
