"""The handlers for one picture. Heavy imports wait for the first request."""

import threading
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.data.pictures import picture_size, read_image
from uavdemo.errors import InputError
from uavdemo.metrics.protocols import protocol_named
from uavdemo.turns import turn
from uavdemo.ui.compare import opening
from uavdemo.ui.compare.state import Answer, CompareState, Look, Setup, Subject, View
from uavdemo.ui.gpu import on_gpu
from uavdemo.ui.handlers import plain_errors, seconds_for_picture
from uavdemo.ui.handoffs import ExplainHandoff
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import file_url, scratch_folder, zipped
from uavdemo.ui.uploads import check_picture, room_for

if TYPE_CHECKING:
    from uavdemo.ui.compare.answers import Question

GLANCE_SECONDS = 10
_NOT_FINAL = "The picture's tiles are not done yet. Try again when its counts are final."
showing = threading.Lock()  # held while a state's `shown` is replaced


@plain_errors()
def show(
    settings: Settings,
    state: CompareState,
    setup: Setup,
    subject: Subject | None = None,
    view: View | None = None,
) -> Any:
    """The viewer's new value for `subject`, or else for the latest picture.

    Of a picture that needs tiles it shows a first glance, and the viewer then asks for the rest.
    """
    before = state.subject
    if not subject and before and before.listed and setup != state.setup:
        subject = replace(before, listed=None)  # no longer that row's comparison
    state.setup, state.subject = setup, (subject := subject or before)
    if not subject:
        return gr.skip()
    request = state.requests.begin()
    try:
        check_picture(subject.picture, settings)  # a file that is refused waits for no model
        from uavdemo.ui.compare.payload import viewer_payload
        from uavdemo.ui.compare.scene import assemble

        question = question_for(settings, state, subject, setup)
        side = question.glance_side()
        room = room_for(subject.picture, settings, draft_side=side)
        with nullcontext() if question.is_answered else room, turn():
            look = _glance(question, side) if side else look_for(question)
            answers = answers_in(look, subject, setup)
            shown = assemble(settings, state, subject, setup, answers, request.number, not side)
            payload = viewer_payload(shown, look, view)
    except (InputError, gr.Error):
        if request.is_current:
            state.subject = state.shown.subject if state.shown else None
        raise
    with showing:
        if not request.is_current:  # a slow answer never replaces a later one
            return gr.skip()
        state.tiles.cancel()
        own_thresholds = state.view.own_thresholds if subject.listed else None
        state.view = view or replace(state.view, own_thresholds=own_thresholds, object_id=None)
        state.look, state.shown = look if shown.final else question.known, shown
    return payload


def question_for(
    settings: Settings, state: CompareState, subject: Subject, setup: Setup
) -> "Question":
    from uavdemo.ui.compare.answers import Question
    from uavdemo.ui.compare.scene import files_for, lowest_score

    picture, lowest = subject.picture, lowest_score(subject)
    look = state.look if state.look and state.look.picture == picture else None
    look = look or opening.look_at(picture, settings)
    keys = dict.fromkeys(setup.keys)
    missing = [key for key in keys if not look or (key, setup.size, lowest) not in look.answers]
    files = files_for(state, subject, missing, settings) if missing else {}
    return Question(picture, missing, setup.size, lowest, files, look, settings)


def look_for(question: "Question") -> Look:
    from uavdemo.ui.compare.answers import look_at

    look, keys = question.known, question.keys
    if not question.is_answered:
        for at in range(0, len(keys) or 1, 2):  # a call on ZeroGPU has time for two models
            pair = replace(question, keys=keys[at : at + 2], known=look)
            look = look_at(pair) if pair.files.keys() >= set(pair.keys) else _look(pair)
    assert look
    return look


def answers_in(look: Look, subject: Subject, setup: Setup) -> list[Answer]:
    from uavdemo.ui.compare.scene import lowest_score

    return [look.answers[key, setup.size, lowest_score(subject)] for key in setup.keys]


def restore(settings: Settings, state: CompareState) -> Any:
    """After a reload. The picture's files for the browser are made anew: they expire."""
    state.look = state.look and replace(state.look, layers=[])
    return show(settings, state, state.setup, view=state.view)


def change_setup(settings: Settings, state: CompareState, setup: Setup) -> Any:
    """The controls also change when the server sets them to what it shows already."""
    return gr.skip() if setup == state.setup else show(settings, state, setup)


def change_protocol(settings: Settings, state: CompareState, setup: Setup, protocol: str) -> Any:
    with plain_errors():
        state.protocol = protocol_named(protocol).name
    return show(settings, state, setup, state.subject and replace(state.subject, listed=None))


def trust_labels(settings: Settings, state: CompareState, setup: Setup) -> Any:
    return show(settings, state, setup, state.subject and replace(state.subject, doubted=False))


def note_view(state: CompareState, event: gr.EventData) -> None:
    own = event.own_thresholds and tuple(map(float, event.own_thresholds))
    object_id = None if event.object_id is None else int(event.object_id)
    state.view = View(float(event.slider), own, tuple(map(str, event.hidden)), object_id)


def for_explain(state: CompareState, event: gr.EventData) -> ExplainHandoff | None:
    note_view(state, event)
    state.explained = None
    return for_explain_if_new(state)


def for_explain_if_new(state: CompareState) -> ExplainHandoff | None:
    """Coming back to the Explain tab must not undo what the visitor did there."""
    shown, view, state.visited_explain = state.shown, state.view, True
    scene, object_id = state.explained or (None, None)
    if not shown or (scene == state.scene and view.object_id in (None, object_id)):
        return None
    if not shown.final:
        gr.Info(_NOT_FINAL)
        return None
    state.explained = state.scene, view.object_id
    keys = tuple(None if key in state.prediction_files else key for key in shown.setup.keys)
    comparison = view.of(shown.comparison).without(())
    known = view.object_id in range(len(shown.comparison.objects))
    return ExplainHandoff(
        shown.subject.picture, keys, comparison, view.object_id if known else None
    )


@plain_errors()
def download(settings: Settings, state: CompareState, event: gr.EventData) -> str:
    """The address of a zip of what the viewer shows, in every format."""
    from uavdemo.comparison.outputs import FORMATS, FrameDetections, Outputs, drawing_bytes
    from uavdemo.comparison.writers import Shot
    from uavdemo.data.saving import save_picture

    if not (shown := state.shown):
        raise InputError("the server has lost this result; open the picture again")
    note_view(state, event)
    if not shown.final:
        raise InputError(_NOT_FINAL)
    picture, folder = shown.subject.picture, scratch_folder() / "results"
    comparison = state.view.of(shown.comparison)
    protocol = comparison.truth.protocol.name if comparison.truth else None
    check_picture(picture, settings)
    with (
        room_for(picture, settings, drawing_bytes(*picture_size(picture))),
        Outputs(folder, shown.answers, FORMATS, protocol) as outputs,
    ):
        image = read_image(picture)
        shot = Shot(shown.subject.source, image.shape[1], image.shape[0])
        with turn():
            outputs.record(frame := FrameDetections(shot, comparison))
            for stem, drawing in outputs.draw(image, frame):
                save_picture(drawing, stem)
    return file_url(zipped(folder))


@on_gpu(lambda question: seconds_for_picture(question.picture))
def _look(question: "Question") -> Look:
    from uavdemo.ui.compare.answers import look_at

    return look_at(question)


@on_gpu(lambda *_: GLANCE_SECONDS)
def _glance(question: "Question", side: int) -> Look:
    from uavdemo.ui.compare.answers import glance_at

    return glance_at(question, side)
