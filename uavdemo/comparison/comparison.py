"""Any number of models on one picture: the one answer that every tab, file and command reads."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import supervision as sv

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.comparison.grouping import Group, Side, group
from uavdemo.comparison.objects import Agreement, Detection, Label, Match, Object, Opinion
from uavdemo.errors import InputError
from uavdemo.metrics.class_names import ClassMap, name_key
from uavdemo.metrics.ground_truth import FALSE_ALARM, IGNORED, GroundTruth

T = TypeVar("T")

_MATCHES = {FALSE_ALARM: Match.FALSE_ALARM, IGNORED: Match.IGNORED}


class Tally(NamedTuple):
    hits: int
    false_alarms: int
    misses: int


class _computed_once(cached_property[T]):
    """Python 3.11 has one lock for all instances, with which a mosaic holds up every picture."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()


class InputSize(NamedTuple):
    side: int
    """The long side at which a model saw the picture, or each tile of it."""
    tiled: bool = False

    def __str__(self) -> str:
        return f"tiles of {self.side} px" if self.tiled else f"{self.side} px"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    detections: Mapping[str, sv.Detections]
    """Each model's own boxes by its name, down to `lowest` at least."""
    thresholds: Mapping[str, float]
    truth: GroundTruth | None = None
    class_map: ClassMap = field(default_factory=ClassMap)
    """The class rules; with labels, those that `truth` was made with."""
    size: int | None = None
    """The input size of all models. None if each ran at its own, in tiles where that helps."""
    lowest: float = LOWEST_SCORE
    """Boxes under this score are left out."""
    hidden: frozenset[str] = frozenset()
    """The `name_key` of classes that are not shown. Objects are made with them all the same."""
    input_sizes: Mapping[str, InputSize | None] = field(default_factory=dict)
    """How each model did see the picture, where that is known."""
    budget_warning: str | None = None
    """If the models were not trained alike."""

    @property
    def models(self) -> list[str]:
        return list(self.detections)

    def size_of(self, model: str) -> str:
        return str(self.input_sizes.get(model) or "size unknown")

    @property
    def size_warning(self) -> str | None:
        if len(set(self.input_sizes.values()) - {None}) < 2:
            return None
        sizes = "; ".join(f"{model}: {self.size_of(model)}" for model in self.models)
        return f"Unequal input sizes, so a difference may not be the models' ({sizes})."

    def at(self, threshold: float | Sequence[float]) -> "Comparison":
        """The same objects at another threshold, or at one for each model."""
        each = np.broadcast_to(threshold, len(self.models)).tolist()
        if min(each) < self.lowest:
            raise InputError(f"confidence {min(each):g}: this comparison ends at {self.lowest:g}")
        return replace(self, thresholds=dict(zip(self.models, each, strict=True)))

    def without(self, classes: Collection[str]) -> "Comparison":
        """The same objects, with these classes hidden."""
        return replace(self, hidden=frozenset(map(name_key, classes)))

    @_computed_once
    def objects(self) -> list[Object]:
        """Every object that has a label or a box, also if that is under the threshold."""
        kept = [np.flatnonzero(_scores(found) >= self.lowest) for found in self.detections.values()]
        boxes, sides = [], []
        for found, indices in zip(self.detections.values(), kept, strict=True):
            detections, side = self._side(found, indices)
            boxes.append(detections)
            sides.append(side)
        labels = self.truth.objects if self.truth else sv.Detections.empty()
        keys = _keys(_class_names(labels))
        sides.append(Side(labels.xyxy, keys, np.ones(len(labels)), np.arange(len(labels))))
        return [self._object(at, each, boxes, labels) for at, each in enumerate(group(sides))]

    @_computed_once
    def shown(self) -> list[Object]:
        """The objects that some model finds, as a class that is not hidden."""
        return [
            each
            for each in self.objects
            if any(self._visible(box) for model in each.opinions.values() for box in model.shown)
        ]

    @property
    def differences(self) -> list[Object]:
        """The shown objects on which the models differ, surest first."""
        differing = (each for each in self.shown if each.agreement != Agreement.ALL)
        return sorted(differing, key=lambda each: -each.score)

    def found(self, model: str) -> sv.Detections:
        """The model's boxes that pass its threshold and are not hidden, with its own classes."""
        found = self.detections[model]
        shown = _scores(found) >= self.thresholds[model]
        if self.hidden:
            shown &= ~np.isin(_keys(self._renamed(found)), list(self.hidden))
        return found.select(shown)

    def boxes(self, model: str) -> list[tuple[Object, Detection]]:
        """The same boxes as `found`, each with its object."""
        return [
            (each, box)
            for each in self.shown
            for box in each.opinions[model].shown
            if self._visible(box)
        ]

    def missed(self, model: str) -> list[Object]:
        return [
            each
            for each in self.objects
            if each.label and self._visible(each.label) and not each.opinions[model].hit
        ]

    def tally(self, model: str) -> Tally:
        """As scoring counts them, at IoU 0.5, over the classes that are not hidden."""
        if not self.truth:
            raise InputError("hits and misses need labels")
        counts = Counter(box.match for _, box in self.boxes(model))
        return Tally(counts[Match.HIT], counts[Match.FALSE_ALARM], len(self.missed(model)))

    def object_of(self, model: str, index: int) -> Object | None:
        """The object that a row of the model's `detections` belongs to."""
        for each in self.objects:
            if any(box.index == index for box in each.opinions[model].detections):
                return each
        return None

    def __repr__(self) -> str:
        counts = Counter(each.difference for each in self.shown).most_common()
        summary = ", ".join(f"{difference} {count}" for difference, count in counts)
        return f"<Comparison of {', '.join(self.models)}: {summary or 'no objects'}>"

    def _visible(self, box: Detection | Label) -> bool:
        return name_key(box.class_name) not in self.hidden

    def _renamed(self, found: sv.Detections) -> list[str]:
        names = _class_names(found)
        renamed = {name: self.class_map.rename(name) for name in set(names)}
        return [renamed[name] for name in names]

    def _side(self, found: sv.Detections, indices: np.ndarray) -> tuple[list[Detection], Side]:
        found = found.select(indices)
        names, scores = self._renamed(found), _scores(found)
        labels = self.truth.match(found) if self.truth else np.full(len(found), IGNORED)
        matches = [_MATCHES.get(at, Match.HIT) if self.truth else None for at in labels.tolist()]
        boxes = map(tuple, found.xyxy.tolist())
        detections = list(map(Detection, boxes, names, scores.tolist(), indices.tolist(), matches))
        return detections, Side(found.xyxy, _keys(names), scores, labels)

    def _object(
        self, id: int, members: Group, boxes: list[list[Detection]], labels: sv.Detections
    ) -> Object:
        opinions = {
            model: Opinion(
                tuple(boxes[side][at] for at in members.get(side, ())), self.thresholds[model]
            )
            for side, model in enumerate(self.detections)
        }
        for at in members.get(len(boxes), ()):
            label = Label(tuple(labels.xyxy[at].tolist()), str(labels.data["class_name"][at]))
            return Object(id, label.box, label, opinions)
        bests = [opinion.best for opinion in opinions.values() if opinion.best]
        return Object(id, max(bests, key=lambda each: each.score).box, None, opinions)


def _scores(found: sv.Detections) -> np.ndarray:
    """In float64, so that a threshold decides alike here and in the browser."""
    return np.asarray(found.confidence if len(found) else [], float)


def _class_names(found: sv.Detections) -> list[str]:
    return np.asarray(found.data.get("class_name", [])).tolist()


def _keys(names: Sequence[str]) -> np.ndarray:
    keys = {name: name_key(name) for name in set(names)}
    return np.array([keys[name] for name in names], dtype=str)
