"""The handler that scores models and prediction files on a visitor's dataset."""

import html
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.data.archive import Unpacking
from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.render import table
from uavdemo.ui.benchmark.board import Board, Visit, offered_dataset
from uavdemo.ui.handlers import MAX_GPU_SECONDS, on_gpu
from uavdemo.ui.models import get_detector, model_source
from uavdemo.ui.settings import ELSEWHERE, Settings
from uavdemo.ui.storage import scratch_folder, without_storage_folders

if TYPE_CHECKING:
    from uavdemo.data.dataset import Dataset
    from uavdemo.evaluation.entrants import Entrant

HOSTED_PICTURES = 1_000
HOSTED_ENTRANTS = 8
HOSTED_ZIP = {"max_bytes": 10**9, "max_label_bytes": 10**8, "max_files": 20_000}
_REFRESH_SECONDS = 0.4


@dataclass(frozen=True)
class Order:
    upload: Path | None
    split: str | None
    keys: Sequence[str]
    predictions: Sequence[Path]
    rules: Sequence[str]


def score(settings: Settings, visit: Visit, order: Order) -> Iterator[str]:
    """Yield progress as HTML; the last says how it ended. The results go to `visit.own`."""
    try:
        yield from _score(settings, visit, order)
    except (InputError, OSError) as error:
        message = html.escape(without_storage_folders(str(error)))
        yield f'<p class="refusal" role="alert">{message}</p>'


def _score(settings: Settings, visit: Visit, order: Order) -> Iterator[str]:
    yield _progress("Reading the labels")
    from uavdemo.evaluation.contest import Contest
    from uavdemo.metrics.protocols import PROTOCOLS

    _check_order(order, settings)
    dataset = _dataset(settings, visit, order)
    files = [_read_file(path, dataset, settings) for path in order.predictions]
    yield _progress("Loading the models")
    detectors = [get_detector(key, settings) for key in order.keys]
    contest = Contest(dataset, order.rules, [*detectors, *files])

    # Detections on an upload stay beside it, and expire with it.
    cache = order.upload.with_name("detections") if order.upload else None
    entrants = []
    for step in (
        _detect(order.keys, list(dataset.annotations), cache, settings) if detectors else ()
    ):
        if isinstance(step, str):
            yield step
        else:
            entrants.append(step)
    entrants += files
    for done, entrant in enumerate(entrants):
        yield _progress(f"Scoring {entrant.name}", done, len(entrants))
        contest.judge(entrant, PROTOCOLS.values())
    benchmark = contest.benchmark()
    yield _progress("Drawing", 1, 1)  # a run that was cancelled ends here, without showing itself
    keys = {result.name: key for result, key in zip(contest.results, order.keys, strict=False)}
    visit.own = Board(benchmark, contest.cards, keys, contest.dataset, contest.class_map)
    pictures = table.pictures(len(benchmark.pictures))
    yield f"<p>Scored on {pictures} with {dataset.format} labels.</p>"


def _check_order(order: Order, settings: Settings) -> None:
    entrants = len(order.keys) + len(order.predictions)
    if not entrants:
        raise InputError("Choose a model, or add another tool's predictions.")
    if settings.hosted and entrants > HOSTED_ENTRANTS:
        raise InputError(f"{entrants} models; the limit here is {HOSTED_ENTRANTS}. {ELSEWHERE}")


def _dataset(settings: Settings, visit: Visit, order: Order) -> "Dataset":
    from uavdemo.data.reader import read_dataset

    if not order.upload:
        if not settings.data:
            raise InputError("Add a zip of pictures with their labels first.")
        return offered_dataset(settings.data, order.split)
    # Only a zip: the paths in a lone data.yaml or COCO file could lead anywhere on the server.
    if order.upload.suffix.lower() != ".zip":
        raise InputError(f"{order.upload.name}: upload the pictures and labels as one zip")
    dataset = visit.uploads.get((order.upload, order.split))
    if not dataset or not next(iter(dataset.annotations)).exists():
        dataset = read_dataset(order.upload, order.split, unpacking=_unpacking(settings))
        visit.uploads = {(order.upload, order.split): dataset}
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


def _unpacking(settings: Settings) -> Unpacking:
    return Unpacking(scratch_folder(), **(HOSTED_ZIP if settings.hosted else {}))


def _read_file(path: Path, dataset: "Dataset", settings: Settings) -> "Entrant":
    from uavdemo.evaluation.entrants import read_entrant

    unpacking = _unpacking(settings)
    if path.stat().st_size > unpacking.max_label_bytes:
        raise InputError(
            f"{path.name}: the limit for predictions is {unpacking.max_label_bytes / 1e6:,.0f} MB"
        )
    return read_entrant(path.stem, path, dataset, unpacking)


def _gpu_seconds(keys: Sequence[str], pictures: Sequence[Path], *_: object) -> int:
    return min(MAX_GPU_SECONDS, 15 + len(keys) * len(pictures) // 10)


@on_gpu(_gpu_seconds)
def _detect(
    keys: Sequence[str], pictures: Sequence[Path], cache: Path | None, settings: Settings
) -> Iterator["str | Entrant"]:
    """Yield progress as HTML, and each model's entrant. A run that is cut short resumes."""
    from uavdemo.evaluation.entrants import TIMED_PICTURES, run_model

    shown_at = 0.0
    for finished, key in enumerate(keys):
        detector = get_detector(key, settings)
        steps = run_model(detector, model_source(key, settings), pictures, TIMED_PICTURES, cache)
        for done, entrant in enumerate(steps, 1):
            if entrant:
                yield entrant
            elif time.monotonic() - shown_at > _REFRESH_SECONDS:
                shown_at = time.monotonic()
                title = f"{detector.name}: picture {done} of {len(pictures)}"
                yield _progress(title, finished * len(pictures) + done, len(keys) * len(pictures))


def _progress(title: str, done: int = 0, total: int = 1) -> str:
    return f'<label>{html.escape(title)}<progress value="{done}" max="{total}"></progress></label>'
