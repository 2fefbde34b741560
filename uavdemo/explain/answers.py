"""A question about a picture in, a heatmap and a plain statement out."""

from dataclasses import dataclass

import numpy as np
import supervision as sv

from uavdemo.errors import InputError
from uavdemo.explain.diagnosis import Diagnosis, Outcome, diagnose
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.heat import Heat
from uavdemo.explain.options import Question
from uavdemo.inference.base import Detector
from uavdemo.metrics.class_names import listing, name_key
from uavdemo.models.limits import LOWEST_CONFIDENCE

NEAR = 8  # pixels; a peak further than this from its object is pointed out


@dataclass(frozen=True)
class Answer:
    heat: Heat
    statement: str
    found: sv.Detections  # of the class in question
    diagnosis: Diagnosis | None = None  # for a question about one object


def answer(explainer: Explainer, question: Question) -> Answer:
    explainer.check_layer(question.layer)
    class_id, found = _class_id(explainer.detector, question.class_name), explainer.found
    if class_id is not None:
        found = found.select(np.asarray(found.class_id) == class_id)
    if not question.is_about_one_object:
        heat = explainer.heat_of_all(found, question.method, question.layer)
        return Answer(heat, _about_all(explainer, question, len(found), heat), found)

    diagnosis = diagnose(explainer, _place(question, explainer.size), class_id)
    if diagnosis.outcome != Outcome.FOUND and diagnosis.score < LOWEST_CONFIDENCE:
        statement = f"{diagnosis.reason} So low a score is noise, and gets no heatmap."
        return Answer(Heat(explainer.size), statement, found, diagnosis)
    (heat,) = explainer.heats([diagnosis.candidate], [question.method], question.layer)
    statement = diagnosis.reason
    if not heat.grids:
        statement += f" {_no_heat(question, 'it')}"
    elif (distance := heat.distance_to(diagnosis.candidate.box)) > NEAR:
        statement += f" The map's peak is {distance:,.0f} px away from it."
    return Answer(heat, statement, found, diagnosis)


def _about_all(explainer: Explainer, question: Question, count: int, heat: Heat) -> str:
    kind = f" of {question.class_name}" if question.class_name else ""
    counted = f"{count or 'No'} detection{'s' * (count != 1)}{kind} at {explainer.conf:g} or more"
    if not count:
        return f"{counted}, so there is no heatmap."
    return f"{counted}." if heat.grids else f"{counted}. {_no_heat(question, 'them')}"


def _no_heat(question: Question, whom: str) -> str:
    return f"By {question.method}, nothing in {question.layer} speaks for {whom}: no heatmap."


def _class_id(detector: Detector, name: str | None) -> int | None:
    if name is None:
        return None
    keys = list(map(name_key, detector.classes))
    if name_key(name) not in keys:
        raise InputError(f"{detector.name} has no class {name}; it has {listing(detector.classes)}")
    return keys.index(name_key(name))


def _place(question: Question, size: tuple[int, int]) -> np.ndarray:
    """The question's box, cut to the picture, or its point."""
    is_box = question.box is not None
    given = question.box if is_box else question.point
    kind, form = ("box", "x1, y1, x2, y2") if is_box else ("point", "x, y")
    try:
        place = np.asarray(given, np.float64).reshape(4 if is_box else 2)
    except (TypeError, ValueError):
        raise InputError(f"{kind} {given}: must be {form}") from None
    cut = place.clip(0, size * (len(place) // 2))
    if not ((cut[2:] > cut[:2]) if is_box else (cut == place) & (place < size)).all():
        raise InputError(
            f"{kind} {', '.join(f'{value:g}' for value in place)}: as {form}, it covers none of "
            f"the {size[0]}×{size[1]} picture"
        )
    return cut
