"""The handlers for one picture. Heavy imports wait for the first request."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.models.limits import check_confidence
from uavdemo.ui.compare.visit import Comparison, Request, Subject, Visit
from uavdemo.ui.handlers import on_gpu, plain_errors, seconds_for_picture
from uavdemo.ui.models import LOWEST_SCORE
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Handoff
from uavdemo.ui.storage import file_url, scratch_folder, zipped


@plain_errors()
def show(
    settings: Settings, visit: Visit, left: str, right: str, subject: Subject | None = None
) -> Any:
    """The viewer's new value: these models on `subject`, or on the latest picture."""
    from uavdemo.ui.compare.payload import viewer_payload

    before = visit.wanted
    if not subject:
        if not before or before.keys == (left, right):
            return gr.skip()
        subject = before.subject
    visit.wanted = request = Request(subject, (left, right))
    try:
        known = visit.shown if visit.shown and visit.shown.picture == subject.picture else None
        if not (known and known.keys == (left, right)):
            picture_size(subject.picture)  # a file that is no picture waits for no model
            known = _compare(subject.picture, (left, right), known, settings)
        shown = _labelled(known, subject)
    except (InputError, gr.Error):
        if visit.wanted is request:
            visit.wanted = before
        raise
    if visit.wanted is not request:  # a slow answer never replaces a later one
        return gr.skip()
    visit.shown, visit.box, visit.box_class = shown, None, None
    return viewer_payload(shown)


def choose_box(visit: Visit, event: gr.EventData) -> None:
    visit.box, visit.box_class = event.box and tuple(event.box), event.name


def for_explain_box(visit: Visit, confidence: float, event: gr.EventData) -> Handoff | None:
    choose_box(visit, event)
    visit.explained = None
    return for_explain_if_new(visit, confidence)


def for_explain_if_new(visit: Visit, confidence: float) -> Handoff | None:
    """Coming back to the Explain tab must not undo what the visitor did there."""
    if not (shown := visit.shown):
        return None
    handoff = Handoff(shown.picture, shown.keys, confidence, visit.box, visit.box_class)
    if handoff == visit.explained:
        return None
    visit.explained = handoff
    return handoff


@plain_errors()
def download(settings: Settings, visit: Visit, confidence: float, hidden: list[str]) -> str:
    """The address of a zip of what the viewer shows, in every format."""
    from uavdemo.comparison.outputs import FORMATS
    from uavdemo.ui.compare.comparison import write_results

    if not visit.shown:
        raise InputError("the visit has expired; open the picture again")
    folder = scratch_folder() / "results"
    write_results(visit.shown, confidence, hidden, FORMATS, folder, settings)
    return file_url(zipped(folder))


@plain_errors()
def compare_for_api(
    settings: Settings, picture: str | None, left: str, right: str, confidence: float | None
) -> dict[str, list[dict[str, Any]]]:
    if not picture:
        raise InputError("no picture was sent")
    confidence = check_confidence(confidence)
    picture_size(picture)
    return _boxes(Path(picture), (left, right), confidence, settings)


@on_gpu(seconds_for_picture)
def _compare(
    picture: Path, keys: tuple[str, str], known: Comparison | None, settings: Settings
) -> Comparison:
    from uavdemo.ui.compare.comparison import compare_picture, with_models

    if known:
        return with_models(known, keys, LOWEST_SCORE, settings)
    return compare_picture(picture, keys, LOWEST_SCORE, settings)


@on_gpu(seconds_for_picture)
def _boxes(
    picture: Path, keys: tuple[str, str], confidence: float, settings: Settings
) -> dict[str, list[dict[str, Any]]]:
    from uavdemo.comparison.writers import rows
    from uavdemo.data.pictures import read_image
    from uavdemo.ui.compare.comparison import ask

    answers = ask(read_image(picture, settings.limits.pixels), keys, confidence, settings)
    return {
        side: [
            {"box": row.box, "score": row.score, "class": row.name} for row in rows(answer.found)
        ]
        for side, answer in zip(("left", "right"), answers, strict=True)
    }


def _labelled(shown: Comparison, subject: Subject) -> Comparison:
    if not isinstance(subject.labels, Path):
        return replace(shown, truth=subject.labels, notes=())
    from uavdemo.comparison.verdicts import Truth
    from uavdemo.data.reader import read_labels

    left = shown.answers[0]
    dataset = read_labels(subject.labels, subject.picture, subject.classes or left.classes)
    notes = dataset.notes
    if dataset.format == "yolo" and not subject.classes:
        notes += (
            f"The labels' numbers are taken for {left.name}'s classes. "
            "If they are not, open the label file together with its classes.txt.",
        )
    return replace(shown, truth=Truth.of(dataset, subject.picture), notes=notes)
