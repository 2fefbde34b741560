"""The Explain tab's layout, and which control calls which handler."""

from functools import partial
from typing import Any

import gradio as gr

from uavdemo.data.examples import STREET
from uavdemo.explain import options
from uavdemo.ui.assets import SAVE_FILE, render, script
from uavdemo.ui.explain import handlers
from uavdemo.ui.explain.visit import Visit
from uavdemo.ui.handlers import PRIVATE, SHORT_JOB, SIGNAL
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS, LOWEST_SCORE, model_picker
from uavdemo.ui.shell import Shell

# A line of its own, so that the maps of a large picture never hold up Compare.
_EXPLAINING: dict[str, Any] = SHORT_JOB | {"concurrency_id": "explaining"}


def build(shell: Shell) -> None:
    ExplainTab(shell).connect()


class ExplainTab:
    def __init__(self, shell: Shell) -> None:
        self.shell, self.settings, self.visit = shell, shell.settings, gr.State(Visit())
        with gr.Column(elem_id="explain-tab"):
            with gr.Row():
                self.left = model_picker("Model on the left", DEFAULT_MODELS[0], min_width=140)
                self.right = model_picker("Model on the right", DEFAULT_MODELS[1], min_width=140)
                self.kind = _dropdown("Class", [handlers.ALL_CLASSES], "")
                self.method = _dropdown("Method", list(options.METHODS), options.DEFAULT_METHOD)
                self.layer = _dropdown("Layer", list(options.LAYERS), options.DEFAULT_LAYER)
                self.threshold = gr.Slider(
                    LOWEST_SCORE, 0.95, DEFAULT_CONFIDENCE, step=0.01, label="Threshold"
                )
            self.viewer = gr.HTML(
                "",
                html_template=render("explain.html", options=options),
                js_on_load=script("camera.js", "paint.js", "heat.js", "explain.js"),
                apply_default_css=False,
                elem_id="explainer",
            )
            self.file = gr.UploadButton("Open a picture", elem_id="explain-upload")
            self.download_url = gr.Textbox(visible=False)
        self.pickers = [self.left, self.right]
        self.choices: list[Any] = [self.threshold, self.kind, self.method, self.layer]
        self.controls = [*self.pickers, *self.choices]

    def connect(self) -> None:
        visit, viewer = self.visit, self.viewer

        def open_street(visit: Visit) -> None:
            handlers.open_picture(visit, STREET.picture)

        def receive(on: Any, parcel: gr.State) -> None:
            outputs = [*self.pickers, self.threshold]
            self._on_models(on(handlers.open_handoff, [visit, parcel], outputs, **SIGNAL).success)

        def download(event: gr.EventData, visit: Visit, *controls: Any) -> str:
            look = event.colour_map, event.opacity
            return handlers.download(self.settings, visit, controls, *look)

        self.shell.receive("Explain", receive)
        self._on_models(
            self.file.upload(handlers.open_picture, [visit, self.file], **SIGNAL).success
        )
        self._on_models(viewer.example(open_street, visit, **SIGNAL).success)
        self._on_models(partial(gr.on, [picker.input for picker in self.pickers]))
        self._refresh(partial(gr.on, [control.input for control in self.choices]))
        chosen = viewer.select(handlers.choose_object, visit, trigger_mode="multiple", **SIGNAL)
        self._refresh(chosen.success)
        viewer.download(
            download,
            [visit, *self.controls],
            self.download_url,
            show_progress="minimal",
            show_progress_on=viewer,
            **_EXPLAINING,
        ).success(None, self.download_url, js=SAVE_FILE, **PRIVATE)

    def _on_models(self, on: Any) -> None:
        """List the models' classes, and then refresh."""
        offer = partial(handlers.offer_classes, self.settings)
        inputs = [*self.pickers, self.kind]
        self._refresh(on(offer, inputs, self.kind, trigger_mode="always_last", **SIGNAL).success)

    def _refresh(self, on: Any) -> None:
        on(
            partial(handlers.refresh, self.settings),
            [self.visit, *self.controls],
            self.viewer,
            trigger_mode="always_last",
            show_progress="minimal",
            **_EXPLAINING,
        )


def _dropdown(label: str, choices: list, value: str) -> gr.Dropdown:
    return gr.Dropdown(choices, value=value, label=label, filterable=False, min_width=140)
