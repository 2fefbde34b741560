"""The part of the Benchmark tab where visitors bring their own data."""

import html
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.data.numbering import ClassNumbers, ImageIds, Numbering
from uavdemo.metrics.published import USUAL_SIZES
from uavdemo.models.card import shipped_models
from uavdemo.render.table import pictures
from uavdemo.ui.benchmark import scoring
from uavdemo.ui.benchmark.results import Results
from uavdemo.ui.benchmark.state import BenchmarkState, Order
from uavdemo.ui.controls import OWN_SIZE
from uavdemo.ui.handlers import FOLLOWING, INSTANT, SIGNAL, plain_errors
from uavdemo.ui.models import (
    DEFAULT_MODELS,
    PATH_HELP,
    UPLOAD_HELP,
    model_choices,
    store_checkpoint,
)
from uavdemo.ui.requests import Job, Progress
from uavdemo.ui.shell import Shell

_CANCELLED = "<p>Cancelled. Scoring again goes on from where this stopped.</p>"


class Form:
    def __init__(self, shell: Shell) -> None:
        self._shell, settings = shell, shell.settings
        names = shipped_models()
        own = settings.data.resolve().name if settings.data else None
        offered = f", instead of {own}" if own else ""
        with gr.Accordion(
            f"Score on {own or 'your own data'}", open=bool(settings.data)
        ) as self._box:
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
                self._own_model = gr.File(
                    label="Your own model (optional)",
                    file_count="multiple",
                    height=150,
                    min_width=260,
                    elem_id="benchmark-model",
                )
            gr.HTML(f"<p>{_help(settings.hosted)}</p>", elem_id="benchmark-help", js_on_load=None)
            with gr.Row():
                self._models = gr.Dropdown(
                    model_choices(),
                    value=[name for name in DEFAULT_MODELS if name in names],
                    label="Models to run",
                    info=None if settings.hosted else f"Or type {PATH_HELP}, or a folder of seeds.",
                    multiselect=True,
                    allow_custom_value=not settings.hosted,
                    scale=3,
                    min_width=260,
                )
                self._sizes = gr.Dropdown(
                    [("Each model's own", OWN_SIZE), *((f"{n} px", n) for n in USUAL_SIZES)],
                    value=[OWN_SIZE],
                    label="Input sizes to run",
                    info="With several, a chart shows mAP against latency.",
                    multiselect=True,
                    scale=2,
                    min_width=260,
                )
                self._rules = gr.Textbox(
                    label="Class rules",
                    info="Only where names differ; one to a line.",
                    placeholder="person = pedestrian + people",
                    lines=2,
                    max_length=20_000,
                    elem_id="benchmark-rules",
                    scale=3,
                    min_width=260,
                )
                self._split = gr.Dropdown(
                    [("val, if there is one", ""), "train", "val", "test"],
                    value="",
                    label="Split",
                    min_width=200,
                    filterable=False,
                )
            with gr.Row(visible=False) as self._numbers:
                self._numbering = [
                    gr.Dropdown(list(map(str, kind)), label=label, info=info, filterable=False)
                    for kind, label, info in (
                        (ClassNumbers, "Class numbers", "How to read those in prediction files."),
                        (ImageIds, "Image ids", "How to read those in COCO results."),
                    )
                ]
            with gr.Row():
                self._start = gr.Button("Score", variant="primary")
                self._cancel = gr.Button("Cancel", visible=False)
                self._back = gr.Button("Back to the shipped results", visible=False)
            self._status = gr.HTML(elem_id="benchmark-status", js_on_load=None)

    def connect(self, state: gr.State, results: Results) -> None:
        fields = [
            self._upload,
            self._split,
            self._models,
            self._sizes,
            self._predictions,
            self._rules,
        ]
        fields += self._numbering
        outputs = [self._status, self._start, self._cancel, self._back]
        started = self._start.click(self._begin, [state, *fields], outputs, **SIGNAL)
        returned = self._shell.on_return(_restore, state, [self._box, *fields], **SIGNAL)
        for event in (started, returned):
            results.refresh_after(event.success(_follow, state, outputs, **FOLLOWING).success)
        self._cancel.click(_cancel, state, outputs, **INSTANT)
        results.refresh_after(self._back.click(_forget, state, outputs, **INSTANT).success)
        self._sizes.input(_own_or_given, self._sizes, self._sizes, **INSTANT)
        self._predictions.change(_shown_if, self._predictions, self._numbers, **INSTANT)
        own = [self._own_model, self._models]
        self._own_model.upload(_add_model, own, own, **SIGNAL)

    @plain_errors()
    def _begin(
        self,
        state: BenchmarkState,
        upload: str | None,
        split: str,
        keys: list[str] | None,
        sizes: list[int] | None,
        predictions: list[str] | None,
        rules: str | None,
        class_numbers: str,
        image_ids: str,
    ) -> tuple[Any, ...]:
        from uavdemo.evaluation.seeds import with_runs

        keys = keys or []
        state.order = Order(
            Path(upload) if upload else None,
            split or None,
            keys if self._shell.settings.hosted else with_runs(keys),
            [size or None for size in sizes or [OWN_SIZE]],
            [Path(path) for path in predictions or []],
            (rules or "").splitlines(),
            Numbering(ClassNumbers(class_numbers), ImageIds(image_ids)),
        )
        work = partial(scoring.score, self._shell.settings, state, state.order)
        state.job = Job(state.runs.begin(), work)
        return _status(Progress("Starting…").html(), state, running=True)


