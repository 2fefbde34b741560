"""The Compare tab's layout, and which control calls which handler."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradio as gr

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.metrics.published import CLAIMS, Claim
from uavdemo.models.card import shipped_models
from uavdemo.ui.assets import SAVE_FILE, render, script
from uavdemo.ui.compare import batch, intake, picture, tiles
from uavdemo.ui.compare.api import add_api
from uavdemo.ui.compare.examples import ExampleRow, suited_to
from uavdemo.ui.compare.figure import FigurePanel
from uavdemo.ui.compare.state import CompareState, Setup
from uavdemo.ui.controls import pick_size, size_picker
from uavdemo.ui.handlers import (
    FOLLOWING,
    INSTANT,
    PRIVATE,
    SHORT_JOB,
    SIGNAL,
    dimming,
    plain_errors,
)
from uavdemo.ui.handoffs import CompareHandoff
from uavdemo.ui.models import (
    DEFAULT_CONFIDENCE,
    DEFAULT_MODELS,
    PATH_HELP,
    UPLOAD_HELP,
    model_picker,
    pick,
)
from uavdemo.ui.shell import Shell

BATCH_FORMATS = [
    *(("CSV", "csv"), ("COCO", "coco"), ("YOLO", "yolo"), ("VisDrone", "visdrone")),
    *(("Annotated, at full size", "image"), ("VisDrone test submission", "submission")),
]
FRAME_RATES = [("Every frame", 0), ("10", 10), ("5", 5), ("1", 1)]
_TELL_VIEWER = "(detail) => { dispatchEvent(new CustomEvent('uavdemo:confidence', {detail})) }"


def build(shell: Shell) -> None:
    tab = CompareTab(shell)
    tab.connect_pictures()
    tab.connect_controls()
    tab.connect_viewer()
    tab.connect_batches()
    tab.connect_own_models()
    tab.figure.connect(shell, tab.state, tab.viewer)
    add_api(shell.settings)


class CompareTab:
    def __init__(self, shell: Shell) -> None:
        self.shell, self.settings = shell, shell.settings
        self.example_row = ExampleRow(self.settings.examples)
        self.state, self.batch_name = shell.state(CompareState()), gr.State("")
        with gr.Column(elem_id="compare-tab"):
            self._lay_out_choices()
            self._lay_out_results()
            self._lay_out_options()
            self.figure = FigurePanel()
        self.setup: list[Any] = [self.left, self.right, self.size, self.rules]
        self.to_viewer: dict[str, Any] = (
            SHORT_JOB | dimming(self.viewer) | {"trigger_mode": "always_last"}
        )

    def _lay_out_choices(self) -> None:
        with gr.Row(elem_id="intake"):
            button: dict[str, Any] = {"size": "md", "scale": 0}
            self.files = gr.UploadButton(
                "Open pictures or video", file_count="multiple", variant="primary", **button
            )
            self.folder = gr.UploadButton("Open a folder", file_count="directory", **button)
            self.examples = _plain_html(
                self.example_row.first_html(), "intake.js", "thumbnails.js", elem_id="examples"
            )
            with gr.Column(elem_id="pairs", scale=0):
                self.pairs = {
                    claim: gr.Button(_pair_title(claim), size="sm")
                    for claim in CLAIMS
                    if {claim.baseline, claim.rival} <= set(shipped_models())
                }
        with gr.Row():
            self.left = model_picker("Left model", DEFAULT_MODELS[0], min_width=140)
            self.right = model_picker("Right model", DEFAULT_MODELS[1], min_width=140)
            self.size = size_picker(min_width=140)
            self.confidence = gr.Slider(
                LOWEST_SCORE, 0.95, DEFAULT_CONFIDENCE, step=0.01, label="Confidence"
            )

    def _lay_out_results(self) -> None:
        self.report = _plain_html("", "thumbnails.js", elem_id="batch")
        with gr.Row(elem_id="batch-buttons"):
            self.stop = gr.Button("Stop", variant="stop", size="md", scale=0, visible=False)
            self.again = gr.Button("Run again", size="md", scale=0, visible=False)
        self.viewer = _plain_html(
            "",
            *("filters.js", "camera.js", "paint.js", "legends.js", "viewer.js"),
            html_template=render("viewer.html"),
            elem_id="viewer",
            elem_classes="results",
            confidence=DEFAULT_CONFIDENCE,
        )
        self.tile_news = _plain_html("", "tiles.js", html_template="", elem_id="tile-news")
        self.download_url = gr.Textbox(visible=False)

    def _lay_out_options(self) -> None:
        with gr.Row():
            with gr.Column(), gr.Accordion("Your own model", open=False):
                self.checkpoint = gr.UploadButton(
                    f"Upload {UPLOAD_HELP}",
                    file_count="multiple",
                    size="md",
                )
                self.predictions = gr.UploadButton(
                    "Upload another tool's predictions",
                    file_types=[".zip", ".json", ".csv", ".txt"],
                    size="md",
                    elem_id="compare-predictions",
                )
                self.model_path = gr.Textbox(
                    label=f"Or {PATH_HELP}",
                    placeholder="runs/detect/train/weights/best.pt",
                    submit_btn="Add",
                    visible=not self.settings.hosted,
                )
            with gr.Column(), gr.Accordion("Class rules", open=False):
                self.rules = gr.Textbox(
                    label="Rules for classes whose names differ, one to a line",
                    placeholder="person = pedestrian + people",
                    lines=2,
                    max_length=20_000,
                )
                self.apply_rules = gr.Button("Apply the rules", size="md")
            with gr.Column(), gr.Accordion("Batch options", open=False):
                self.formats = gr.CheckboxGroup(
                    BATCH_FORMATS,  # type: ignore[arg-type]
                    value=["csv", "coco", "yolo", "visdrone"],
                    label="Each model's results in the download",
                )
                self.frame_rate = gr.Radio(FRAME_RATES, value=0, label="Video frames a second")

    def connect_pictures(self) -> None:
        def open_example(state: CompareState, event: gr.EventData, *controls: Any) -> Any:
            with plain_errors():
                example = self.example_row.find(event.index)
            setup = suited_to(example, before := _setup(*controls))
            viewer = intake.open_example(self.settings, state, setup, example)
            return viewer, *(_controls(state)[:3] if setup != before else [gr.skip()] * 3)

        def open_files(state: CompareState, uploads: list[str], *controls: Any) -> Any:
            return intake.open_files(self.settings, state, _setup(*controls), uploads)

        def open_row(state: CompareState, row: CompareHandoff) -> Any:
            return intake.open_row(self.settings, state, row), *_controls(state)

        everything = [self.viewer, *self.setup, self.confidence]
        waiting: dict[str, Any] = PRIVATE | {"concurrency_limit": 4, "show_progress": "hidden"}
        self.files.upload(
            open_files,
            [self.state, self.files, *self.setup],
            [self.viewer, self.batch_name],
            **self.to_viewer,
        )
        self.examples.open(
            open_example, [self.state, *self.setup], everything[:4], **self.to_viewer
        )
        self.shell.page.load(self.example_row.later_html, outputs=self.examples, **waiting)
        first = partial(intake.open_first_example, self.settings)
        for on in (self.shell.on_first_visit, self.shell.on_return):
            on(first, self.state, self.viewer, **waiting)
        self.shell.on_return(_controls, self.state, everything[1:], **SIGNAL)
        self.shell.on_return(
            partial(picture.restore, self.settings), self.state, self.viewer, **self.to_viewer
        )
        self.shell.receive(
            "Compare",
            lambda on, parcel: on(open_row, [self.state, parcel], everything, **self.to_viewer),
        )

    def connect_controls(self) -> None:
        def choose_pair(claim: Claim, state: CompareState) -> Any:
            pickers = (pick(key, state.own_models) for key in (claim.baseline, claim.rival))
            return *pickers, pick_size(claim.size)

        def accept_rules(state: CompareState) -> Any:
            offered = state.shown.offered_rules if state.shown else []
            rules = state.shown.comparison.class_map.rules if state.shown else ()
            return "\n".join([*rules, *offered])

        changes = [self.left.change, self.right.change, self.size.change, self.apply_rules.click]
        self._on_setup(partial(gr.on, changes), picture.change_setup)
        accepted = self.viewer.accept(accept_rules, self.state, self.rules, **SIGNAL)
        self._on_setup(accepted.success, picture.change_setup)
        for claim, button in self.pairs.items():
            button.click(partial(choose_pair, claim), self.state, self.setup[:3], **SIGNAL)
        self.confidence.change(None, self.confidence, js=_TELL_VIEWER, **PRIVATE)

    def connect_viewer(self) -> None:
        viewer, state = self.viewer, self.state

        def change_protocol(state: CompareState, event: gr.EventData, *controls: Any) -> Any:
            return picture.change_protocol(self.settings, state, _setup(*controls), event.protocol)

        def download(state: CompareState, event: gr.EventData) -> str:
            return picture.download(self.settings, state, event)

        viewer.select(picture.note_view, state, trigger_mode="multiple", **INSTANT)
        viewer.protocol(change_protocol, [state, *self.setup], viewer, **self.to_viewer)
        viewer.tiles(partial(tiles.fill_in, self.settings), state, self.tile_news, **FOLLOWING)
        self._on_setup(viewer.trust, picture.trust_labels)
        viewer.download(download, state, self.download_url, **self.to_viewer).success(
            None, self.download_url, js=SAVE_FILE, **PRIVATE
        )
        self.shell.send("Explain", viewer.explain, picture.for_explain, [state])
        self.shell.send(
            "Explain", self.shell.tabs["Explain"].select, picture.for_explain_if_new, [state]
        )

    def connect_batches(self) -> None:
        def run(state: CompareState, formats: list[str], rate: float, *controls: Any) -> Any:
            *setup, confidence = controls
            yield from batch.run(self.settings, state, _setup(*setup), formats, rate, confidence)

        def open_from_gallery(state: CompareState, event: gr.EventData, *controls: Any) -> Any:
            return intake.open_from_gallery(self.settings, state, _setup(*controls), event.index)

        state, report = self.state, [self.report, self.stop, self.again]
        self.folder.upload(
            intake.open_folder, [state, self.folder], [self.viewer, self.batch_name], **SIGNAL
        )
        self.again.click(lambda state: batch.begin(state.batch), state, self.batch_name, **SIGNAL)
        self.stop.click(lambda state: batch.stop(state.batch), state, **INSTANT)
        asked = [state, self.formats, self.frame_rate, *self.setup, self.confidence]
        self.batch_name.change(run, asked, report, **FOLLOWING)
        self.shell.on_return(batch.follow, state, report, **FOLLOWING)
        self.report.open(open_from_gallery, [state, *self.setup], self.viewer, **self.to_viewer)

    def connect_own_models(self) -> None:
        def add(adding: Callable[..., str], state: CompareState, left: str, given: Any) -> Any:
            """Both pickers, with the new model on the right."""
            key = adding(self.settings, state, given)
            return pick(left, state.own_models), pick(key, state.own_models)

        for on, source, adding in (
            (self.checkpoint.upload, self.checkpoint, intake.add_model),
            (self.model_path.submit, self.model_path, intake.add_model),
            (self.predictions.upload, self.predictions, intake.add_predictions),
        ):
            inputs = [self.state, self.left, source]
            on(partial(add, adding), inputs, self.setup[:2], **SHORT_JOB, **dimming(self.viewer))

    def _on_setup(self, on: Callable[..., Any], handler: Callable[..., Any]) -> None:
        """On this event, give the viewer `handler(settings, state, setup)`."""

        def handle(state: CompareState, *controls: Any) -> Any:
            return handler(self.settings, state, _setup(*controls))

        on(fn=handle, inputs=[self.state, *self.setup], outputs=self.viewer, **self.to_viewer)


def _setup(left: str, right: str, size: int, rules: str | None) -> Setup:
    return Setup((left, right), size or None, (rules or "").strip())


def _controls(state: CompareState) -> tuple[Any, ...]:
    """Updates that set the pickers, the rules and the slider to the state's."""
    pickers = (pick(key, state.own_models) for key in state.setup.keys)
    return *pickers, pick_size(state.setup.size), state.setup.rules, state.view.slider


def _pair_title(claim: Claim) -> str:
    return f"Paper {claim.paper}: {claim.rival} against {claim.baseline}, {claim.size} px"


def _plain_html(value: str, *scripts: str, **options: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=script(*scripts), apply_default_css=False, **options)
