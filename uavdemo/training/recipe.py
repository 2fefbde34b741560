"""Everything that decides how a model is trained, apart from its data and budget."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from uavdemo.boxes import SIDE_MULTIPLE, SMALLEST_INPUT
from uavdemo.errors import InputError

Side = Annotated[int, Field(ge=SMALLEST_INPUT, le=4096, multiple_of=SIDE_MULTIPLE)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Gain = Annotated[float, Field(ge=0, le=100)]
Positive = Annotated[float, Field(gt=0)]


@dataclass(frozen=True)
class Stage:
    """The shape of the batches during one part of a run."""

    batch: int
    width: int
    height: int
    mosaic: float

    @property
    def pixels(self) -> int:
        return self.batch * self.width * self.height


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Recipe:
    """The defaults are the `fast` recipe on a CPU."""

    name: str = "fast"
    size: Side | None = None  # the long side of a whole picture; None follows the data
    epochs: Count = 100  # the budget when none is given

    batch: Count = 8
    crop: tuple[Side, Side] = (256, 256)  # width, height
    mosaic: Share = 0.0  # crops made of four pictures
    finish_share: Share = 0.12  # the end of the run, on large crops of one picture each
    finish_batch: Count = 3
    finish_crop: tuple[Side, Side] = (640, 512)

    on_objects: Share = 0.9  # crops placed around an object rather than anywhere
    rare_class_boost: Share = 0.5  # an object's weight is its class's count to minus this power
    scales: tuple[Positive, Positive] = (0.7, 1.3)
    stretch: Share = 0.0  # the greatest change of aspect ratio
    turn: Share = 0.0  # crops turned or upside down, as if seen from straight above
    paste: Gain = 0.0  # long objects pasted into a crop at any angle, on average
    hue: Share = 0.0
    saturation: Share = 0.2
    brightness: Share = 0.25
    camera: Share = 0.0  # crops with another gamma, sharpness and noise
    least_visible: Share = 0.35  # a cut box is kept if this much of it remains
    paint_ignored: bool = True

    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    rate: Positive = 0.003
    momentum: Share = 0.92
    weight_decay: Share = 0.1
    warmup_share: Share = 0.02
    decay_share: Share = 0.7  # the rate falls linearly over this last part of the run
    final_rate: Share = 0.02  # as a share of `rate`
    ema: Share = 0.99
    keep_start: Share = 0.0  # in fine-tuning, the starting weights' share of the saved ones
    freeze_norms: bool = False  # in fine-tuning, BatchNorm keeps the statistics that it has
    teacher_share: Share = 0.5  # with teachers, their share of each target
    mimic_scores: Gain = 0.0  # the weight of the first teacher's outputs on every crop
    mimic_features: Gain = 0.0  # and of its features
    dropout: Share = 0.1  # PPA's

    gains: tuple[float, float, float] = (7.5, 1.0, 1.5)  # box, class, DFL
    assigner_window: Count = 8  # cells around an object's centre in which anchors may take it
    small_box_prior: bool = True
    seed: Annotated[int, Field(ge=0)] = 0

    @property
    def mimics(self) -> bool:
        return bool(self.mimic_scores or self.mimic_features)

    def stage(self, progress: float) -> Stage:
        if progress < 1 - self.finish_share:
            return Stage(self.batch, *self.crop, self.mosaic)
        return Stage(self.finish_batch, *self.finish_crop, 0.0)

    def rate_factor(self, progress: float) -> float:
        rising = min((progress + 1e-4) / max(self.warmup_share, 1e-4), 1)
        falling = min((1 - progress) / max(self.decay_share, 1e-4), 1)
        return rising * (self.final_rate + (1 - self.final_rate) * falling)


FAST_CPU = Recipe()
# A GPU sees each picture many times, so this one augments much harder.
FAST_GPU = Recipe(
    batch=16,
    crop=(640, 640),
    mosaic=0.75,
    finish_batch=8,
    finish_crop=(1280, 768),
    finish_share=0.1,
    on_objects=0.8,
    scales=(0.6, 1.3),
    stretch=0.1,
    turn=0.06,
    hue=0.04,
    saturation=0.5,
    brightness=0.35,
    camera=0.5,
    rate=0.005,
    ema=0.995,
)

# Where the papers are silent, these are Ultralytics' defaults.
PAPER_A = Recipe(
    name="paper-a",
    size=1024,
    epochs=300,
    batch=32,
    crop=(1024, 640),
    mosaic=1.0,
    finish_share=10 / 300,
    finish_batch=32,
    finish_crop=(1024, 640),
    on_objects=0.0,
    scales=(0.5, 1.5),
    hue=0.015,
    saturation=0.7,
    brightness=0.4,
    least_visible=0.1,
    paint_ignored=False,
    optimiser="sgd",
    rate=0.01,
    momentum=0.9,
    weight_decay=0.00025,  # 0.0005 for every 64 pictures
    warmup_share=3 / 300,
    decay_share=1.0,
    final_rate=0.01,
    ema=0.9999,
    gains=(7.5, 0.5, 1.5),
    assigner_window=32,
    small_box_prior=False,
)
PAPER_B = replace(
    PAPER_A,
    name="paper-b",
    size=640,
    epochs=100,
    batch=8,
    crop=(640, 640),
    finish_share=10 / 100,
    finish_batch=8,
    finish_crop=(640, 640),
    optimiser="adamw",
    rate=0.0005,
    weight_decay=0.0005,
    warmup_share=3 / 100,
)


def choose_recipe(name: str, papers: set[str], device: str) -> Recipe:
    """`papers` are those that the models to be trained come from."""
    recipes = {
        "fast": FAST_GPU if device == "cuda" else FAST_CPU,
        "paper-a": PAPER_A,
        "paper-b": PAPER_B,
    }
    if name == "paper":
        if len(papers) != 1:
            source = "both papers" if papers else "neither paper"
            raise InputError(f"These models come from {source}: use --recipe paper-a or paper-b")
        name = f"paper-{min(papers).lower()}"
    if name not in recipes:
        raise InputError(f"{name}: no such recipe; choose fast, paper, paper-a or paper-b")
    return recipes[name]


def with_settings(recipe: Recipe, settings: dict[str, Any]) -> Recipe:
    try:
        return TypeAdapter(Recipe).validate_python(asdict(recipe) | settings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"setting {fault['loc'][0]}: {fault['msg']}") from None
