"""Visitors' states: they follow a visitor through a reload, and go once they lie unused.

Gradio alone holds them, by session. Its own expiry counts from when a handler last returned a
state, which ours never do: they change it in place.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

import gradio as gr
from cachetools import LRUCache

VISITORS_KEPT = 500


class Visits:
    def __init__(self, page: gr.Blocks, states: Sequence[gr.State]) -> None:
        self._page, self._states = page, states
        self._sessions = LRUCache[str, str](VISITORS_KEPT)  # each visitor's latest

    def resume(self, visitor: str, session: str) -> bool:
        """Give a session the states of the visitor's last one. False if there are none."""
        sessions = self._page.state_holder.session_data
        earlier = sessions.get(self._sessions.get(visitor, ""))
        self._sessions[visitor] = session
        held = dict(earlier.state_data) if earlier else {}
        kept = {state._id: held[state._id] for state in self._states if state._id in held}
        sessions[session].state_data.update(kept)
        return bool(kept)


def expire_visits(page: gr.Blocks, keep_seconds: float) -> None:
    """A page that is still open goes on with fresh states."""
    holder, oldest = page.state_holder, datetime.now() - timedelta(seconds=keep_seconds)
    for name, used in list(holder.time_last_used.items()):
        if used < oldest and (session := holder.session_data.get(name)):
            session.state_data = {}
