"""What the tab's controls do. Heavy imports wait for the first request."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.explain.options import COLOUR_MAPS, Question, choose
from uavdemo.ui.assets import as_value
from uavdemo.ui.explain.visit import Choice, Request, Visit
from uavdemo.ui.handlers import plain_errors
from uavdemo.ui.models import get_detector, pick
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Handoff
from uavdemo.ui.storage import file_url, scratch_folder, zipped

ALL_CLASSES = ("All classes", "")


@plain_errors()
def open_picture(visit: Visit, picture: str | Path) -> None:
    picture_size(picture)  # a file that is no picture waits for no model
    visit.picture, visit.choice = Path(picture), None


def open_handoff(visit: Visit, handoff: Handoff) -> tuple[Any, ...]:
    """New values for both pickers and the slider."""
    visit.picture = handoff.picture
    visit.choice = handoff.box and Choice(handoff.box, class_name=handoff.box_class)
    models = handoff.models or ()
    pickers = [pick(key, models) for key in models] or [gr.skip(), gr.skip()]
    return *pickers, gr.skip() if handoff.confidence is None else handoff.confidence


def choose_object(visit: Visit, event: gr.EventData) -> None:
    box, point = (place and tuple(place) for place in (event.box, event.point))
    visit.choice = Choice(box, point, event.name) if box or point else None


@plain_errors()
def offer_classes(settings: Settings, left: str, right: str, chosen: str) -> Any:
    names = dict.fromkeys(
        name for key in (left, right) for name in get_detector(key, settings).classes
    )
    choices = [ALL_CLASSES, *((name, name) for name in names)]
    return gr.update(choices=choices, value=chosen if chosen in names else "")


def refresh(settings: Settings, visit: Visit, *controls: Any) -> Iterator[Any]:
    """The viewer's new value, again as each part is ready. A later refresh takes over."""
    visit.turn = turn = object()
    yield gr.skip()  # a generator that yields nothing would clear the viewer
    if not visit.picture:
        return
    request = _request(visit, *controls)
    wanted: dict[str, Any] = {"picture": request.picture, "whole": request}
    if visit.choice:
        wanted["object"] = request.about(visit.choice)
    kept = {name: part for name, part in visit.parts.items() if part[0] == wanted.get(name)}
    shown = {name: value for name, (_, value) in kept.items()}
    try:
        with plain_errors():
            for fresh in _make(settings, visit, wanted, wanted.keys() - kept.keys()):
                if visit.turn is not turn:
                    return
                shown |= fresh
                done = (name for name, value in fresh.items() if value.get("complete", True))
                kept |= {name: (wanted[name], fresh[name]) for name in done}
                visit.parts = kept
                yield as_value(shown | {"busy": len(kept) < len(wanted)})
    except gr.Error:
        if visit.turn is turn and "picture" in visit.parts:
            visit.picture = visit.parts["picture"][0]  # the one that the visitor still sees
        raise


@plain_errors()
def download(
    settings: Settings, visit: Visit, controls: tuple, colour_map: str, opacity: float
) -> str:
    """The address of a zip with the figures and raw arrays of what the viewer shows."""
    from uavdemo.explain.explanation import save
    from uavdemo.render.heat import Look
    from uavdemo.ui.explain.panels import Panels, answers_among

    request = _request(visit, *controls)
    look = Look(choose(colour_map, COLOUR_MAPS, "colour map"), min(max(float(opacity), 0), 1))
    panels, folder = Panels(settings, visit, request), scratch_folder() / "heatmaps"
    for each in [request, *([request.about(visit.choice)] if visit.choice else [])]:
        if explanations := answers_among(panels.explain(each)):
            save(explanations, folder, request.picture.stem, look)
    if not folder.exists():
        raise InputError("neither model has a heatmap to save")
    return file_url(zipped(folder))


def _request(
    visit: Visit, left: str, right: str, conf: float, class_name: str, method: str, layer: str
) -> Request:
    if not visit.picture:
        raise InputError("the visit has expired; open the picture again")
    question = Question(class_name=class_name or None, method=method, layer=layer)
    return Request(visit.picture, (left, right), conf, question)


def _make(
    settings: Settings, visit: Visit, wanted: dict[str, Any], missing: set[str]
) -> Iterator[dict[str, dict[str, Any]]]:
    """The object comes before the whole picture, which may have many tiles; its evidence last."""
    from uavdemo.ui.explain.panels import Panels

    if not missing:
        yield {}
        return
    panels = Panels(settings, visit, wanted["whole"])
    if "picture" in missing:
        yield {"picture": panels.picture()}
    if "object" in missing:
        sides = panels.explain(wanted["object"])
        yield {"object": panels.one_object(sides, evidence=False)}
    if "whole" in missing:
        yield {"whole": panels.whole()}
    if "object" in missing:
        yield {"object": panels.one_object(sides, evidence=True)}
