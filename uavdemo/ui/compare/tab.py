"""The Compare tab's layout, and which control calls which handler."""

from functools import partial
from typing import Any

import gradio as gr

from uavdemo.ui.assets import SAVE_FILE, render, script
from uavdemo.ui.compare import batch, intake, picture
from uavdemo.ui.compare.examples import ExampleRow
from uavdemo.ui.compare.visit import Subject, Visit
from uavdemo.ui.handlers import INSTANT, LONG_JOB, PRIVATE, SHORT_JOB, SIGNAL, plain_errors
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS, LOWEST_SCORE, model_picker
from uavdemo.ui.shell import Shell

BATCH_FORMATS = [
    *(("CSV", "csv"), ("COCO", "coco"), ("YOLO", "yolo"), ("VisDrone", "visdrone")),
    ("Annotated, at full size", "image"),
]
FRAME_RATES = [("Every frame", 0), ("10", 10), ("5", 5), ("1", 1)]
_TELL_VIEWER = "(detail) => { dispatchEvent(new CustomEvent('uavdemo:confidence', {detail})) }"


def build(shell: Shell) -> None:
    tab = CompareTab(shell)
    tab.connect_pictures()
    tab.connect_viewer()
    tab.connect_batches()
    tab.connect_own_models()
    _add_api(shell)


class CompareTab:
    def __init__(self, shell: Shell) -> None:
        self.shell, self.settings = shell, shell.settings
        self.example_row = ExampleRow(self.settings.examples)
        self.visit, self.batch_name = gr.State(Visit()), gr.State("")
        with gr.Column(elem_id="compare-tab"):
            self._lay_out_choices()
            self._lay_out_results()
            self._lay_out_options()
        self.asked = [self.visit, self.left, self.right]
        self.to_viewer: dict[str, Any] = SHORT_JOB | {
            "trigger_mode": "always_last",
            "show_progress": "minimal",
            "show_progress_on": self.viewer,
        }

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
        with gr.Row():
            self.left = model_picker("Left model", DEFAULT_MODELS[0], min_width=140)
            self.right = model_picker("Right model", DEFAULT_MODELS[1], min_width=140)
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
            *("findings.js", "camera.js", "paint.js", "viewer.js"),
            html_template=render("viewer.html"),
            elem_id="viewer",
            confidence=DEFAULT_CONFIDENCE,
        )
        self.download_url = gr.Textbox(visible=False)

    def _lay_out_options(self) -> None:
        with gr.Row():
            with gr.Column(), gr.Accordion("Your own model", open=False):
                self.checkpoint = gr.UploadButton(
                    "Upload a .safetensors checkpoint with its .json card",
                    file_count="multiple",
                    size="md",
                )
                self.model_path = gr.Textbox(
                    label="Or the path of a checkpoint or an Ultralytics .pt on this computer",
                    placeholder="runs/detect/train/weights/best.pt",
                    submit_btn="Add",
                    visible=not self.settings.hosted,
                )
            with gr.Column(), gr.Accordion("Batch options", open=False):
                self.formats = gr.CheckboxGroup(
                    BATCH_FORMATS,  # type: ignore[arg-type]
                    value=["csv", "coco", "yolo", "visdrone"],
                    label="Each model's results in the download",
                )
                self.frame_rate = gr.Radio(FRAME_RATES, value=0, label="Video frames a second")

    def connect_pictures(self) -> None:
        settings, asked, viewer = self.settings, self.asked, self.viewer

        @plain_errors()
        def open_example(visit: Visit, left: str, right: str, event: gr.EventData) -> Any:
            example = self.example_row.find(event.index)
            return picture.show(
                settings, visit, left, right, Subject(example.picture, example.labels)
            )

        change_models = partial(picture.show, settings)
        open_files = partial(intake.open_files, settings)
        self.files.upload(
            open_files, [*asked, self.files], [viewer, self.batch_name], **self.to_viewer
        )
        self.examples.open(open_example, asked, viewer, **self.to_viewer)
        gr.on([self.left.change, self.right.change], change_models, asked, viewer, **self.to_viewer)
        self.shell.page.load(
            self.example_row.later_html,
            outputs=self.examples,
            **PRIVATE,
            concurrency_limit=4,
            show_progress="hidden",
        )
        outputs = [viewer, self.left, self.right, self.confidence]
        open_handoff = partial(intake.open_handoff, settings)
        self.shell.receive(
            "Compare",
            lambda on, parcel: on(open_handoff, [*asked, parcel], outputs, **self.to_viewer),
        )

    def connect_viewer(self) -> None:
        viewer, seen = self.viewer, [self.visit, self.confidence]

        def download(visit: Visit, confidence: float, event: gr.EventData) -> str:
            return picture.download(self.settings, visit, confidence, event.hidden)

        self.confidence.change(None, self.confidence, js=_TELL_VIEWER, **PRIVATE)
        viewer.select(picture.choose_box, self.visit, trigger_mode="multiple", **INSTANT)
        viewer.download(download, seen, self.download_url, **self.to_viewer).success(
            None, self.download_url, js=SAVE_FILE, **PRIVATE
        )
        self.shell.send("Explain", viewer.explain, picture.for_explain_box, seen)
        self.shell.send(
            "Explain", self.shell.tabs["Explain"].select, picture.for_explain_if_new, seen
        )

    def connect_batches(self) -> None:
        def open_from_gallery(visit: Visit, left: str, right: str, event: gr.EventData) -> Any:
            subject = Subject(visit.gallery[int(event.index)])
            return picture.show(self.settings, visit, left, right, subject)

        self.folder.upload(intake.open_folder, [self.visit, self.folder], self.batch_name, **SIGNAL)
        self.again.click(batch.begin, self.visit, self.batch_name, **SIGNAL)
        self.stop.click(batch.stop, self.visit, **INSTANT)
        self.batch_name.change(
            partial(batch.run, self.settings),
            [*self.asked, self.confidence, self.formats, self.frame_rate],
            [self.report, self.stop, self.again],
            trigger_mode="always_last",
            show_progress="minimal",
            show_progress_on=self.report,
            **LONG_JOB,
        )
        self.report.open(open_from_gallery, self.asked, self.viewer, **self.to_viewer)

    def connect_own_models(self) -> None:
        add_model, pickers = partial(intake.add_model, self.settings), [self.left, self.right]
        for on, source in (
            (self.checkpoint.upload, self.checkpoint),
            (self.model_path.submit, self.model_path),
        ):
            on(add_model, [self.visit, self.left, source], pickers, **SHORT_JOB)


def _plain_html(value: str, *scripts: str, **options: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=script(*scripts), apply_default_css=False, **options)


def _add_api(shell: Shell) -> None:
    def compare(
        picture_file: str, left: str, right: str, confidence: float
    ) -> dict[str, list[dict[str, Any]]]:
        """Each model's boxes (xyxy, in the upright picture's pixels), scores and classes."""
        return picture.compare_for_api(shell.settings, picture_file, left, right, confidence)

    inputs = [
        gr.File(label="Picture", visible=False),
        gr.Textbox(DEFAULT_MODELS[0], label="Left model", visible=False),
        gr.Textbox(DEFAULT_MODELS[1], label="Right model", visible=False),
        gr.Number(DEFAULT_CONFIDENCE, label="Confidence", visible=False),
    ]
    options: dict[str, Any] = SHORT_JOB | {"api_name": "compare", "api_visibility": "public"}
    gr.Button(visible=False).click(compare, inputs, gr.JSON(visible=False), **options)
