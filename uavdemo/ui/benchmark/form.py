"""The part of the Benchmark tab where visitors bring their own data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.models.card import shipped_models
from uavdemo.ui.benchmark import scoring
from uavdemo.ui.benchmark.board import Visit
from uavdemo.ui.benchmark.results import Results
from uavdemo.ui.handlers import INSTANT, LONG_JOB
from uavdemo.ui.models import DEFAULT_MODELS
from uavdemo.ui.shell import Shell


class Form:
    def __init__(self, shell: Shell) -> None:
        self._settings = settings = shell.settings
        names = shipped_models()
        own = settings.data.resolve().name if settings.data else None
        offered = f", instead of {own}" if own else ""
        with gr.Accordion(f"Score on {own or 'your own data'}", open=bool(settings.data)):
            with gr.Row():
                self._upload = gr.File(
                    label=f"A zip of pictures and labels{offered}",
                    file_types=[".zip"],
                    height=150,
                    min_width=260,
                    elem_id="benchmark-upload",
                )
                self._predictions = gr.File(
                    label="Other tools' predictions (optional)",
                    file_types=[".zip", ".json", ".csv"],
                    file_count="multiple",
                    height=150,
                    min_width=260,
                    elem_id="benchmark-predictions",
                )
            gr.HTML(f"<p>{_help(settings.hosted)}</p>", elem_id="benchmark-help", js_on_load=None)
            with gr.Row():
                self._models = gr.Dropdown(
                    names,
                    value=[name for name in DEFAULT_MODELS if name in names],
                    label="Models to run",
                    info=None if settings.hosted else "Or type the path of a checkpoint.",
                    multiselect=True,
                    allow_custom_value=not settings.hosted,
                    scale=3,
                    min_width=260,
                )
                self._rules = gr.Textbox(
                    label="Class rules",
                    info="Only where names differ; one to a line.",
                    placeholder="person = pedestrian + people",
                    lines=2,
                    max_length=20_000,
                    scale=3,
                    min_width=260,
                )
                self._split = gr.Dropdown(
                    [("val, if there is one", ""), "train", "val", "test"],
                    value="",
                    label="Split",
                    filterable=False,
                )
            with gr.Row():
                self._start = gr.Button("Score", variant="primary")
                self._cancel = gr.Button("Cancel", visible=False)
                self._back = gr.Button("Back to the shipped results", visible=False)
            self._status = gr.HTML(elem_id="benchmark-status", js_on_load=None)

    def connect(self, visit: gr.State, results: Results) -> None:
        inputs = [visit, self._upload, self._split, self._models, self._predictions, self._rules]
        outputs = [self._status, self._start, self._cancel, self._back]
        queued = self._start.click(_ask, visit, outputs, **INSTANT)
        running = queued.then(
            self._run, inputs, outputs, show_progress="hidden", trigger_mode="multiple", **LONG_JOB
        )
        results.refresh_after(running.success)
        failed = "<p>Interrupted. Scoring again goes on from where this stopped.</p>"
        running.failure(partial(_state, failed), visit, outputs, **INSTANT)
        # Gradio's own `cancels` can arrive late, and end the visitor's next run instead.
        self._cancel.click(_cancel, visit, outputs, **INSTANT)
        results.refresh_after(self._back.click(_forget, visit, outputs, **INSTANT).success)

    def _run(
        self,
        visit: Visit,
        upload: str | None,
        split: str,
        keys: list[str],
        predictions: list[str] | None,
        rules: str,
    ) -> Iterator[tuple[Any, ...]]:
        files = [Path(path) for path in predictions or []]
        order = scoring.Order(
            Path(upload) if upload else None,
            split or None,
            keys or [],
            files,
            (rules or "").splitlines(),
        )
        status, this_run = "", visit.wanted_run
        for status in scoring.score(self._settings, visit, order):
            if this_run is None or visit.wanted_run is not this_run:
                yield (gr.skip(),) * 4 if visit.wanted_run else _cancel(visit)
                return
            yield status, *[gr.skip()] * 3
        yield _state(status, visit)


def _state(status: str, visit: Visit, running: bool = False) -> tuple[Any, ...]:
    """The status line, and which of Score, Cancel and Back are on offer."""
    offered = (not running, running, bool(visit.own) and not running)
    return status, *(gr.update(visible=visible) for visible in offered)


def _ask(visit: Visit) -> tuple[Any, ...]:
    visit.wanted_run = object()
    return _state("<p>Waiting for a turn…</p>", visit, running=True)


def _cancel(visit: Visit) -> tuple[Any, ...]:
    visit.wanted_run = None
    return _state("<p>Cancelled. Scoring again goes on from where this stopped.</p>", visit)


def _forget(visit: Visit) -> tuple[Any, ...]:
    visit.own = None
    return _state("", visit)


def _help(hosted: bool) -> str:
    limit = (
        f" Here a dataset may have up to {scoring.HOSTED_PICTURES:,} pictures." if hosted else ""
    )
    return (
        "Labels may be VisDrone, YOLO, COCO, Pascal VOC or DOTA. Predictions are a zip of VisDrone "
        f"or YOLO result files, or a COCO results file.{limit}"
    )
