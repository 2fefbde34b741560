"""One object in a picture, and what each model says about it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from uavdemo.metrics.class_names import name_key

XYXY = tuple[float, float, float, float]


class Match(StrEnum):
    """What scoring makes of a box."""

    HIT = "hit"
    FALSE_ALARM = "false alarm"
    IGNORED = "ignored"


class Agreement(StrEnum):
    ALL = "all"  # every model finds the object, and gives it one class
    SOME = "some"  # not all find it, but those that do agree
    DISPUTED = "disputed"  # those that find it give it different classes
    NONE = "none"


@dataclass(frozen=True)
class Label:
    box: XYXY
    class_name: str


@dataclass(frozen=True)
class Detection:
    box: XYXY
    class_name: str
    """After the class rules."""
    score: float
    index: int
    """Its place in the model's `sv.Detections`, which hold the model's own class."""
    match: Match | None = None
    """None without labels."""


@dataclass(frozen=True)
class Opinion:
    """All the boxes of one model on one object, surest first, however low their scores."""

    detections: tuple[Detection, ...]
    threshold: float

    @property
    def best(self) -> Detection | None:
        """The surest box, which may be under the threshold."""
        return self.detections[0] if self.detections else None

    @cached_property
    def shown(self) -> tuple[Detection, ...]:
        return tuple(each for each in self.detections if each.score >= self.threshold)

    @property
    def found(self) -> bool:
        return bool(self.shown)

    @property
    def hit(self) -> bool:
        return any(each.match == Match.HIT for each in self.shown)

    @property
    def second_boxes(self) -> tuple[Detection, ...]:
        """Further boxes of the best one's class."""
        return tuple(each for each in self.detections[1:] if self._has_best_class(each))

    @property
    def second_guesses(self) -> tuple[Detection, ...]:
        """Boxes of other classes."""
        return tuple(each for each in self.detections[1:] if not self._has_best_class(each))

    def _has_best_class(self, detection: Detection) -> bool:
        return name_key(detection.class_name) == name_key(self.detections[0].class_name)


@dataclass(frozen=True)
class Object:
    id: int
    """Its place in the comparison's `objects`, at any threshold."""
    box: XYXY
    """The label's, or else the surest model's."""
    label: Label | None
    opinions: dict[str, Opinion]
    """For every model, by its name in the comparison."""

    @property
    def found_by(self) -> list[str]:
        return [model for model, opinion in self.opinions.items() if opinion.found]

    @property
    def claims(self) -> list[Detection]:
        """The best box of each model that finds the object."""
        return [self.opinions[model].detections[0] for model in self.found_by]

    @property
    def score(self) -> float:
        return max((each.score for each in self.claims), default=0)

    @cached_property
    def agreement(self) -> Agreement:
        classes = [name_key(each.class_name) for each in self.claims]
        if len(set(classes)) != 1:
            return Agreement.DISPUTED if classes else Agreement.NONE
        return Agreement.ALL if len(classes) == len(self.opinions) else Agreement.SOME

    @property
    def difference(self) -> str:
        """The agreement in the words of legends and tables."""
        both = len(self.opinions) == 2
        return {
            Agreement.ALL: "both" if both else "all",
            Agreement.SOME: f"only {' and '.join(self.found_by)}",
            Agreement.DISPUTED: "class disputed",
            Agreement.NONE: "neither" if both else "none",
        }[self.agreement]
