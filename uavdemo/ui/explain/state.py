"""What the server remembers of one visitor. It holds boxes, paths and small maps, never pixels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uavdemo.explain.options import DEFAULT_CAM, OCCLUSION, Box, Point, Question
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS
from uavdemo.ui.requests import Requests

if TYPE_CHECKING:
    from uavdemo.comparison.comparison import Comparison
    from uavdemo.explain.explanation import Explanation
    from uavdemo.ui.handoffs import ExplainHandoff
    from uavdemo.ui.layers import Layer


@dataclass(frozen=True)
class Setup:
    """What the models' boxes depend on."""

    picture: Path | None = None
    keys: tuple[str | None, ...] = DEFAULT_MODELS  # None for a prediction file from Compare
    size: int | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    """A setup's comparison, and what can be asked about it."""

    setup: Setup
    comparison: "Comparison"
    shape: tuple[int, int]  # width and height
    images: list["Layer"]
    classes: list[str]
    layers: list[list[str]]  # each model's


@dataclass(frozen=True)
class Choice:
    """The object that the visitor asked about."""

    point: Point | None = None
    object_id: int | None = None
    box: Box | None = None


@dataclass(frozen=True)
class Query:
    """All that an explanation depends on."""

    scene: Scene
    thresholds: tuple[float, ...]
    question: Question


@dataclass(frozen=True)
class Part:
    query: Query
    explanation: "Explanation"
    shown: dict[str, Any]  # for the browser
    advised: bool = False
    tested: bool = False


@dataclass(eq=False)
class ExplainState:
    """The controls say what is wanted; `scene` and the parts follow, and may be behind."""

    requests: Requests = field(default_factory=Requests)
    setup: Setup = Setup()
    handed: "ExplainHandoff | None" = None  # until its scene is made
    slider: float = DEFAULT_CONFIDENCE
    own_thresholds: tuple[float, ...] | None = None  # each model's, until the slider moves
    class_name: str = ""
    method: str = OCCLUSION
    layer: str = ""
    choice: Choice | None = None
    own_models: list[str] = field(default_factory=list)
    scene: Scene | None = None
    whole: Part | None = None
    object: Part | None = None

    @property
    def has_scene(self) -> bool:
        return bool(self.scene and self.scene.setup == self.setup and not self.handed)

    @property
    def whole_query(self) -> Query:
        method = DEFAULT_CAM if self.method == OCCLUSION else self.method
        class_name, layer = self.class_name or None, self.layer or None
        return self._query(Question(class_name=class_name, method=method, layer=layer))

    @property
    def object_query(self) -> Query | None:
        if not (choice := self.choice):
            return None
        layer = None if self.method == OCCLUSION else self.layer or None
        place = choice.box, choice.point, choice.object_id
        return self._query(Question(*place, method=self.method, layer=layer))

    def _query(self, question: Question) -> Query:
        assert self.scene
        thresholds = self.own_thresholds or (self.slider,) * len(self.scene.setup.keys)
        return Query(self.scene, thresholds, question)


def is_current(part: Part | None, query: Query | None) -> bool:
    return (part and part.query) == query
