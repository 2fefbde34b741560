"""Finishing a large picture, of which the viewer shows only a first glance."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.turns import turn
from uavdemo.ui.assets import as_value
from uavdemo.ui.compare import picture
from uavdemo.ui.compare.state import CompareState, Look, Shown
from uavdemo.ui.gpu import ZERO_GPU
from uavdemo.ui.requests import Job, Progress, Request, Steps
from uavdemo.ui.settings import Settings
from uavdemo.ui.uploads import room_for

if TYPE_CHECKING:
    from uavdemo.ui.compare.answers import Question

LEAST_SECONDS = 1  # between two updates of the boxes
UPDATES_SHARE = 0.1  # of the time


def fill_in(settings: Settings, state: CompareState) -> Iterator[Any]:
    """Yields news for the viewer: how far the tiles are, their boxes so far, and the result.

    Each names its request, so the viewer ignores what Gradio delivers late, or twice.
    """
    request = state.tiles.begin()
    if not (glance := state.shown) or glance.final:
        yield gr.skip()
        return

    def news(**fields: object) -> str:
        return as_value({"request": glance.request, **fields})

    updates: list[str] = []
    try:
        job = Job(request, lambda: _work(settings, state, glance, request, updates))
    except InputError as error:
        yield news(error=str(error))
        return
    for progress in job.follow():
        yield updates.pop() if updates else news(progress=vars(progress))
    yield (job.result or news(error=job.error)) if request.is_current else gr.skip()


def _work(
    settings: Settings, state: CompareState, glance: Shown, request: Request, updates: list[str]
) -> Steps[str]:
    from uavdemo.ui.compare.payload import viewer_payload
    from uavdemo.ui.compare.scene import assemble

    def present(look: Look, final: bool) -> tuple[Shown, str]:
        answers = picture.answers_in(look, subject, setup)
        shown = assemble(settings, state, subject, setup, answers, glance.request, final)
        return shown, viewer_payload(shown, look)

    subject, setup = glance.subject, glance.setup
    yield Progress("Reading it in full")
    with room_for(subject.picture, settings):
        question = picture.question_for(settings, state, subject, setup)
        if ZERO_GPU:  # one call has time for all the tiles
            yield Progress("Looking at the tiles")
            look = picture.look_for(question)
        else:
            look = yield from _survey(question, lambda look: present(look, False)[1], updates)
    with turn():
        shown, payload = present(look, True)
    with picture.showing:
        if request.is_current:
            state.look, state.shown = look, shown
    return payload


def _survey(
    question: "Question", payload_of: Callable[[Look], str], updates: list[str]
) -> Steps[Look]:
    from uavdemo.ui.compare.answers import Survey

    survey = Survey(question)
    due = time.monotonic() + LEAST_SECONDS
    for done in survey.rounds():
        if time.monotonic() >= due and done < survey.total:
            with turn():
                started = time.monotonic()
                updates[:] = [payload_of(survey.look(final=False))]
                now = time.monotonic()
            due = now + max(LEAST_SECONDS, (now - started) / UPDATES_SHARE)
        yield Progress(f"Pass {done} of {survey.total}", done, survey.total)
    return survey.look(final=True)
