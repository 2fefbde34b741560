"""The handlers for many pictures or a video."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.ui.assets import render
from uavdemo.ui.compare.visit import Visit
from uavdemo.ui.handlers import MAX_GPU_SECONDS, ZERO_GPU, on_gpu
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import ELSEWHERE, Limits, Settings
from uavdemo.ui.storage import scratch_folder, without_storage_folders, zipped

if TYPE_CHECKING:
    from uavdemo.comparison.batch import Options, Outcome, Workload
    from uavdemo.data.sources import Source

REFRESH_SECONDS = 0.5
_PLACES = "uavdemo-places.json"
_STOP = "stop"  # a file, because on ZeroGPU the job runs in another process


@dataclass(frozen=True)
class Order:
    """A batch, in a form that can be sent to another process."""

    sources: Sequence["Source"]
    keys: tuple[str, str]
    options: "Options"
    workload: "Workload"
    folder: Path
    settings: Settings


@dataclass(frozen=True)
class BatchResult:
    names: list[str]
    outcomes: list["Outcome"]
    notes: list[str]
    stopped: bool


def begin_folder(visit: Visit, uploads: Sequence[Path]) -> str:
    """As `begin`. A memory card also holds logs, which are listed, and hidden files."""
    from uavdemo.data.pictures import is_hidden
    from uavdemo.data.sources import is_source

    files = [file for file in uploads if file.name != _PLACES]
    places = _places(uploads) or [file.name for file in files]
    found = zip(map(PurePosixPath, places), files, strict=True)
    visible = [(place, file) for place, file in found if not is_hidden(place)]
    if not (media := [(str(place), file) for place, file in visible if is_source(place)]):
        raise InputError("the folder holds no pictures or videos")
    skipped = sorted(str(place) for place, _ in visible if not is_source(place))
    return begin(visit, [file for _, file in media], [place for place, _ in media], skipped)


def _places(uploads: Sequence[Path]) -> list[str] | None:
    """Gradio forgets each file's subfolder, so intake.js sends a list of them as the last file."""
    with suppress(ValueError, TypeError):
        if uploads and uploads[-1].name == _PLACES:
            places = list(map(str, json.loads(uploads[-1].read_bytes())))
            return places if len(places) == sum(file.name != _PLACES for file in uploads) else None
    return None


def begin(
    visit: Visit,
    files: Sequence[Path] | None = None,
    places: Sequence[str] = (),
    skipped: Sequence[str] = (),
) -> str:
    """Make room for a run on these files, or the last ones, and return its folder's name."""
    from uavdemo.data.sources import uploaded_sources

    stop(visit)
    if files is not None:
        visit.batch, visit.skipped = uploaded_sources(files, places), list(skipped)
    visit.batch_folder = scratch_folder()
    return visit.batch_folder.name


def stop(visit: Visit) -> None:
    if visit.batch_folder and visit.batch_folder.exists():
        (visit.batch_folder / _STOP).touch()


def run(
    settings: Settings,
    visit: Visit,
    left: str,
    right: str,
    confidence: float,
    formats: list[str],
    max_rate: float | None,
) -> Iterator[tuple[str, Any, Any]]:
    """Yields the report, and updates for the Stop and Run again buttons."""
    from uavdemo.comparison.batch import Options, Workload, describe

    running = gr.update(visible=True), gr.update(visible=False)
    ended = running[::-1]
    folder, sources, max_rate = visit.batch_folder, visit.batch, max_rate or None
    skipped = visit.skipped
    assert folder
    yield render("batch.html", title="Starting…", progress=(0, 1)), *running
    options = Options(formats, confidence, None, max_rate, settings.limits.pixels, folder / "small")
    try:
        workload = _within_limits(sources, Workload.of(sources, max_rate), settings.limits)
        for step in _run(Order(sources, (left, right), options, workload, folder, settings)):
            if isinstance(step, BatchResult):
                visit.gallery = [outcome.source.path for outcome in step.outcomes]
                yield _report(step, len(sources), skipped, confidence, folder), *ended
            else:
                yield step, gr.skip(), gr.skip()
    except InputError as error:
        yield render("batch.html", title="This batch cannot run", notes=[error]), *ended
    except Exception as error:
        cause = without_storage_folders(describe(error))
        yield render("batch.html", title="The batch failed", notes=[cause]), *ended
        raise


