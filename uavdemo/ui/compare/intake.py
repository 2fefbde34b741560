"""Deciding what a visitor meant by the files and models that they gave."""

import html
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.data.examples import STREET, Example
from uavdemo.errors import InputError
from uavdemo.ui.assets import as_value
from uavdemo.ui.compare import batch, opening
from uavdemo.ui.compare.labels import names_another_picture, sort_files
from uavdemo.ui.compare.picture import show
from uavdemo.ui.compare.state import CompareState, Setup, Subject, View
from uavdemo.ui.handlers import plain_errors
from uavdemo.ui.handoffs import CompareHandoff
from uavdemo.ui.models import get_detector, store_checkpoint
from uavdemo.ui.settings import Settings
from uavdemo.ui.uploads import check_labels

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions


@plain_errors()
def open_files(
    settings: Settings, state: CompareState, setup: Setup, uploads: Sequence[str]
) -> tuple[Any, Any]:
    """The viewer's new value for one picture or its labels; for more, a new batch's name."""
    from uavdemo.data.video import VIDEO_SUFFIXES

    media, labels, class_lists = sort_files([Path(upload) for upload in uploads])
    if len(media) > 1 or any(file.suffix.lower() in VIDEO_SUFFIXES for file in media):
        if labels:
            gr.Info("A batch leaves label files out. The Benchmark tab scores labelled pictures.")
        skipped = [file.name for file in [*labels, *class_lists]]
        return _without_example(state), batch.begin(state.batch, media, skipped=skipped)
    for kind, files in ("label file", labels), ("list of classes", class_lists):
        if len(files) > 1:
            raise InputError(f"{', '.join(file.name for file in files[:5])}: give one {kind}")
    if class_lists:
        check_labels(class_lists[0], settings)
        state.class_list = class_lists[0]
        if not labels:
            gr.Info(html.escape(f"{class_lists[0].name} now names the numbers in YOLO labels."))
    return show(settings, state, setup, _subject(state.subject, media, labels)), gr.skip()


def _subject(before: Subject | None, media: list[Path], labels: list[Path]) -> Subject | None:
    if media:
        subject = _subject_of(media[0])
        waiting = before.labels if before and before.doubted else None
        if not labels and isinstance(waiting, Path) and waiting.stem == media[0].stem:
            labels = [waiting]
    elif before:
        subject = before
    elif labels:
        raise InputError(f"{labels[0].name}: not a picture. For labels, open their picture first")
    else:
        return None
    if not labels:
        return subject
    return Subject(subject.source, labels[0], names_another_picture(labels[0], subject.picture))


def _subject_of(picture: Path, labels: Path | None = None) -> Subject:
    from uavdemo.data.sources import Source

    return Subject(Source(picture, picture.stem), labels)


@plain_errors()
def open_folder(state: CompareState, uploads: Sequence[str]) -> tuple[Any, str]:
    """The viewer's value, and a new batch's name."""
    name = batch.begin_folder(state.batch, [Path(upload) for upload in uploads])
    return _without_example(state), name


def _without_example(state: CompareState) -> Any:
    """Under a batch's report, the opening example would pass for one of its pictures."""
    if not state.subject or state.subject.picture != STREET.picture:
        return gr.skip()
    state.requests.cancel()
    state.tiles.cancel()
    state.subject = state.shown = None
    return ""


def open_example(settings: Settings, state: CompareState, setup: Setup, example: Example) -> Any:
    return show(settings, state, setup, _subject_of(example.picture, example.labels))


def open_first_example(settings: Settings, state: CompareState) -> Iterator[Any]:
    """Unless the visitor has begun something in the meantime."""

    def wanted() -> bool:
        return not state.subject and not state.batch.sources and state.setup == Setup()

    announced = opening.is_coming() and wanted()
    yield as_value({"starting": True}) if announced else gr.skip()
    if opening.wait() and wanted():
        example = open_example(settings, state, state.setup, STREET)
        if state.visited_explain:  # where the visitor may have opened a picture of their own
            state.explained = state.scene, None
        yield example
    elif announced and not state.subject:
        yield as_value({"starting": False})  # it may arrive after an upload's result


def open_from_gallery(settings: Settings, state: CompareState, setup: Setup, index: str) -> Any:
    if int(index) not in range(len(state.batch.sources)):
        return gr.skip()
    return show(settings, state, setup, Subject(state.batch.sources[int(index)]))


def open_row(settings: Settings, state: CompareState, row: CompareHandoff) -> Any:
    """Show a row of the Benchmark list under everything that its counts depend on."""
    from uavdemo.metrics.class_names import name_key

    keys = tuple(_key_for(state, model) for model in row.models)
    state.own_models += keys
    state.protocol = row.protocol
    state.rule_classes = [name.strip() for rule in row.rules for name in re.split("[=+]", rule)]
    slider = round(min(max(sum(row.thresholds) / 2, LOWEST_SCORE), 0.95), 2)
    subject = replace(_subject_of(row.picture), labels=row.labels, listed=row)
    view = View(slider, row.thresholds, only_class=row.class_name and name_key(row.class_name))
    return show(settings, state, Setup(keys, row.size, "\n".join(row.rules)), subject, view)


def _key_for(state: CompareState, model: "str | Predictions") -> str:
    if isinstance(model, str):
        return model
    key = _file_key(model.name)
    state.prediction_files[key] = model
    return key


@plain_errors()
def add_model(settings: Settings, state: CompareState, model: str | list[str]) -> str:
    """The key of a path, or of uploaded files."""
    if isinstance(model, str):
        key = model.strip(" \"'")  # file managers copy a path with quotes around it
    else:
        key = store_checkpoint([Path(upload) for upload in model])
    get_detector(key, settings)
    state.own_models.append(key)
    return key


def add_predictions(settings: Settings, state: CompareState, upload: str) -> str:
    """The key of a prediction file. It is read when there is a picture to read it for."""
    key = _file_key(Path(upload).name)
    state.prediction_files[key] = Path(upload)
    state.own_models.append(key)
    return key


def _file_key(name: str) -> str:
    return f"predictions:{secrets.token_hex(4)}/{name.replace('/', ' ')}"