def _follow(state: BenchmarkState) -> Iterator[Any]:
    """Report on the visitor's job until it ends, and then take its results."""
    if not (job := state.job):
        yield _status("", state)
        return
    for progress in job.follow():
        yield _status(progress.html(), state, running=True)
    if not job.request.is_current:
        yield gr.skip() if state.job else _status(_CANCELLED, state)
    elif job.result and job.result.labels:
        state.own, labels = job.result, job.result.labels
        done = f"Scored on {pictures(len(labels.annotations))} with {labels.format} labels."
        yield _status(f"<p>{done}</p>", state)
    else:
        yield _status(f'<p class="refusal" role="alert">{html.escape(job.error or "")}</p>', state)


def _status(status: str, state: BenchmarkState, running: bool = False) -> tuple[Any, ...]:
    """The status line, and which of Score, Cancel and Back are on offer."""
    offered = (not running, running, bool(state.own) and not running)
    return status, *(gr.update(visible=visible) for visible in offered)


def _cancel(state: BenchmarkState) -> tuple[Any, ...]:
    state.runs.cancel()
    state.job = None
    return _status(_CANCELLED, state)


def _forget(state: BenchmarkState) -> tuple[Any, ...]:
    state.own = state.job = None
    return _status("", state)


def _restore(state: BenchmarkState) -> Any:
    """The form as it was sent, without any upload that has expired."""
    if not (order := state.order):
        return gr.skip()
    return (
        gr.update(open=True),
        str(order.upload) if order.upload and order.upload.exists() else None,
        order.split or "",
        _models(list(order.keys)),
        [size or OWN_SIZE for size in order.sizes],
        [str(path) for path in order.predictions if path.exists()] or None,
        "\n".join(order.rules),
        str(order.numbering.classes),
        str(order.numbering.pictures),
    )


def _shown_if(files: list[str] | None) -> Any:
    return gr.update(visible=bool(files))


def _own_or_given(sizes: list[int]) -> Any:
    """Each model's own size excludes the others, and the last choice stands."""
    if len(sizes) < 2 or OWN_SIZE not in sizes:
        return gr.skip()
    return [OWN_SIZE] if sizes[-1] == OWN_SIZE else [size for size in sizes if size != OWN_SIZE]


@plain_errors()
def _add_model(files: list[str], keys: list[str] | None) -> tuple[None, Any]:
    return None, _models([*(keys or []), store_checkpoint(list(map(Path, files)))])


def _models(keys: list[str]) -> Any:
    return gr.update(choices=model_choices(keys), value=keys)


def _help(hosted: bool) -> str:
    limit = (
        f" Here a dataset may have up to {scoring.HOSTED_PICTURES:,} pictures." if hosted else ""
    )
    return (
        "Labels may be VisDrone, UAVDT, YOLO, COCO, Pascal VOC, LabelMe or DOTA. Predictions are a "
        "zip of VisDrone, YOLO or DOTA result files, or a COCO results file. A model is "
        f"{UPLOAD_HELP}.{limit}"
    )
