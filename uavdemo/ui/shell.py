"""The frame that the tabs are built in: each visitor's state, and handing over a picture."""

import functools
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from uavdemo.ui.assets import render, script
from uavdemo.ui.handlers import SIGNAL, plain_errors
from uavdemo.ui.handoffs import CompareHandoff, ExplainHandoff
from uavdemo.ui.settings import Settings
from uavdemo.ui.turns import share
from uavdemo.ui.visits import Visits


class Shell:
    """What each tab's `build(shell)` gets. Tabs know each other only by name."""

    def __init__(self, settings: Settings, page: gr.Blocks, names: Sequence[str]) -> None:
        self.settings = settings
        self.page = page
        share(settings.limits)
        gr.HTML(render("notice.html"), js_on_load=script("page.js"), elem_id="notice")
        with gr.Tabs() as self._tab_bar:
            self.tabs = {name: gr.Tab(name, id=name) for name in names}
        self._parcels = {name: gr.State() for name in names}
        self._arrivals = {name: gr.State("") for name in names}  # changes with each parcel
        self._states: list[gr.State] = []
        self._arrived, self._returned = gr.State(False), gr.State(False)
        self.on_first_visit = self._arrived.change
        self.on_return = self._returned.change
        """An event listener like `button.click`: the page was reloaded, and has its states back."""

    def state(self, initial: object) -> gr.State:
        """A tab's state. Each visitor has a copy, which handlers change in place."""
        self._states.append(gr.State(initial))
        return self._states[-1]

    def remember_visitors(self) -> None:
        """Give a reloaded page the states that it had. Call it once all tabs are built."""
        visits = Visits(self.page, self._states)

        # Async, so that visitors arrive one at a time and wait for no thread.
        async def arrive(visitor: str, tab: str, restarted: bool, request: gr.Request) -> Any:
            if restarted:
                gr.Warning("The server has restarted, so your earlier results are gone.", None)
            if not visits.resume(visitor[:64], str(request.session_hash)):
                return {self._arrived: True}
            opened = {self._tab_bar: gr.Tabs(selected=tab)} if tab in self.tabs else {}
            return {self._returned: True, **opened}

        asked = [control(visible=False) for control in (gr.Textbox, gr.Textbox, gr.Checkbox)]
        told = [self._arrived, self._returned, self._tab_bar]
        self.page.load(arrive, asked, told, js=script("visitor.js"), **SIGNAL)

    def send(
        self,
        to: str,
        on: Callable[..., Any],
        make: Callable[..., CompareHandoff | ExplainHandoff | None],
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

        `on` is an event listener like `button.click`, and `parcel` a State holding the handoff.
        """
        attach(
            functools.partial(self._arrivals[name].change, trigger_mode="always_last"),
            self._parcels[name],
        )
