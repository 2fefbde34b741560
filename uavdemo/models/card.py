"""A checkpoint's card: what the weights are, how they were trained and what they scored."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field, TypeAdapter, ValidationError

from uavdemo.bundled import bundled
from uavdemo.classes import LONGEST_NAME
from uavdemo.errors import InputError
from uavdemo.files import DRAFT, replacing
from uavdemo.models.names import Named, unique_names

CHECKPOINTS = bundled("checkpoints")
LARGEST_INPUT = 4096
MOST_CLASSES = 10_000
EMBEDDED_CARD = "uavdemo_card"  # its key among the `train_args` of a .pt that we trained
SAME_BUDGET = 1.05  # the ratio of pixels seen up to which two runs count as alike
THERMAL_MODELS = ("yolov8n-thermal", "spdc-yolo-n-thermal")
_ORDER: tuple[str, ...] = ("yolov8n", "spdc-yolo-n", "yolov8s", "spdc-yolo-s", "pmse-yolo-s")
_ORDER += ("distilled-yolo-n", *THERMAL_MODELS)
_Name = Annotated[str, Field(max_length=LONGEST_NAME)]


@dataclass(frozen=True)
class Training:
    data: str
    pictures: int
    recipe: str
    box_loss: str
    pixels_seen: int  # with those of the checkpoint that it started from
    steps: int
    minutes: float
    hardware: str
    commit: str
    settings: dict[str, Any] = field(default_factory=dict)
    started_from: str | None = None
    earlier: "Training | None" = None  # how that checkpoint was trained
    teachers: list[str] = field(default_factory=list)  # with those of that checkpoint


@dataclass(frozen=True)
class Card:
    name: str
    architecture: str
    classes: Annotated[list[_Name], Field(min_length=1, max_length=MOST_CLASSES)]
    input_size: Annotated[int, Field(ge=32, le=LARGEST_INPUT)]  # the long side, in pixels
    training: Training
    confidence: Annotated[float, Field(ge=0, le=1)] = 0.25  # the default threshold
    scores: dict[str, Any] = field(default_factory=dict)
    format: Literal[1] = 1


_CARD = TypeAdapter(Card)


def shipped_models() -> list[str]:
    """The models that come with weights, each baseline before its rivals."""
    names = {path.stem for path in CHECKPOINTS.glob("*.safetensors")}
    return [name for name in _ORDER if name in names] + sorted(names.difference(_ORDER))


def weights_path(model: str | Path) -> Path:
    """The weights of a shipped model, or of a checkpoint given by either of its two files."""
    if str(model) in shipped_models():
        return CHECKPOINTS / f"{model}.safetensors"
    path = Path(model).expanduser()
    if path.suffix not in (".safetensors", ".json"):
        raise InputError(
            f"{model}: neither a .safetensors checkpoint nor a trained model "
            f"({', '.join(shipped_models())}). To be run, and not trained or exported, a model may "
            "also be a .pt, an .onnx, hf:NAME or file.py:NAME"
        )
    path = path.with_suffix(".safetensors")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return path


def read_card(model: str | Path) -> Card:
    path = weights_path(model).with_suffix(".json")
    if not path.is_file():
        raise InputError(f"{path}: the checkpoint's card is missing; keep it beside the weights")
    return parse_card(path.read_text("utf-8-sig", errors="replace"), path)


def parse_card(text: str, path: Path) -> Card:
    try:
        return _CARD.validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the file"
        raise InputError(
            f"{path}: not a card this version reads ({place}: {fault['msg']})"
        ) from None


def write_card(card: Card, path: Path) -> None:
    """`path` is either of the checkpoint's two files."""
    with replacing(path.with_suffix(".json"), DRAFT) as draft:
        draft.write_bytes(card_json(card).encode())


def card_json(card: Card) -> str:
    return _CARD.dump_json(card, indent=2).decode() + "\n"


class Trained(Named, Protocol):
    @property
    def training(self) -> Training | None: ...


def budget_warning(models: Iterable[Trained]) -> str | None:
    """A sentence if these models were not trained alike, so that comparing them is unfair."""
    models = list(models)
    runs = [model.training for model in models]
    known = [run for run in runs if run]
    if not known or (len(known) == len(runs) and _trained_alike(known)):
        return None
    alike = defaultdict(list)
    one_setup = len(known) == len(runs) and len(set(map(_setup, known))) == 1
    for name, run in zip(unique_names(models), runs, strict=True):
        alike[describe_budget(run, with_setup=not one_setup)].append(name)
    budgets = "; ".join(f"{', '.join(names)}: {budget}" for budget, names in alike.items())
    kind = "Unknown" if _trained_alike(known) else "Unequal"
    return f"{kind} training budgets, so a difference may not be the architectures' ({budgets})."


def describe_pixels(seen: int) -> str:
    return f"{float(f'{seen / 1e9:.3g}'):,g} billion pixels" if seen >= 1e7 else f"{seen:,} pixels"


def describe_budget(run: Training | None, with_setup: bool = True) -> str:
    if run is None:
        return "an unknown budget"
    budget = describe_pixels(run.pixels_seen) + (f" from {_setup(run)}" if with_setup else "")
    return f"{budget}, taught by {' + '.join(run.teachers)}" if run.teachers else budget


def _setup(run: Training) -> str:
    return f"{run.pictures:,} pictures of {run.data}, {run.recipe} recipe"


def _trained_alike(runs: list[Training]) -> bool:
    pixels = [run.pixels_seen for run in runs]
    setups = {(_setup(run), *run.teachers) for run in runs}
    return len(setups) == 1 and max(pixels) <= SAME_BUDGET * min(pixels)
