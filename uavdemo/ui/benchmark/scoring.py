"""The job that scores models and prediction files on a visitor's dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.evaluation import steps as evaluation
from uavdemo.ui.benchmark.state import BenchmarkState, Order, Scored, offered_dataset
from uavdemo.ui.benchmark.zero_gpu import run_in_short_calls
from uavdemo.ui.gpu import ZERO_GPU
from uavdemo.ui.models import get_detector
from uavdemo.ui.requests import Progress, Steps
from uavdemo.ui.settings import ELSEWHERE, Settings
from uavdemo.ui.uploads import unpacking, unpacking_predictions

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.dataset import Dataset
    from uavdemo.evaluation.evaluator import Evaluator

T = TypeVar("T")

HOSTED_PICTURES = 1_000
HOSTED_RUNS = 8


def score(settings: Settings, state: BenchmarkState, order: Order) -> Steps[Scored]:
    yield Progress("Reading the labels")
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.evaluation.evaluator import Evaluator
    from uavdemo.metrics.protocols import PROTOCOLS

    _check_order(order, settings)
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
    report = yield from _shown(evaluator.score(predictions, list(PROTOCOLS.values())))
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
        _check_size(order.upload, list(dataset.annotations), settings)
    return dataset


def _check_size(upload: Path, pictures: list[Path], settings: Settings) -> None:
    def check(amount: float, most: float | None, unit: str) -> None:
        if most and amount > most:
            raise InputError(
                f"{upload.name}: {amount:,.0f} {unit}; the limit here is {most:,.0f}. {ELSEWHERE}"
            )

    check(len(pictures), HOSTED_PICTURES, "pictures")
    megapixels = [width * height / 1e6 for width, height in map(picture_size, pictures)]
    check(max(megapixels), settings.limits.pixels / 1e6, "megapixels in one picture")
    check(sum(megapixels), (settings.limits.batch_pixels or 0) / 1e6, "megapixels in all")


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
    if ZERO_GPU:
        steps = run_in_short_calls(order.keys, pictures, order.sizes, cache, settings)
    else:
        steps = run_models(detectors, pictures, order.sizes, cache_root=cache)
    return evaluator, (yield from _shown(steps))


def _shown(steps: evaluation.Steps[T]) -> Steps[T]:
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        yield Progress(*step)
