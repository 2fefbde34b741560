"""Which checkpoints are one model, trained again with other seeds."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, TypeVar

from uavdemo.comparison.predictions import Predictions
from uavdemo.metrics.published import BASELINES
from uavdemo.models.card import SAME_BUDGET
from uavdemo.models.names import SEED_FOLDER, unique_names

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

T = TypeVar("T")


def with_runs(models: Iterable[T]) -> list[T | str]:
    """The `--out` of `train --seeds` stands for all checkpoints in it, baselines first."""
    listed: list[T | str] = []
    for model in models:
        found = _checkpoints_in(model)
        listed += found if found else [model]
    return listed


def _checkpoints_in(out: object) -> list[str]:
    found = [
        path
        for suffix in (".safetensors", ".pt")
        if isinstance(out, str | Path) and out
        for path in Path(out).expanduser().glob(f"*/*{suffix}")
        if SEED_FOLDER.fullmatch(path.parent.name) and path.name != "state.pt"
    ]
    return list(map(str, sorted(found, key=lambda p: (p.stem in BASELINES, p.stem, p))))


def group_runs(
    models: Sequence["Detector | Predictions"], apart: bool = False
) -> dict[str, dict[int, int]]:
    """By the name to show: each of that model's seeds, with its place among the `models`."""
    groups: list[dict[int, int]] = []
    for place, model in enumerate(models):
        seed = _seed(model) or 0
        for group in () if apart else groups:
            if seed not in group and all(_repeats(model, models[at]) for at in group.values()):
                group[seed] = place
                break
        else:
            groups.append({seed: place})
    named = [_named(models[min(group.values())], len(group) > 1) for group in groups]
    return dict(zip(unique_names(named), groups, strict=True))


def _named(model: "Detector | Predictions", repeated: bool) -> SimpleNamespace:
    origin = getattr(model, "origin", None) or ""
    words = (word for word in origin.split(" ") if not (repeated and SEED_FOLDER.fullmatch(word)))
    return SimpleNamespace(name=model.name, origin=" ".join(words))


def _seed(model: "Detector | Predictions") -> int | None:
    seed = model.training.settings.get("seed") if model.training else None
    return seed if isinstance(seed, int) else None


def _repeats(model: "Detector | Predictions", other: "Detector | Predictions") -> bool:
    """A budget in minutes gives each run another number of pixels."""
    if not (model.training and other.training) or None in (_seed(model), _seed(other)):
        return False
    runs = model.training, other.training
    budgets = [run.pixels_seen for run in runs], [run.minutes for run in runs]
    alike = any(max(each) <= SAME_BUDGET * min(each) for each in budgets)
    return alike and _setup(model) == _setup(other)


def _setup(model: "Detector | Predictions") -> tuple[object, ...]:
    """All that the runs of one model share."""
    assert model.training and not isinstance(model, Predictions)
    run = model.training
    return (
        (model.name, model.card and model.card.architecture, model.parameters),
        (model.classes, model.input_size, run.data, run.pictures, run.started_from, run.teachers),
        (run.recipe, run.box_loss, run.settings | {"seed": None}),
    )
