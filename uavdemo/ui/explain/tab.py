"""The Explain tab's layout, and which control calls which handler."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from typing import Any

import gradio as gr

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.data.examples import STREET
from uavdemo.explain import options
from uavdemo.ui.assets import SAVE_FILE, render, script
from uavdemo.ui.controls import pick_size, size_picker
from uavdemo.ui.explain import downloads, handlers
from uavdemo.ui.explain.refresh import refresh, value_of
from uavdemo.ui.explain.state import ExplainState
from uavdemo.ui.handlers import PRIVATE, SHORT_JOB, SIGNAL, dimming, plain_errors
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS, model_choices, model_picker, pick
from uavdemo.ui.shell import Shell

ALL_CLASSES, OWN_LAYER = ("All classes", ""), ("Each model's first", "")
# A line of its own, so that the maps of a large picture never hold up Compare.
_EXPLAINING: dict[str, Any] = SHORT_JOB | {"concurrency_id": "explaining"}


def build(shell: Shell) -> None:
    tab = ExplainTab(shell)
    tab.connect_pictures()
    tab.connect_controls()
    tab.connect_viewer()


class ExplainTab:
    def __init__(self, shell: Shell) -> None:
        self.shell, self.settings, self.state = shell, shell.settings, shell.state(ExplainState())
        with gr.Column(elem_id="explain-tab"):
            with gr.Row():
                self.left = model_picker("Model on the left", DEFAULT_MODELS[0], min_width=140)
                self.right = model_picker("Model on the right", DEFAULT_MODELS[1], min_width=140)
                self.size = size_picker(min_width=215)
                self.kind = _dropdown("Class", [ALL_CLASSES], "")
                self.method = _dropdown("Method", list(options.METHODS), options.OCCLUSION)
                self.layer = _dropdown("Layer", [OWN_LAYER], "")
                self.threshold = gr.Slider(
                    LOWEST_SCORE,
                    handlers.HIGHEST_THRESHOLD,
                    DEFAULT_CONFIDENCE,
                    step=0.01,
                    label="Threshold",
                    min_width=200,
                )
            self.viewer = gr.HTML(
                "",
                html_template=render("explain.html", options=options),
                js_on_load=script("camera.js", "paint.js", "heat.js", "reasons.js", "explain.js"),
                apply_default_css=False,
                elem_id="explainer",
                elem_classes="results",
            )
            self.file = gr.UploadButton("Open a picture", elem_id="explain-upload")
            self.download_url = gr.Textbox(visible=False)
        self.pickers = [self.left, self.right, self.size, self.kind, self.layer]

    def connect_pictures(self) -> None:
        def open_street(state: ExplainState) -> None:
            handlers.open_picture(state, STREET.picture)

        def receive(on: Callable[..., Any], parcel: gr.State) -> None:
            self._on(on, handlers.open_handoff, [parcel], sets_controls=True)

        self.shell.receive("Explain", receive)
        self._on(self.file.upload, handlers.open_picture, [self.file])
        self._on(self.viewer.example, open_street)
        self._on(self.shell.on_return, lambda state: None, sets_controls=True)

    def connect_controls(self) -> None:
        for side, picker in enumerate([self.left, self.right]):
            self._on(picker.input, partial(handlers.set_model, side), [picker])
        self._on(self.size.input, handlers.set_size, [self.size])
        about_map = [self.kind, self.method, self.layer]
        self._on(partial(gr.on, [each.input for each in about_map]), handlers.set_map, about_map)
        # Only `change` covers the reset button, and Gradio would refuse a half-typed number.
        typed = partial(self.threshold.change, preprocess=False)
        self._on(typed, handlers.set_threshold, [self.threshold])

    def connect_viewer(self) -> None:
        def select(state: ExplainState, event: gr.EventData) -> None:
            handlers.choose_object(state, event.point, event.object_id)

        def apply(state: ExplainState, event: gr.EventData) -> None:
            handlers.apply_remedy(state, int(event.side), int(event.index))

        def figures(state: ExplainState, event: gr.EventData) -> str:
            return downloads.figures(self.settings, state, event)

        self._on(self.viewer.select, select)
        self._on(self.viewer.remedy, apply, sets_controls=True)
        for on, make in (self.viewer.figures, figures), (self.viewer.arrays, downloads.arrays):
            made = on(make, self.state, self.download_url, **SHORT_JOB, **dimming(self.viewer))
            made.success(None, self.download_url, js=SAVE_FILE, **PRIVATE)

    def _on(
        self,
        on: Callable[..., Any],
        change: Callable[..., None],
        inputs: Sequence[Any] = (),
        sets_controls: bool = False,
    ) -> None:
        """On an event, `change(state, *inputs)`; then show what is out of date, and catch up."""

        @wraps(change)
        @plain_errors()
        def handle(state: ExplainState, *arguments: Any) -> dict[Any, Any]:
            change(state, *arguments)
            value = value_of(state, state.requests.begin())
            return {self.viewer: value} | (self._controls(state) if sets_controls else {})

        outputs = [self.viewer, *self.pickers, self.method, self.threshold]
        options = SIGNAL | dimming(self.viewer) | {"trigger_mode": "always_last"}
        on(fn=handle, inputs=[self.state, *inputs], outputs=outputs, **options).success(
            self._refresh,
            self.state,
            [self.viewer, *self.pickers],
            trigger_mode="multiple",
            **_EXPLAINING,
            **dimming(self.viewer),
        )

    def _refresh(self, state: ExplainState) -> Iterator[dict[Any, Any]]:
        offered = state.scene, state.setup
        for value in refresh(self.settings, state):
            before, offered = offered, (state.scene, state.setup)
            yield {self.viewer: value} | (self._pickers(state) if offered != before else {})

    def _controls(self, state: ExplainState) -> dict[Any, Any]:
        return self._pickers(state) | {self.method: state.method, self.threshold: state.slider}

    def _pickers(self, state: ExplainState) -> dict[Any, Any]:
        """They offer only the classes and layers that the chosen models have."""
        scene = state.scene
        classes = [(name, name) for name in scene.classes] if scene else []
        layers = dict.fromkeys(name for own in (scene.layers if scene else ()) for name in own)
        firsts = {own[0] for own in (scene.layers if scene else ()) if own}
        first = (min(firsts), "") if len(firsts) == 1 else OWN_LAYER
        others = [(name, name) for name in layers if name != first[0]]
        return {
            self.left: _pick_model(state, 0),
            self.right: _pick_model(state, 1),
            self.size: pick_size(state.setup.size),
            self.kind: gr.update(choices=[ALL_CLASSES, *classes], value=state.class_name),
            self.layer: gr.update(
                choices=[first, *others], value="" if state.layer == first[0] else state.layer
            ),
        }


def _pick_model(state: ExplainState, side: int) -> Any:
    if key := state.setup.keys[side]:
        return pick(key, state.own_models)
    file = "A prediction file", handlers.PREDICTION_FILE
    return gr.update(
        choices=[*model_choices(state.own_models), file], value=handlers.PREDICTION_FILE
    )


def _dropdown(label: str, choices: list, value: str) -> gr.Dropdown:
    return gr.Dropdown(choices, value=value, label=label, filterable=False, min_width=140)
