"""Catching up with the controls, a step at a time. Heavy imports wait for the first request."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import gradio as gr

from uavdemo.errors import Unwanted
from uavdemo.ui.assets import as_value
from uavdemo.ui.explain import work
from uavdemo.ui.explain.state import Choice, ExplainState, Part, Scene, Setup, is_current
from uavdemo.ui.handlers import plain_errors
from uavdemo.ui.requests import Request
from uavdemo.ui.settings import Settings
from uavdemo.ui.uploads import room_for

_turns: WeakKeyDictionary[ExplainState, threading.Lock] = WeakKeyDictionary()


def value_of(state: ExplainState, request: Request, failed: bool = False) -> str:
    """The viewer's value: what there is, and which of it is out of date."""
    value: dict[str, Any] = {"request": request.number, "waiting": []}
    if state.scene:
        from uavdemo.ui.explain import payload

        value["picture"] = payload.picture(state.scene)
        value["whole"] = state.whole and state.whole.shown
        value["object"] = state.choice and state.object and state.object.shown
    if not failed:
        value["waiting"] = _missing(state)
    return as_value(value)


def refresh(settings: Settings, state: ExplainState) -> Iterator[Any]:
    """The viewer's value after each step. It gives up once a control has changed."""
    request = state.requests.begin()
    try:
        with plain_errors():
            while request.is_current:
                # Asked first: an earlier refresh may finish the work while a value is on its way.
                is_last = not _missing(state)
                yield value_of(state, request)
                if is_last:
                    break
                # It may also be in the middle of the very step that is needed.
                with _turns.setdefault(state, threading.Lock()):
                    for step in _missing(state)[:1] if request.is_current else ():
                        with _room(settings, state):
                            _STEPS[step](settings, state)
        if not request.is_current:  # Gradio repeats the last value, maybe over a later request's
            yield gr.skip()
    except Exception as error:
        if isinstance(error.__context__, Unwanted):  # a reloaded page goes on from here
            raise
        if request.is_current:
            _give_up(state)
            yield value_of(state, request, failed=True)
        raise


def _room(settings: Settings, state: ExplainState) -> AbstractContextManager[None]:
    picture = state.handed.picture if state.handed else state.setup.picture
    return room_for(picture, settings) if picture else nullcontext()


def _missing(state: ExplainState) -> list[str]:
    """In the order of work. The object comes before the picture, which may have many tiles."""
    if not state.has_scene:
        return ["scene"] if state.setup.picture else []
    part = state.object if is_current(state.object, state.object_query) else None
    done = {
        "object": part or not state.choice,
        "advice": not state.choice or (part and part.advised),
        "whole": is_current(state.whole, state.whole_query),
        "evidence": not state.choice or (part and part.tested),
    }
    return [step for step, is_done in done.items() if not is_done]


def _make_scene(settings: Settings, state: ExplainState) -> None:
    before, handed = state.scene, state.handed
    setup = Setup(handed.picture, handed.keys, handed.comparison.size) if handed else state.setup
    scene = work.scene_of(setup, handed.comparison if handed else None, before, settings)
    if state.handed is not handed or not (handed or state.setup == setup):
        return
    if before and not handed and state.choice:
        state.choice = _carried_over(state.choice, before, scene)
    if before and replace(before.setup, size=scene.setup.size) != scene.setup:
        state.whole = state.object = None
    state.scene, state.handed = scene, None
    if state.class_name not in scene.classes:
        state.class_name = ""
    if not any(state.layer in layers for layers in scene.layers):
        state.layer = ""


def _carried_over(choice: Choice, before: Scene, scene: Scene) -> Choice:
    """An object's id holds within one comparison only."""
    from uavdemo.explain.subject import Subject

    if choice.object_id is None:
        return choice
    old = before.comparison.objects[choice.object_id]
    new = Subject(old).within(scene.comparison)
    return Choice(choice.point, new.id) if new else Choice(box=old.box)


def _make_whole(settings: Settings, state: ExplainState) -> None:
    from uavdemo.ui.explain import payload

    query = state.whole_query
    explanation = work.explain_whole(query, settings)
    state.whole = Part(query, explanation, payload.whole(query, explanation))


def _make_object(settings: Settings, state: ExplainState) -> None:
    from uavdemo.explain.subject import NOT_COMPARED
    from uavdemo.ui.explain import payload

    query = state.object_query
    assert query
    explanation = work.explain(query, settings)
    assert explanation.subject
    if query != state.object_query:
        return
    # From now on it is this object, whichever the point would mean at another threshold.
    if (chosen := explanation.subject.object.id) != NOT_COMPARED:
        state.choice = Choice(explanation.subject.point, chosen)
    advised = not any(
        each.diagnosis and each.diagnosis.wants_advice for each in explanation.answers
    )
    shown = payload.one_object(explanation)
    state.object = Part(state.object_query or query, explanation, shown, advised)


def _add_to_object(step: Any, **done: Any) -> Any:
    def add(settings: Settings, state: ExplainState) -> None:
        from uavdemo.ui.explain import payload

        part = state.object
        assert part
        explanation = step(part.query, part.explanation, settings)
        shown = payload.one_object(explanation)
        state.object = replace(part, explanation=explanation, shown=shown, **done)

    return add


_STEPS = {
    "scene": _make_scene,
    "object": _make_object,
    "advice": _add_to_object(work.add_advice, advised=True),
    "whole": _make_whole,
    "evidence": _add_to_object(work.add_evidence, tested=True),
}


def _give_up(state: ExplainState) -> None:
    """After a failure the controls return to what is on show, and nothing out of date stays."""
    if not state.has_scene:
        state.setup = state.scene.setup if state.scene else replace(state.setup, picture=None)
        state.handed = state.choice = None
    if state.scene and not is_current(state.whole, state.whole_query):
        state.whole = None
    if state.scene and not is_current(state.object, state.object_query):
        state.object = state.choice = None
