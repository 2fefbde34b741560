"""What a run is to do, and how far it has come."""

import hashlib
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uavdemo.boxes import padded
from uavdemo.data.dataset import Dataset
from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.models.card import read_card
from uavdemo.models.names import file_name
from uavdemo.models.registry import find_architecture
from uavdemo.training import ultralytics_network
from uavdemo.training.box_losses import check_box_loss
from uavdemo.training.criteria import OWN_LOSS
from uavdemo.training.pruning import can_prune
from uavdemo.training.recipe import Recipe
from uavdemo.training.trainee import Trainee

LARGEST_DEFAULT_SIZE = 1536


@dataclass(frozen=True)
class Plan:
    """All trainees learn from the very same batches. The run ends at the first limit reached."""

    trainees: tuple[Trainee, ...]
    recipe: Recipe
    size: int
    labels: str  # a fingerprint, so that a run never resumes on other data
    steps: int | None
    minutes: float | None
    teachers: tuple[str, ...] = ()  # models, as `load` takes them

    @property
    def mimicked(self) -> str | None:
        """The teacher that runs on every crop."""
        return self.teachers[0] if self.recipe.mimics else None


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    pixels: int = 0
    log: list[dict[str, str | float]] = field(default_factory=list)

    def share_of(self, plan: Plan) -> float:
        by_steps = self.steps / plan.steps if plan.steps else 0.0
        by_clock = self.seconds / 60 / plan.minutes if plan.minutes else 0.0
        return min(max(by_steps, by_clock), 1.0)


def choose_trainee(
    model: str,
    box_loss: str | None = None,
    fine_tune: bool = False,
    parent: str | None = None,
    trust: bool = False,
) -> Trainee:
    """A path, or `fine_tune`, starts from trained weights.

    An architecture is pruned from the `parent` checkpoint, or else starts from random weights.
    """
    if ultralytics_network.is_yaml(model):
        if fine_tune or parent:
            raise InputError(f"{model}: starts from random weights, without --fine-tune or --prune")
        ours = ultralytics_network.fits_our_loss(ultralytics_network.build(model, ["any"], trust))
        if box_loss and not ours:
            raise InputError(f"{model}: its head has a loss of its own, so it takes no --box-loss")
        loss = check_box_loss(box_loss or "ciou") if ours else OWN_LOSS
        return Trainee(Path(model).stem, model, loss, trust=trust)
    if Path(model).suffix == ".pt":
        raise InputError(f"{model}: cannot be fine-tuned; train its architecture's .yaml instead")
    if not fine_tune and not Path(model).suffix:
        architecture = find_architecture(model)
        if parent and not can_prune(model, read_card(parent).architecture):
            raise InputError(f"--prune {parent}: is not {model} with wider layers")
        return Trainee(model, model, check_box_loss(box_loss or architecture.box_loss), parent)
    if parent:
        raise InputError(f"{model}: starts from its own weights, so it cannot take --prune")
    card = read_card(model)
    loss = check_box_loss(box_loss or card.training.box_loss)
    return Trainee(Path(model).stem, card.architecture, loss, model)


def named(trainees: list[Trainee], names: Sequence[str]) -> list[Trainee]:
    if not names:
        return trainees
    if len(names) != len(trainees):
        raise InputError("Give --name once for each --model")
    return [
        replace(trainee, name=file_name(name), title=name)
        for trainee, name in zip(trainees, names, strict=True)
    ]


def make_plan(
    trainees: list[Trainee],
    dataset: Dataset,
    recipe: Recipe,
    steps: int | None = None,
    minutes: float | None = None,
    teachers: Sequence[str] = (),
) -> Plan:
    names = [trainee.name for trainee in trainees]
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError(f"Two models would be saved under one name: {', '.join(names)}")
    for trainee in trainees:
        if teachers and trainee.box_loss == OWN_LOSS:
            raise InputError(f"{trainee.name}: its head's own loss cannot learn from a --teacher")
    if recipe.mimics:
        _check_mimicry(trainees, teachers)
    if not any(len(labels) for labels in dataset.annotations.values()):
        raise InputError(f"{dataset.name}: the training pictures hold no labelled object")
    if any(limit is not None and not limit > 0 for limit in (steps, minutes)):
        raise InputError("The budget must be above zero")
    for key in ("keep_start", "freeze_norms"):
        if getattr(recipe, key) and not all(trainee.is_fine_tune for trainee in trainees):
            raise InputError(f"setting {key}: only for fine-tuning, which has weights to keep")
    size = recipe.size or usual_long_side(dataset)
    if steps is None and minutes is None:
        # An epoch is the dataset's area in pixels, and at least one crop per picture.
        crops = max(size * size * 9 / 16 / (recipe.crop[0] * recipe.crop[1]), 1)
        steps = max(round(recipe.epochs * len(dataset.annotations) * crops / recipe.batch), 1)
    return Plan(
        tuple(trainees), recipe, size, _fingerprint(dataset), steps, minutes, tuple(teachers)
    )


def _check_mimicry(trainees: list[Trainee], teachers: Sequence[str]) -> None:
    if not teachers or any(trainee.is_ultralytics for trainee in trainees):
        raise InputError("The mimic settings need a --teacher, and no .yaml among the models")
    try:
        read_card(teachers[0])
    except InputError:
        raise InputError(
            f"--teacher {teachers[0]}: only a shipped model or a .safetensors can be mimicked"
        ) from None


def usual_long_side(dataset: Dataset) -> int:
    paths = sorted(dataset.annotations)
    sides = [max(picture_size(path)) for path in paths[:: max(len(paths) // 50, 1)]]
    return min(padded(statistics.median_high(sides)), LARGEST_DEFAULT_SIZE)


def _fingerprint(dataset: Dataset) -> str:
    digest = hashlib.sha256(repr(dataset.classes).encode())
    for _, labels in sorted(dataset.annotations.items()):
        digest.update(
            np.column_stack([labels.xyxy, np.asarray(labels.class_id)]).round(2).tobytes()
        )
    return digest.hexdigest()[:16]
