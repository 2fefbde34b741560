"""The frame that the tabs are built in, and how one tab hands a picture to another."""

import functools
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.ui.handlers import SIGNAL, plain_errors
from uavdemo.ui.settings import Settings

if TYPE_CHECKING:
    from uavdemo.data.dataset import Dataset
    from uavdemo.metrics.class_names import ClassMap


@dataclass(frozen=True)
class Handoff:
    """A picture on its way to another tab. Fields left at None keep that tab's own choice."""

    picture: Path
    models: tuple[str, str] | None = None  # left and right, as ui.models.get_detector takes them
    confidence: float | None = None
    box: tuple[float, float, float, float] | None = None  # xyxy, in the picture's pixels
    box_class: str | None = None
    labels: "Dataset | None" = None  # a dataset that holds this picture
    class_map: "ClassMap | None" = None  # renames the models' classes to those of the labels


class Shell:
    """What each tab's `build(shell)` gets. Tabs know each other only by name."""

    def __init__(self, settings: Settings, page: gr.Blocks, names: Sequence[str]) -> None:
        self.settings = settings
        self.page = page
        with gr.Tabs() as self._tab_bar:
            self.tabs = {name: gr.Tab(name, id=name) for name in names}
        self._parcels = {name: gr.State() for name in names}
        self._arrivals = {name: gr.State("") for name in names}  # changes with each parcel

    def send(
        self,
        to: str,
        on: Callable[..., Any],
        make: Callable[..., Handoff | None],
        inputs: Sequence[Any] = (),
    ) -> None:
        """On an event such as `button.click`, open the tab `to` with `make(*inputs)`.

        `make` may take gr.SelectData like any handler; it returns None to send nothing.
        """

        @functools.wraps(make)
        @plain_errors()
        def deliver(*arguments: Any) -> Any:
            handoff = make(*arguments)
            return (handoff, secrets.token_hex(8), gr.Tabs(selected=to)) if handoff else gr.skip()

        outputs = [self._parcels[to], self._arrivals[to], self._tab_bar]
        on(deliver, list(inputs), outputs, **SIGNAL)

    def receive(self, name: str, attach: Callable[[Callable[..., Any], gr.State], Any]) -> None:
        """Call `attach(on, parcel)`, so that the tab `name` can listen for pictures.

        `on` is an event listener like `button.click`, and `parcel` a State holding the Handoff.
        """
        attach(
            functools.partial(self._arrivals[name].change, trigger_mode="always_last"),
            self._parcels[name],
        )
