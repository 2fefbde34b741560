"""What the server remembers of one visitor. It holds boxes and paths, never pixels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.ui.shell import Handoff

if TYPE_CHECKING:
    import supervision as sv

    from uavdemo.comparison.verdicts import Truth
    from uavdemo.data.sources import Source
    from uavdemo.models.card import Training
    from uavdemo.ui.layers import Layer


@dataclass(frozen=True)
class Answer:
    key: str  # as the model was chosen
    name: str
    origin: str | None
    classes: list[str]
    training: "Training | None"
    runtime: str
    milliseconds: float
    found: "sv.Detections"


@dataclass(frozen=True)
class Comparison:
    picture: Path
    size: tuple[int, int]
    layers: list["Layer"]
    answers: list[Answer]
    truth: "Truth | None" = None
    notes: tuple[str, ...] = ()  # what had to be assumed about the labels

    @property
    def keys(self) -> tuple[str, str]:
        return self.answers[0].key, self.answers[1].key


@dataclass(frozen=True)
class Subject:
    """A picture to compare on, with its labels or the file that holds them."""

    picture: Path
    labels: "Truth | Path | None" = None
    classes: list[str] | None = None  # for a label file that holds only their numbers


@dataclass(frozen=True)
class Request:
    subject: Subject
    keys: tuple[str, str]


@dataclass
class Visit:
    """Each visitor's gr.State holds a copy, which the handlers change in place."""

    wanted: Request | None = None  # the latest, perhaps still running
    shown: Comparison | None = None
    box: tuple[float, float, float, float] | None = None
    box_class: str | None = None
    explained: Handoff | None = None
    own_models: list[str] = field(default_factory=list)
    batch: list["Source"] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    batch_folder: Path | None = None
    gallery: list[Path] = field(default_factory=list)
