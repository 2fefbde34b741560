"""The part of the Benchmark tab that shows results: its controls, and their events."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.metrics.protocols import COCO, PROTOCOLS
from uavdemo.models.card import THERMAL_MODELS
from uavdemo.models.shipped import shipped_datasets
from uavdemo.ui.assets import SAVE_FILE
from uavdemo.ui.benchmark import display
from uavdemo.ui.benchmark.state import OWN_BASELINES, BenchmarkState, Choice, Scored, shipped
from uavdemo.ui.handlers import INSTANT, PRIVATE, dimming, plain_errors
from uavdemo.ui.handoffs import CompareHandoff
from uavdemo.ui.shell import Shell
from uavdemo.ui.storage import file_url

NOTHING_YET = "<p>No stored results come with these models. Score them on a dataset below.</p>"
_DRAWING: dict[str, Any] = PRIVATE | {
    "concurrency_id": "charts",
    "concurrency_limit": 3,
    "trigger_mode": "always_last",
}
_CHART_FILES = {"PNG": ("view", "png"), "SVG": ("view", "svg"), "PDF": ("view", "pdf")}
_TABLE_FILES = {"CSV": ("view", "csv"), "LaTeX": ("view", "tex")}
_SCORE_FILES = {
    "Scores as CSV": ("scores", "csv"),
    "Scores as LaTeX": ("scores", "tex"),
    "Differences as CSV": ("differences", "csv"),
    "Differences as LaTeX": ("differences", "tex"),
    "Claims as LaTeX": ("claims", "tex"),
    "Whole report": ("report", "html"),
}
_REPORT_CLICKS = """element.addEventListener('click', event => {
    const index = event.target.closest('button')?.dataset.index;
    if (index) trigger('select', {index: JSON.parse(index), value: null});
});"""


def results_panel(name: str, value: str = "", **options: Any) -> gr.HTML:
    options = {"js_on_load": None} | options
    return gr.HTML(value, elem_id=f"benchmark-{name}", elem_classes="results", **options)


def stored_picker() -> gr.Radio:
    datasets = shipped_datasets()
    choices = [
        (name + " (thermal)" * (set(models) <= set(THERMAL_MODELS)), name)
        for name, models in datasets.items()
    ]
    first = next(iter(datasets), None)
    return gr.Radio(choices, value=first, label="Stored results on", visible=len(datasets) > 1)


class Results:
    """The controls, a chart, the scores, and the pictures that make the difference."""

    def __init__(self, shell: Shell, state: gr.State, stored: gr.Radio, answer: gr.HTML) -> None:
        self._stored = stored
        self._settings, self._state, self._answer = shell.settings, state, answer
        self._downloads: dict[gr.Button, tuple[str, str]] = {}
        with gr.Row():
            models = gr.CheckboxGroup([], label="Models on show", scale=4, min_width=280)
            baseline = gr.Dropdown([], label="Baseline", filterable=False, min_width=210)
            size = gr.Radio([], label="Input size", scale=2, min_width=350)
            protocol = gr.Radio(list(PROTOCOLS), value=COCO.name, label="Protocol", min_width=230)
        with gr.Row():
            view = gr.Radio([], label="Chart", scale=6, min_width=280)
            self._chart_class = gr.Dropdown([], label="Class in the chart", visible=False)
        chart = results_panel("chart")
        self._chart_buttons = self._buttons(_CHART_FILES | _TABLE_FILES)[: len(_CHART_FILES)]
        scores = results_panel("summary")
        self._buttons(_SCORE_FILES)
        with gr.Row():
            left_out = gr.Dropdown([], label="Classes left out of the mean", multiselect=True)
            names = gr.Textbox(
                label="Your names for the models, one to a line",
                placeholder="Ours = spdc-yolo-n",
                lines=2,
                max_length=2_000,
            )
        with gr.Row(elem_id="benchmark-pictures-head"):
            gr.HTML("<h2>Pictures where the models differ most</h2>", js_on_load=None)
            picture_class = gr.Dropdown([], label="Class in the pictures", scale=0, min_width=220)
        pictures = results_panel("pictures", js_on_load=_REPORT_CLICKS, apply_default_css=False)
        with gr.Accordion("The papers' tables, as reported", open=False) as reported:
            tables = results_panel("papers")

        first = models, baseline, size, protocol, left_out
        self._controls = [*first, names, view, self._chart_class, picture_class]  # as in Choice
        self._panels = [answer, chart, scores, pictures]
        self._set_for = gr.State()  # the results that this page's controls are set for
        self.refresh_after(shell.tabs["Benchmark"].select)
        self.refresh_after(stored.input(_choose_stored, [state, stored], **INSTANT).success)
        picked = (each.input for each in (*first, view, self._chart_class, picture_class))
        self._draw_on(partial(gr.on, [*picked, names.blur]))
        reported.expand(display.papers, None, tables, **dimming(tables), **_DRAWING)
        shell.send("Compare", pictures.select, self._open_picture, [state])
        address = gr.Textbox(visible=False)
        for button, (what, format) in self._downloads.items():
            write = plain_errors()(partial(self._download, what, format))
            busy = dimming(chart if what == "view" else scores)
            written = button.click(write, [state, *self._controls], address, **busy, **_DRAWING)
            written.success(None, address, js=SAVE_FILE, **PRIVATE)

    def refresh_after(self, on: Any) -> None:
        """On this event, set the controls for the visitor's results if those changed, and draw."""
        outputs = [self._set_for, self._stored, self._answer, *self._controls]
        busy = dimming(*self._panels)
        done = on(self._set_controls, [self._state, self._set_for], outputs, **busy, **_DRAWING)
        self._draw_on(done.success)

    def _buttons(self, files: Mapping[str, tuple[str, str]]) -> list[gr.Button]:
        with gr.Row(elem_classes="benchmark-downloads"):
            buttons = [gr.Button(f"↓ {name}", size="sm", scale=0, min_width=0) for name in files]
        self._downloads |= dict(zip(buttons, files.values(), strict=True))
        return buttons

    def _scored(self, state: BenchmarkState) -> Scored | None:
        return state.own or shipped(self._settings.data, state.stored)

    @plain_errors()
    def _set_controls(self, state: BenchmarkState, set_for: Scored | None) -> Any:
        from uavdemo.render.pages import answer_html
        from uavdemo.render.views import choices_for

        if not (scored := self._scored(state)):
            return {self._answer: NOTHING_YET}
        if scored is set_for:
            return gr.skip()
        report, models = scored.report, scored.report.evaluation.models
        views = choices_for(report)
        size = report.usual_size or 0
        choice = Choice(models, size=size, left_out=[], view=next(iter(views)))
        if state.choice and state.choice[0] is scored:
            choice = state.choice[1]
        rows = [(name, row) for row, name in enumerate(report.row_names)]
        sizes = [(f"{size} px", size) for size in report.sizes]
        own = "Each model's own" if report.own_baselines else "The first on show"
        offered = (
            models,
            [(own, OWN_BASELINES), *models],
            sizes or [(report.common_size or "unequal sizes", 0)],
            list(PROTOCOLS),
            report.evaluation.classes,
            None,
            [(view.title, key) for key, view in views.items()],
            rows,
            rows,
        )
        updates = (
            value if choices is None else gr.update(choices=choices, value=value)
            for choices, value in zip(offered, choice, strict=True)
        )
        offered_too = len(self._stored.choices) > 1 and not state.own
        stored = gr.update(value=state.stored or self._stored.value, visible=offered_too)
        return scored, stored, answer_html(scored.chosen(choice)), *updates

    def _draw_on(self, on: Any) -> None:
        on(
            fn=self._draw,
            inputs=[self._state, *self._controls],
            outputs=[*self._panels, self._chart_class, *self._chart_buttons],
            **dimming(*self._panels[1:]),
            **_DRAWING,
        )

    @plain_errors()
    def _draw(self, state: BenchmarkState, *values: Any) -> Any:
        from uavdemo.render.views import CLASS

        request, choice = state.drawings.begin(), Choice(*values)
        if not (scored := self._scored(state)):
            return gr.skip()
        *panels, view = display.draw(scored, choice, is_shipped=not state.own)
        if not request.is_current:
            return gr.skip()
        state.choice = scored, choice
        shown = [view and CLASS in view.heeds, *[view and view.draw] * len(self._chart_buttons)]
        return *panels, *(gr.update(visible=bool(each)) for each in shown)

    def _download(self, what: str, format: str, state: BenchmarkState, *values: Any) -> str:
        if not (scored := self._scored(state)):
            raise InputError("there are no results to download yet")
        return file_url(display.download(scored, Choice(*values), what, format))

    def _open_picture(self, state: BenchmarkState, event: gr.SelectData) -> CompareHandoff | None:
        """By what the list was drawn with, which the controls may have left behind."""
        return display.row_for_compare(*state.choice, event.index) if state.choice else None


def _choose_stored(state: BenchmarkState, dataset: str) -> None:
    state.stored = dataset
