"""What the server remembers of one visitor. It holds boxes and paths, never pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS
from uavdemo.ui.requests import Job, Requests

if TYPE_CHECKING:
    import supervision as sv

    from uavdemo.comparison.batch import Seen, ShotKey
    from uavdemo.comparison.comparison import Comparison, InputSize
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.dataset import Dataset
    from uavdemo.data.sources import Source
    from uavdemo.models.card import Card, Training
    from uavdemo.ui.handoffs import CompareHandoff
    from uavdemo.ui.layers import Layer


@dataclass(frozen=True)
class Setup:
    """The controls that the models' answers, and their grouping, depend on."""

    keys: tuple[str, ...] = DEFAULT_MODELS
    size: int | None = None
    rules: str = ""


@dataclass(frozen=True, eq=False)
class Subject:
    """A picture to compare on, with its labels or the file that holds them."""

    source: "Source"
    labels: "Dataset | Path | None" = None
    doubted: bool = False  # the label file seems to be another picture's, so it is held back
    listed: "CompareHandoff | None" = None  # the row of the Benchmark list that it came from

    @property
    def picture(self) -> Path:
        return self.source.path


@dataclass(frozen=True)
class Answer:
    """One model's boxes on one picture, with what the page says about the model."""

    name: str
    origin: str | None
    classes: Sequence[str]
    card: "Card | None"
    training: "Training | None"
    notes: tuple[str, ...]
    speed: str
    input_size: "InputSize | None"
    found: "sv.Detections"


@dataclass(frozen=True)
class Look:
    """What the models have made of one picture so far."""

    picture: Path
    shape: tuple[int, int]  # width and height
    layers: list["Layer"]
    answers: dict[tuple[str, int | None, float], Answer]  # by key, size and lowest score


@dataclass(frozen=True, eq=False)
class Shown:
    subject: Subject
    setup: Setup
    answers: list[Answer]
    comparison: "Comparison"
    labels_name: str | None
    notes: list[str]
    offered_rules: list[str]
    request: int  # the number of the one that asked for it
    final: bool  # not while a large picture's tiles are to come


@dataclass(frozen=True)
class View:
    """The filters and the choice that the browser applies, as it last reported them."""

    slider: float = DEFAULT_CONFIDENCE
    own_thresholds: tuple[float, ...] | None = None  # each model's, in the slider's place
    hidden: tuple[str, ...] = ()
    object_id: int | None = None
    only_class: str | None = None  # asks the browser to hide all the others

    def of(self, comparison: "Comparison") -> "Comparison":
        threshold = self.own_thresholds or max(self.slider, comparison.lowest)
        return comparison.at(threshold).without(self.hidden)


@dataclass
class Batch:
    sources: list["Source"] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    folder: Path | None = None
    # On ZeroGPU, the last run's boxes under its settings, so that the next can go on from there.
    seen: dict[object, dict["ShotKey", "Seen"]] = field(default_factory=dict)
    requests: Requests = field(default_factory=Requests)
    job: Job[str] | None = None  # its result is the report


@dataclass
class Figure:
    subjects: list[Subject] = field(default_factory=list)
    requests: Requests = field(default_factory=Requests)
    job: Job[str] | None = None  # its result is the preview, with the links


@dataclass
class CompareState:
    requests: Requests = field(default_factory=Requests)
    tiles: Requests = field(default_factory=Requests)
    subject: Subject | None = None  # the latest, perhaps still running
    setup: Setup = Setup()
    protocol: str = "coco"
    class_list: Path | None = None  # names the numbers of YOLO labels, until another is given
    rule_classes: list[str] = field(default_factory=list)  # of models that only Benchmark ran
    look: Look | None = None
    shown: Shown | None = None
    view: View = View()
    explained: tuple[object, int | None] | None = None  # the `scene` and object last handed over
    visited_explain: bool = False
    own_models: list[str] = field(default_factory=list)
    prediction_files: dict[str, "Path | Predictions"] = field(default_factory=dict)  # by key
    batch: Batch = field(default_factory=Batch)
    figure: Figure = field(default_factory=Figure)

    @property
    def scene(self) -> object:
        """Equal for as long as the visitor has asked for nothing else."""
        shown = self.shown
        return shown and (shown.subject, shown.setup, self.protocol, shown.labels_name)
