"""The handlers for many pictures or a video."""

import json
import time
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from html import unescape
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.ui import turns
from uavdemo.ui.assets import render
from uavdemo.ui.compare.state import Batch, CompareState, Setup
from uavdemo.ui.gpu import ZERO_GPU, in_short_calls
from uavdemo.ui.handlers import plain_errors
from uavdemo.ui.models import get_detector
from uavdemo.ui.requests import REFRESH_SECONDS, Job, Progress, Steps
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import scratch_folder, without_storage_folders, zipped
from uavdemo.ui.uploads import check_passes

if TYPE_CHECKING:
    from uavdemo.comparison.batch import BatchRun, Options, Outcome, Seen, ShotKey, Workload
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.sources import Source
    from uavdemo.metrics.class_names import ClassMap

_PLACES = "uavdemo-places.json"
_STOP = "stop"


@dataclass(frozen=True)
class Order:
    """A batch, in a form that can be sent to another process."""

    sources: Sequence["Source"]
    setup: Setup
    rule_classes: list[str]
    files: dict[str, "Predictions"]
    options: "Options"
    workload: "Workload"
    folder: Path
    settings: Settings


@dataclass(frozen=True)
class BatchResult:
    names: list[str]
    differences: list[str]
    rules: Sequence[str]
    outcomes: list["Outcome"]
    notes: list[str]
    stopped: bool


def begin_folder(batch: Batch, uploads: Sequence[Path]) -> str:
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
    return begin(batch, [file for _, file in media], [place for place, _ in media], skipped)


def _places(uploads: Sequence[Path]) -> list[str] | None:
    """Gradio forgets each file's subfolder, so intake.js sends a list of them as the last file."""
    with suppress(ValueError, TypeError):
        if uploads and uploads[-1].name == _PLACES:
            places = list(map(str, json.loads(uploads[-1].read_bytes())))
            return places if len(places) == sum(file.name != _PLACES for file in uploads) else None
    return None


def begin(
    batch: Batch,
    files: Sequence[Path] | None = None,
    places: Sequence[str] = (),
    skipped: Sequence[str] = (),
) -> str:
    """Make room for a run on these files, or the last ones, and return its folder's name."""
    from uavdemo.data.sources import uploaded_sources

    stop(batch)
    batch.requests.cancel()
    if files is not None:
        batch.sources, batch.skipped = uploaded_sources(files, places), list(skipped)
        batch.seen = {}
    batch.folder = scratch_folder()
    return batch.folder.name


def stop(batch: Batch) -> None:
    if batch.job and batch.job.waiting:
        batch.requests.cancel()
    if batch.folder and batch.folder.exists():
        (batch.folder / _STOP).touch()


def run(
    settings: Settings,
    state: CompareState,
    setup: Setup,
    formats: list[str],
    max_rate: float | None,
    confidence: float,
) -> Iterator[tuple[Any, Any, Any]]:
    """Start the batch, and follow it."""
    batch = replace(state.batch)  # as it is now, whatever the visitor begins later
    hidden = state.view.hidden
    asked = setup, tuple(state.rule_classes), tuple(formats), max_rate, confidence
    state.batch.seen = {asked: (seen := batch.seen.get(asked, {}))}

    def work() -> Steps[str]:
        from uavdemo.comparison.batch import Options
        from uavdemo.comparison.predictions import unlabelled
        from uavdemo.ui.compare.batch_limits import checked_workload
        from uavdemo.ui.compare.scene import prediction_files

        assert batch.folder
        sources, rate, limits = batch.sources, max_rate or None, settings.limits
        workload = checked_workload(sources, rate, settings)
        pictures = unlabelled([source.path for source in sources])
        files = prediction_files(state, setup.keys, pictures, settings)
        small = batch.folder / "small"
        options = Options(
            formats, confidence, setup.size, rate, limits.pixels, small, max_boxes=limits.boxes
        )
        order = Order(
            sources, setup, state.rule_classes, files, options, workload, batch.folder, settings
        )
        detectors = [get_detector(key, settings) for key in setup.keys if key not in files]
        check_passes(detectors, [setup.size], workload.shapes.items(), settings)
        with turns.room(min(workload.memory, limits.picture_memory), "This batch"):
            result = yield from _run(order, seen)
        if hidden:
            result.notes.append("A batch counts every class, also those hidden in the viewer.")
        return _report(result, batch, confidence, batch.folder)

    with plain_errors():
        state.batch.job = Job(state.batch.requests.begin(), work)
    yield from follow(state)


