"""Which object of the comparison a question means."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.objects import Detection, Label, Match, Object, Opinion
from uavdemo.errors import InputError
from uavdemo.explain.geometry import SAME_OBJECT, area, holding, overlaps
from uavdemo.explain.options import Box, Point, Question
from uavdemo.explain.passes import Passes
from uavdemo.metrics.class_names import name_key

NOT_COMPARED = -1  # the id of an object on which the comparison has no box and no label
# At a point the smallest object is meant, since a person stands in the box of the van behind.
ALIKE = 3  # areas within this factor of the smallest tie with it; a label or the surest wins
SPOT = 16  # the side in pixels that is looked at around a point where there is no box at all


@dataclass(frozen=True)
class Subject:
    object: Object
    asked: Box | None = None  # the question's own box
    point: Point | None = None
    asked_class: str | None = None
    choices: tuple[Object, ...] = ()  # all the objects at the point, the likeliest first

    @property
    def expected(self) -> str | None:
        """The right class, if a label or the question gives one."""
        return self.object.label.class_name if self.object.label else self.asked_class

    def is_expected(self, class_name: str) -> bool:
        return self.expected is None or name_key(class_name) == name_key(self.expected)

    def counting(self, model: str) -> list[Detection]:
        """The model's boxes that find the object at a threshold that is low enough."""
        return [
            each
            for each in self.object.opinions[model].detections
            if (each.match == Match.HIT if self.object.label else self.is_expected(each.class_name))
        ]

    def is_found_by(self, model: str) -> bool:
        return any(each in self.object.opinions[model].shown for each in self.counting(model))

    def within(self, other: Comparison) -> Object | None:
        """The same object in another comparison of the same picture."""
        if label := self.object.label:
            return next((each for each in other.objects if each.label == label), None)
        return object_in(other, self.object.box, self.asked_class)


def subject_of(
    question: Question, comparison: Comparison, size: tuple[int, int], passes: Iterable[Passes]
) -> Subject:
    """`passes` are run only for a point at which the comparison has nothing."""
    if question.box is not None:
        x1, y1, x2, y2 = _checked(question.box, "box", size)
        box = x1, y1, x2, y2
        chosen = object_in(comparison, box, question.class_name) or _unboxed(comparison, box)
        return Subject(chosen, asked=box, asked_class=question.class_name)
    point, choices = None, []
    if question.point is not None:
        x, y = _checked(question.point, "point", size)
        point, choices = (x, y), objects_at(comparison, (x, y), question.class_name)
    if question.object_id is not None:
        if not 0 <= question.object_id < len(comparison.objects):
            raise InputError(f"the comparison has no object {question.object_id}")
        chosen = comparison.objects[question.object_id]
    elif choices:
        chosen = choices[0]
    else:
        chosen = _unboxed(comparison, _surest_candidate(np.array(point), passes))
    return Subject(chosen, None, point, question.class_name, tuple(choices))


def object_in(comparison: Comparison, box: Box, class_name: str | None = None) -> Object | None:
    """The object whose label or box fits this box best. Those of the class come first."""
    owners, marks = _marks(comparison)
    fits = overlaps(box, [mark.box for mark in marks])
    of_class = [name_key(mark.class_name) == name_key(class_name or "") for mark in marks]
    rank = np.where(fits >= SAME_OBJECT, fits + of_class, 0)
    return owners[rank.argmax()] if rank.any() else None


def objects_at(comparison: Comparison, point: Point, class_name: str | None = None) -> list[Object]:
    """Those whose label or box holds the point, the likeliest to be meant first."""
    owners, marks = _marks(comparison)
    there = np.flatnonzero(holding([mark.box for mark in marks], point))
    objects = {owners[at].id: owners[at] for at in there}.values()
    key = name_key(class_name or "")
    of_class = {owners[at].id for at in there if name_key(marks[at].class_name) == key}
    # Where there are labels, a faint box without one is no object.
    real = [each for each in objects if each.label or each.found_by or not comparison.truth]
    smallest = min((area(each.box) for each in real), default=0)

    def rank(each: Object) -> tuple:
        larger = max(area(each.box), ALIKE * smallest)
        score = max(opinion.best.score if opinion.best else 0 for opinion in each.opinions.values())
        return each.id not in of_class, each not in real, larger, not each.label, -score

    return sorted(objects, key=rank)


def _marks(comparison: Comparison) -> tuple[list[Object], list[Label | Detection]]:
    """Every label and box, and the object of each."""
    owners: list[Object] = []
    marks: list[Label | Detection] = []
    for each in comparison.objects:
        marks += [each.label] if each.label else []
        marks += [box for opinion in each.opinions.values() for box in opinion.detections]
        owners += [each] * (len(marks) - len(owners))
    return owners, marks


def _unboxed(comparison: Comparison, box: Box) -> Object:
    opinions = {model: Opinion((), threshold) for model, threshold in comparison.thresholds.items()}
    return Object(NOT_COMPARED, box, None, opinions)


def _surest_candidate(point: np.ndarray, passes: Iterable[Passes]) -> Box:
    scored = [(0.0, [*(point - SPOT / 2), *(point + SPOT / 2)])]
    for each in passes:
        for _, found in each.candidates_at(point):
            there = found.select(holding(found.xyxy, point))
            if len(there):
                scored += zip(np.asarray(there.confidence), there.xyxy.tolist(), strict=True)
    x1, y1, x2, y2 = map(float, max(scored)[1])
    return x1, y1, x2, y2


def _checked(given: Box | Point, kind: str, size: tuple[int, int]) -> list[float]:
    """A box, cut to the picture, or a point."""
    is_box = kind == "box"
    form = "x1, y1, x2, y2" if is_box else "x, y"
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
    return cut.tolist()
