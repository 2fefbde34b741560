"""What can be asked. Free of torch, so that the page and `--help` can list it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from uavdemo.errors import InputError


@dataclass(frozen=True)
class Method:
    shows: str
    singles_out: bool  # whether its map of one object is about that object alone
    formula: str | None = None  # pytorch-grad-cam's class, for a method that reads gradients


OCCLUSION, DEFAULT_CAM = "Occlusion", "LayerCAM"
METHODS = {
    OCCLUSION: Method(
        "The parts that the detector cannot do without, found by hiding them in hundreds of "
        "copies. Only the box and a margin around it are tried.",
        True,
    ),
    "LayerCAM": Method("Features that raise the score, place by place.", True, "LayerCAM"),
    "HiResCAM": Method("What raises the score, less what lowers it.", True, "HiResCAM"),
    "Grad-CAM": Method(
        "Wherever the channels that matter are active, look-alikes too.", False, "GradCAM"
    ),
    "Grad-CAM++": Method(
        "As Grad-CAM, from positive gradients alone, and broader.", False, "GradCAMPlusPlus"
    ),
    "EigenCAM": Method("The layer's strongest pattern, whatever the class or the object.", False),
}


class Stage(StrEnum):
    HEAD_INPUT = "head input"
    NECK = "neck"
    BACKBONE = "backbone"


@dataclass(frozen=True)
class Layer:
    """Of one of our networks. Without a level it stands for every scale at which that detects."""

    stage: Stage
    level: int | None = None

    @property
    def name(self) -> str:
        return f"{self.stage} P{self.level}" if self.level else str(self.stage)


LAYERS = {
    layer.name: layer
    for layer in (
        *map(Layer, Stage),
        *(Layer(stage, level) for stage in (Stage.NECK, Stage.BACKBONE) for level in (2, 3, 4, 5)),
    )
}
LAYERS_KEY = (
    "The backbone reads the picture, the neck mixes its scales, and the head makes the boxes. "
    "P2, P3, P4 and P5 are scales, with a cell for every 4, 8, 16 and 32 input pixels."
)
COLOUR_MAPS = ("inferno", "turbo", "viridis", "jet")
DEFAULT_COLOUR_MAP, DEFAULT_OPACITY = "inferno", 0.5

Box = tuple[float, float, float, float]  # xyxy, in the picture's pixels
Point = tuple[float, float]


@dataclass(frozen=True)
class Question:
    """What to explain: one object, by its box, a point on it or its id, or else every detection."""

    box: Box | None = None
    point: Point | None = None
    object_id: int | None = None  # in the comparison; a point beside it is only marked
    class_name: str | None = None  # the one class to show, or the class that the object should have
    method: str | None = None
    layer: str | None = None  # each model's first, if None

    def __post_init__(self) -> None:
        if self.box is not None and self.point is not None:
            raise InputError("give a box or a point, not both")
        if self.method is not None:
            object.__setattr__(self, "method", choose(self.method, METHODS, "method"))
        if self.method == OCCLUSION and not self.is_about_one_object:
            raise InputError(f"{OCCLUSION} explains one object: give its box or a point on it")
        if self.method == OCCLUSION and self.layer is not None:
            raise InputError(f"{OCCLUSION} reads no layer: leave it out, or choose another method")

    @property
    def is_about_one_object(self) -> bool:
        return any(each is not None for each in (self.box, self.point, self.object_id))

    @property
    def chosen_method(self) -> str:
        """To name a layer is to ask for a method that reads one."""
        return self.method or (
            OCCLUSION if self.is_about_one_object and self.layer is None else DEFAULT_CAM
        )


def spelled(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` spells, whatever its case, spaces and hyphens."""
    return next((choice for choice in choices if _letters(choice) == _letters(name)), None)


def choose(name: str, choices: Iterable[str], kind: str) -> str:
    if choice := spelled(name, choices):
        return choice
    raise InputError(f"{name}: no such {kind}; choose from {', '.join(choices)}")


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", str(name)).lower()