def follow(state: CompareState) -> Iterator[tuple[Any, Any, Any]]:
    """Yields the report, and updates for the Stop and Run again buttons."""
    running = gr.update(visible=True), gr.update(visible=False)
    if not (job := state.batch.job):
        yield gr.skip(), gr.skip(), gr.skip()
        return
    folder = state.batch.folder
    for progress in job.follow():
        yield render("batch.html", progress=progress), *running
    if state.batch.folder != folder:  # a later batch has the page now
        yield gr.skip(), gr.skip(), gr.skip()
    elif job.error:
        yield render("batch.html", title="This batch cannot run", notes=[job.error]), *running[::-1]
    elif job.result and folder and folder.exists():
        yield job.result, *running[::-1]
    else:
        title = "The batch's results have expired" if job.result else "Stopped before it began"
        yield render("batch.html", title=title), *running[::-1]


def _batch_run(order: Order) -> tuple["BatchRun", list[Any], "ClassMap"]:
    from uavdemo.comparison.batch import BatchRun
    from uavdemo.comparison.rules import parse_rules

    models = [order.files.get(key) or get_detector(key, order.settings) for key in order.setup.keys]
    class_map = parse_rules(order.setup.rules, [*(m.classes for m in models), order.rule_classes])
    options = replace(order.options, class_map=class_map)
    return BatchRun(models, order.folder / "results", options), models, class_map


def _look_ahead(done: Set["ShotKey"], order: Order) -> Iterator[tuple["ShotKey", "Seen"]]:
    return _batch_run(order)[0].look_ahead(order.sources, done)


def _look_in_short_calls(order: Order, seen: dict["ShotKey", "Seen"]) -> Steps[str | None]:
    """On ZeroGPU only the models' part takes the visitor's quota. Returns why it ended early."""
    total = order.workload.shots
    try:
        if any((source.name, None) not in seen for source in order.sources):
            for _ in in_short_calls(_look_ahead, seen, order):
                # A video's header may understate its length.
                if (order.folder / _STOP).exists() or len(seen) > 1.1 * total + len(order.sources):
                    break
                yield Progress(f"Detecting: {min(len(seen), total)} of {total}", len(seen), total)
    except gr.Error as refusal:
        if not seen:
            raise
        return f"{unescape(str(refusal.message)).strip()} Run again goes on from here."
    return None


def _run(order: Order, seen: dict["ShotKey", "Seen"]) -> Steps[BatchResult]:
    from uavdemo.models.card import budget_warning

    batch, models, class_map = _batch_run(order)
    notes = [budget_warning(models)]
    if ZERO_GPU:
        batch.outputs.check(order.sources, class_map)
        notes.append((yield from _look_in_short_calls(order, seen)))
        batch.seen = seen
        (order.folder / _STOP).unlink(missing_ok=True)  # what was seen is still written
    started = shown_at = time.monotonic()
    total, most_pixels = order.workload.shots, order.settings.limits.batch_pixels
    for done, outcome in enumerate(batch.run(order.sources), 1):
        now = time.monotonic()
        # Checked again here, since a video's header may understate its length.
        over_limit = (most_pixels and batch.pixels > 1.1 * most_pixels) or turns.time_is_short()
        if over_limit and not batch.stopped:
            notes.append("The batch was stopped at this host's limit.")
        if over_limit or (order.folder / _STOP).exists():
            batch.stop()
        if now - shown_at >= REFRESH_SECONDS:
            shown_at, left = now, max(0, total - done) * (now - started) / done
            title = f"{outcome.source.file_name}: {done} of {total}, about {left:.0f} s to go"
            yield Progress(title, done, total)
    named = zip(batch.outputs.names, models, strict=True)
    notes += [f"{name}: {note}" for name, model in named for note in model.notes]
    said = list(filter(None, [*notes, *batch.notes]))
    return BatchResult(
        batch.outputs.names, batch.differences, class_map.rules, batch.outcomes, said, batch.stopped
    )


def _report(result: BatchResult, batch: Batch, confidence: float, folder: Path) -> str:
    rows = [
        (
            outcome.source.file_name,
            [
                *map(outcome.detections.__getitem__, result.names),
                *map(outcome.differences.__getitem__, result.differences),
            ],
        )
        for outcome in result.outcomes
        if outcome.shots
    ]
    faults = filter(None, (text for each in result.outcomes for text in (each.error, each.note)))
    sizes = {
        name: sorted({each.input_sizes[name] for each in result.outcomes if each.shots})
        for name in result.names
    }
    ending = "Stopped after" if result.stopped else "Compared"
    return render(
        "batch.html",
        title=f"{ending} {len(rows)} of {len(batch.sources)} files, at confidence {confidence:g}",
        notes=[*result.notes, *map(without_storage_folders, faults)],
        skipped=batch.skipped,
        sizes=sizes,
        rules=result.rules,
        outcomes=result.outcomes if rows else [],
        columns=[*(f"{name}, boxes" for name in result.names), *result.differences],
        rows=rows,
        totals=[sum(column) for column in zip(*(counts for _, counts in rows), strict=True)],
        download=zipped(folder / "results") if rows else None,
    )
