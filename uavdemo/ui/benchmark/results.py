"""The part of the Benchmark tab that shows results, and which event redraws what."""

from functools import partial
from typing import Any

import gradio as gr

from uavdemo.metrics.protocols import COCO, PROTOCOLS
from uavdemo.ui.assets import SAVE_FILE
from uavdemo.ui.benchmark.board import Choice, Visit
from uavdemo.ui.benchmark.display import Display, papers
from uavdemo.ui.handlers import PRIVATE, plain_errors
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
_REPORT_CLICKS = """element.addEventListener('click', event => {
    const index = event.target.closest('button')?.dataset.index;
    if (index) trigger('select', {index: JSON.parse(index), value: null});
});"""


class Results:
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
            written.success(None, address, js=SAVE_FILE, **PRIVATE)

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
