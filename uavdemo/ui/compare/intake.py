"""Deciding what a visitor meant by the files and models that they gave."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.ui.compare import batch
from uavdemo.ui.compare.picture import show
from uavdemo.ui.compare.visit import Subject, Visit
from uavdemo.ui.handlers import on_gpu, plain_errors
from uavdemo.ui.models import get_detector, pick, store_checkpoint
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Handoff

LABEL_SUFFIXES = (".txt", ".xml", ".json")


@plain_errors()
def open_files(
    settings: Settings, visit: Visit, left: str, right: str, uploads: Sequence[str]
) -> tuple[Any, Any]:
    """The viewer's new value for one picture or its labels; for more, a new batch's name."""
    from uavdemo.data.formats.yolo import is_class_list, listed_classes
    from uavdemo.data.video import VIDEO_SUFFIXES

    files = [Path(upload) for upload in uploads]
    labels = [file for file in files if file.suffix.lower() in LABEL_SUFFIXES]
    media = [file for file in files if file not in labels]
    if len(media) > 1 or any(file.suffix.lower() in VIDEO_SUFFIXES for file in media):
        if labels:
            gr.Info("A batch leaves label files out. The Benchmark tab scores labelled pictures.")
        return gr.skip(), batch.begin(visit, media, skipped=[file.name for file in labels])
    classes = None
    if len(labels) == 2:
        classes = listed_classes(labels)
        labels = [file for file in labels if not is_class_list(file)]
    if len(labels) > 1:
        raise InputError(f"{', '.join(file.name for file in labels[:5])}: give one label file")
    if media:
        picture = media[0]
    elif visit.wanted:
        picture = visit.wanted.subject.picture
    else:
        raise InputError(f"{files[0].name}: not a picture. For labels, open their picture first")
    subject = Subject(picture, labels[0] if labels else None, classes)
    return show(settings, visit, left, right, subject), gr.skip()


@plain_errors()
def open_folder(visit: Visit, uploads: Sequence[str]) -> str:
    """A new batch's name."""
    return batch.begin_folder(visit, [Path(upload) for upload in uploads])


def open_handoff(
    settings: Settings, visit: Visit, left: str, right: str, handoff: Handoff
) -> tuple[Any, ...]:
    """New values for the viewer, both pickers and the slider."""
    from uavdemo.comparison.verdicts import Truth

    left, right = handoff.models or (left, right)
    visit.own_models += [left, right]
    truth = Truth.of(handoff.labels, handoff.picture, handoff.class_map) if handoff.labels else None
    viewer = show(settings, visit, left, right, Subject(handoff.picture, truth))
    confidence = gr.skip() if handoff.confidence is None else handoff.confidence
    return viewer, pick(left, visit.own_models), pick(right, visit.own_models), confidence


@plain_errors()
def add_model(
    settings: Settings, visit: Visit, left: str, model: str | list[str]
) -> tuple[Any, Any]:
    """Both pickers, with a path or uploaded files as the right-hand model."""
    if isinstance(model, str):
        key = model.strip(" \"'")  # file managers copy a path with quotes around it
    else:
        key = store_checkpoint([Path(upload) for upload in model])
    _check_loads(key, settings)
    visit.own_models.append(key)
    return pick(left, visit.own_models), pick(key, visit.own_models)


@on_gpu(15)
def _check_loads(key: str, settings: Settings) -> None:
    get_detector(key, settings)
