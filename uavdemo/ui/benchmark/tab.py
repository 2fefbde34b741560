"""The Benchmark tab's layout, and which event calls which handler."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.evaluation.protocols import COCO, PROTOCOLS
from uavdemo.models.card import shipped_models
from uavdemo.ui.benchmark import scoring
from uavdemo.ui.benchmark.board import Choice, Visit
from uavdemo.ui.benchmark.display import Display, papers
from uavdemo.ui.handlers import INSTANT, LONG_JOB, PRIVATE, plain_errors
from uavdemo.ui.models import DEFAULT_MODELS
from uavdemo.ui.shell import Shell

_DRAWING: dict[str, Any] = PRIVATE | {
    "concurrency_id": "charts",
    "concurrency_limit": 3,
    "trigger_mode": "always_last",
    "show_progress": "minimal",
}
_DOWNLOADS = {
    "PNG": "png",
    "SVG": "svg",
    "PDF": "pdf",
    "CSV": "csv",
    "LaTeX": "tex",
    "Whole report": "html",
}
_START_DOWNLOAD = (
    "href => { Object.assign(document.createElement('a'), {href, download: ''}).click() }"
)
_REPORT_CLICKS = """element.addEventListener('click', event => {
    const index = event.target.closest('button')?.dataset.index;
    if (index) trigger('select', {index: JSON.parse(index), value: null});
});"""


def build(shell: Shell) -> None:
    visit = gr.State(Visit())
    form = _Form(shell)
    results = _Results(shell, visit)
    form.connect(visit, results)


class _Results:
    """The controls, the scores, a chart, and the pictures that make the difference."""

    def __init__(self, shell: Shell, visit: gr.State) -> None:
        self._display, self._visit = Display(shell.settings), visit
        with gr.Row():
            self._models = gr.CheckboxGroup([], label="Models on show", scale=4, min_width=280)
            self._baseline = gr.Dropdown([], label="Baseline", filterable=False)
            self._protocol = gr.Radio(
                list(PROTOCOLS), value=COCO.name, label="Protocol", min_width=240
            )
        self._summary = gr.HTML(
            "<p>Loading the results…</p>", elem_id="benchmark-summary", js_on_load=None
        )
        with gr.Row():
            self._view = gr.Radio([], label="Chart", scale=6, min_width=280)
            self._chart_class = gr.Dropdown([], label="Class in the chart", visible=False)
        self._chart = gr.HTML(elem_id="benchmark-chart", js_on_load=None)
        with gr.Row(elem_id="benchmark-downloads"):
            downloads = {
                format: gr.Button(f"↓ {name}", size="sm", scale=0, min_width=0)
                for name, format in _DOWNLOADS.items()
            }
        with gr.Row(elem_id="benchmark-pictures-head"):
            gr.HTML("<h2>Pictures where the models differ most</h2>", js_on_load=None)
            self._picture_class = gr.Dropdown(
                [], label="Class in the pictures", scale=0, min_width=220
            )
        self._pictures = gr.HTML(
            elem_id="benchmark-pictures", js_on_load=_REPORT_CLICKS, apply_default_css=False
        )
        with gr.Accordion("The papers' tables, as reported", open=False) as reported:
            tables = gr.HTML(elem_id="benchmark-papers", js_on_load=None)

        self._choice = [visit, self._models, self._baseline, self._protocol]
        self._chart_inputs = [*self._choice, self._view, self._chart_class]
        self._shown = gr.State()
        self.refresh_after(shell.tabs["Benchmark"].select)
        self._redraw_on(
            partial(gr.on, [self._models.input, self._baseline.input, self._protocol.input])
        )
        self._draw_chart(partial(gr.on, [self._view.input, self._chart_class.input]))
        self._list_pictures(self._picture_class.input)
        reported.expand(papers, None, tables, **_DRAWING)
        shell.send("Compare", self._pictures.select, self._display.open_picture, [visit])
        address = gr.Textbox(visible=False)
        for format, button in downloads.items():
            write = plain_errors()(partial(self._display.download, format))
            written = button.click(
                write, self._chart_inputs, address, show_progress_on=self._chart, **_DRAWING
            )
            written.success(None, address, js=_START_DOWNLOAD, **PRIVATE)

    def refresh_after(self, on: Any) -> None:
        """On this event, set the controls to the visitor's results if those changed, and draw."""
        controls = [
            self._models,
            self._baseline,
            self._view,
            self._chart_class,
            self._picture_class,
        ]
        reset = on(
            plain_errors()(self._reset),
            [self._visit, self._shown],
            [self._shown, *controls],
            show_progress_on=self._summary,
            **_DRAWING,
        )
        self._redraw_on(reset.success)

    def _reset(self, visit: Visit, shown: object) -> Any:
        from uavdemo.render.views import views_of

        board = self._display.board(visit)
        if board is None or board is shown:
            return gr.skip()
        showing = board.showing(Choice((), None, COCO.name))
        views = [(view.title, key) for key, view in views_of(showing).items()]
        rows = [(name, row) for row, name in enumerate(showing.row_names)]
        return (
            board,
            gr.update(choices=board.names, value=board.names),
            gr.update(choices=board.names, value=board.names[0]),
            gr.update(choices=views, value=views[0][1]),
            gr.update(choices=rows, value=0),
            gr.update(choices=rows, value=0),
        )

    def _redraw_on(self, on: Any) -> None:
        on(fn=self._display.summary, inputs=self._choice, outputs=self._summary, **_DRAWING)
        self._draw_chart(on)
        self._list_pictures(on)

    def _draw_chart(self, on: Any) -> None:
        outputs = [self._chart, self._chart_class]
        on(
            fn=self._display.chart,
            inputs=self._chart_inputs,
            outputs=outputs,
            show_progress_on=self._chart,
            **_DRAWING,
        )

    def _list_pictures(self, on: Any) -> None:
        inputs = [*self._choice, self._picture_class]
        on(fn=self._display.pictures, inputs=inputs, outputs=self._pictures, **_DRAWING)


class _Form:
    """Where visitors bring their own data."""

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

    def connect(self, visit: gr.State, results: _Results) -> None:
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
