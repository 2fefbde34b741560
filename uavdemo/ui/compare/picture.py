"""The handlers for one picture. Heavy imports wait for the first request."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.metrics.protocols import protocol_named
from uavdemo.ui.compare import opening
from uavdemo.ui.compare.state import Answer, CompareState, Look, Setup, Subject, View
from uavdemo.ui.gpu import on_gpu
from uavdemo.ui.handlers import plain_errors, seconds_for_picture
from uavdemo.ui.handoffs import ExplainHandoff
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import file_url, scratch_folder, zipped

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions


@plain_errors()
def show(
    settings: Settings,
    state: CompareState,
    setup: Setup,
    subject: Subject | None = None,
    view: View | None = None,
) -> Any:
    """The viewer's new value for `subject`, or else for the latest picture."""
    before = state.subject
    if not subject and before and before.listed and setup != state.setup:
        subject = replace(before, listed=None)  # no longer that row's comparison
    state.setup, state.subject = setup, (subject := subject or before)
    if not subject:
        return gr.skip()
    request = state.requests.begin()
    try:
        picture_size(subject.picture)  # a file that is no picture waits for no model
        from uavdemo.ui.compare.payload import viewer_payload
        from uavdemo.ui.compare.scene import assemble

        look, answers = answers_for(settings, state, subject, setup)
        shown = assemble(state, subject, setup, answers)
        payload = viewer_payload(shown, look, view)
    except (InputError, gr.Error):
        if request.is_current:
            state.subject = state.shown.subject if state.shown else None
        raise
    if not request.is_current:  # a slow answer never replaces a later one
        return gr.skip()
    own_thresholds = state.view.own_thresholds if subject.listed else None
    state.view = view or replace(state.view, own_thresholds=own_thresholds, object_id=None)
    state.look, state.shown = look, shown
    return payload


def answers_for(
    settings: Settings, state: CompareState, subject: Subject, setup: Setup
) -> tuple[Look, list[Answer]]:
    from uavdemo.ui.compare.answers import look_at
    from uavdemo.ui.compare.scene import files_for, lowest_score

    picture, lowest = subject.picture, lowest_score(subject)
    look = state.look if state.look and state.look.picture == picture else None
    look = look or opening.look_at(picture, settings)
    missing = [k for k in setup.keys if not look or (k, setup.size, lowest) not in look.answers]
    if missing or not look or not look.layers:
        files = files_for(state, subject, missing, settings)
        for at in range(0, len(missing) or 1, 2):  # a call on ZeroGPU has time for two models
            pair = missing[at : at + 2]
            run = look_at if files.keys() >= set(pair) else _compare
            look = run(picture, pair, setup.size, lowest, files, look, settings)
    assert look
    return look, [look.answers[key, setup.size, lowest] for key in setup.keys]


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
    from uavdemo.comparison.outputs import FORMATS, FrameDetections, Outputs
    from uavdemo.comparison.writers import Shot
    from uavdemo.data.saving import save_picture
    from uavdemo.ui.compare.answers import reread

    if not (shown := state.shown):
        raise InputError("the server has lost this result; open the picture again")
    note_view(state, event)
    image, folder = reread(shown.subject.picture, settings), scratch_folder() / "results"
    comparison = state.view.of(shown.comparison)
    frame = FrameDetections(Shot(shown.subject.source, image.shape[1], image.shape[0]), comparison)
    protocol = comparison.truth.protocol.name if comparison.truth else None
    with Outputs(folder, shown.answers, FORMATS, protocol) as outputs:
        outputs.record(frame)
        for stem, drawing in outputs.draw(image, frame):
            save_picture(drawing, stem)
    return file_url(zipped(folder))


@on_gpu(seconds_for_picture)
def _compare(
    picture: Path,
    keys: Sequence[str],
    size: int | None,
    lowest: float,
    files: dict[str, "Predictions"],
    known: Look | None,
    settings: Settings,
) -> Look:
    from uavdemo.ui.compare.answers import look_at

    return look_at(picture, keys, size, lowest, files, known, settings)