def _within_limits(sources: Sequence["Source"], work: "Workload", limits: Limits) -> "Workload":
    if len(sources) > limits.batch_files:
        raise InputError(
            f"{len(sources)} files; the limit here is {limits.batch_files}. {ELSEWHERE}"
        )
    if limits.video_seconds and work.longest_video > limits.video_seconds + 1:
        raise InputError(
            f"A video lasts {work.longest_video:.0f} s; "
            f"the limit here is {limits.video_seconds} s. {ELSEWHERE}"
        )
    if limits.batch_pixels and work.pixels > limits.batch_pixels:
        raise InputError(
            f"{work.pixels / 1e6:,.0f} megapixels in all; the limit here is "
            f"{limits.batch_pixels / 1e6:,.0f}. Choose fewer files or fewer frames a second"
        )
    return work


def _gpu_seconds(order: Order) -> int:
    return min(MAX_GPU_SECONDS, 20 + order.workload.pixels // 20_000_000)


@on_gpu(_gpu_seconds)
def _run(order: Order) -> Iterator[str | BatchResult]:
    """Yields progress as HTML, then the BatchResult."""
    from uavdemo.comparison.batch import BatchRun
    from uavdemo.models.card import budget_warning

    started = shown_at = time.monotonic()
    detectors = [get_detector(key, order.settings) for key in order.keys]
    batch = BatchRun(detectors, order.folder / "results", order.options)
    notes = list(filter(None, [budget_warning(detectors)]))
    total, most_pixels = order.workload.shots, order.settings.limits.batch_pixels
    for done, outcome in enumerate(batch.run(order.sources), 1):
        now = time.monotonic()
        # Checked again here, since a video's header may understate its length.
        over_size = most_pixels and batch.pixels > 1.1 * most_pixels
        over_time = ZERO_GPU and now - started > _gpu_seconds(order) - 8
        if (over_size or over_time) and not batch.stopped:
            notes.append("The batch was stopped at this host's limit.")
        if over_size or over_time or (order.folder / _STOP).exists():
            batch.stop()
        if now - shown_at >= REFRESH_SECONDS:
            shown_at, left = now, max(0, total - done) * (now - started) / done
            title = f"{outcome.source.file_name}: {done} of {total}, about {left:.0f} s to go"
            yield render("batch.html", title=title, progress=(done, total))
    yield BatchResult(batch.outputs.names, batch.outcomes, notes, batch.stopped)


def _report(
    result: BatchResult, files: int, skipped: list[str], confidence: float, folder: Path
) -> str:
    from uavdemo.comparison.drawing import agreement_labels

    labels = agreement_labels(result.names)
    rows = [
        (
            outcome.source.file_name,
            [
                *map(outcome.detections.__getitem__, result.names),
                *map(outcome.agreement.__getitem__, labels),
            ],
        )
        for outcome in result.outcomes
        if outcome.shots
    ]
    faults = filter(None, (text for each in result.outcomes for text in (each.error, each.note)))
    ending = "Stopped after" if result.stopped else "Compared"
    return render(
        "batch.html",
        title=f"{ending} {len(rows)} of {files} files, at confidence {confidence:g}",
        notes=[*result.notes, *map(without_storage_folders, faults)],
        skipped=skipped,
        outcomes=result.outcomes if rows else [],
        columns=[*result.names, *labels.values()],
        rows=rows,
        totals=[sum(column) for column in zip(*(counts for _, counts in rows), strict=True)],
        download=zipped(folder / "results") if rows else None,
    )
