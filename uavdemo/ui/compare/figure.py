"""The paper figure in the app: its controls, and the job that draws it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from uavdemo.data.pictures import read_image
from uavdemo.errors import InputError
from uavdemo.turns import turn
from uavdemo.ui.assets import render
from uavdemo.ui.compare.picture import answers_in, look_for, question_for
from uavdemo.ui.compare.state import CompareState
from uavdemo.ui.handlers import FOLLOWING, SIGNAL, plain_errors
from uavdemo.ui.models import model_choices
from uavdemo.ui.requests import Job, Progress, Steps
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Shell
from uavdemo.ui.storage import scratch_folder
from uavdemo.ui.uploads import room_for


class FigurePanel:
    def __init__(self) -> None:
        with gr.Accordion("Figure for a paper", open=False, elem_id="figure") as self._accordion:
            with gr.Row():
                self._pictures = gr.CheckboxGroup(
                    [], label="Pictures, down", info="Open one, and press Add to figure."
                )
                self._models = gr.Dropdown([], label="Models, across", multiselect=True)
                self._names = gr.Textbox(
                    label="Your names for them", placeholder="Baseline, Ours", max_length=1000
                )
            self._draw = gr.Button("Draw the figure", size="md")
            self._result = gr.HTML(js_on_load=None, apply_default_css=False)

    def connect(self, shell: Shell, state: gr.State, viewer: gr.HTML) -> None:
        lists = [self._pictures, self._models]
        added = viewer.figure(_add, [state, *lists], [*lists, self._accordion], **SIGNAL)
        scroll = "() => document.querySelector('#figure').scrollIntoView({block: 'nearest'})"
        added.success(None, js=scroll, api_visibility="private")
        self._accordion.expand(_lists, [state, *lists], lists, **SIGNAL)
        self._draw.click(
            partial(_draw, shell.settings), [state, *lists, self._names], self._result, **FOLLOWING
        )
        shell.on_return(_follow, state, self._result, **FOLLOWING)


def _add(state: CompareState, chosen: list[int], keys: list[str]) -> tuple[Any, ...]:
    subjects = state.figure.subjects
    if state.shown:
        subject, pictures = state.shown.subject, [each.picture for each in subjects]
        at = pictures.index(subject.picture) if subject.picture in pictures else len(subjects)
        subjects[at : at + 1] = [subject]
        chosen = sorted({*chosen, at})
    return *_lists(state, chosen, keys), gr.Accordion(open=True)


def _lists(state: CompareState, chosen: list[int], keys: list[str]) -> tuple[Any, Any]:
    pictures = [(each.source.file_name, at) for at, each in enumerate(state.figure.subjects)]
    return (
        gr.update(choices=pictures, value=chosen or [at for _, at in pictures]),
        gr.update(
            choices=model_choices(state.own_models),
            value=keys or list(dict.fromkeys(state.setup.keys)),
        ),
    )


def _draw(
    settings: Settings, state: CompareState, chosen: list[int], keys: list[str], names: str
) -> Iterator[Any]:
    subjects = [state.figure.subjects[at] for at in sorted(chosen)]
    subjects = subjects or ([state.shown.subject] if state.shown else [])
    setup = replace(state.setup, keys=tuple(keys or state.setup.keys))
    titles = [name.strip() for name in (names or "").split(",") if name.strip()]
    # A Benchmark row's thresholds belong to its two models, on its picture.
    as_shown = setup == state.setup and subjects == [state.subject]
    view = state.view if as_shown else replace(state.view, own_thresholds=None)

    def work() -> Steps[str]:
        from uavdemo.comparison.figure import Row, check_picture_count, save_figure
        from uavdemo.ui.compare.scene import assemble

        check_picture_count(len(subjects))
        rows, notes = [], []
        for done, subject in enumerate(subjects):
            name = subject.source.file_name
            yield Progress(name, done, len(subjects) + 1)
            with room_for(subject.picture, settings):
                look = look_for(question_for(settings, state, subject, setup))
                answers = answers_in(look, subject, setup)
                for at, title in enumerate(titles):
                    answers[at] = replace(answers[at], name=title)
                with turn():
                    shown = assemble(settings, state, subject, setup, answers)
                    comparison = view.of(shown.comparison)
                    rows.append(Row.of(name, read_image(subject.picture), comparison))
            notes += shown.notes
        yield Progress("Drawing", len(subjects), len(subjects) + 1)
        with turn():
            files = save_figure(rows, scratch_folder())
        return render("figure.html", files=files, notes=dict.fromkeys(notes))

    with plain_errors():
        if not subjects:
            raise InputError("open a picture first")
        if titles and len(titles) != len(setup.keys):
            raise InputError(f"{len(titles)} names for {len(setup.keys)} models")
        state.figure.job = Job(state.figure.requests.begin(), work)
    yield from _follow(state)


def _follow(state: CompareState) -> Iterator[Any]:
    job = state.figure.job
    for progress in job.follow() if job else ():
        yield progress.html()
    if job and job.request.is_current:
        yield job.result or render("figure.html", notes=[job.error])
    else:
        yield gr.skip()
