"""A whole training job: from a dataset on disk to scored checkpoints and curves."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uavdemo.data.dataset import Dataset
from uavdemo.data.reader import read_splits
from uavdemo.data.tiles import DOTA_TILE, cut_into_tiles
from uavdemo.errors import InputError
from uavdemo.evaluation.rescore import rescore
from uavdemo.hardware import choose_device
from uavdemo.models.card import Card, read_card
from uavdemo.models.registry import find_architecture
from uavdemo.training.curves import save_curves
from uavdemo.training.distributed import join_team
from uavdemo.training.loop import train
from uavdemo.training.loss import LOSS_NAMES
from uavdemo.training.plan import make_plan
from uavdemo.training.recipe import choose_recipe, with_settings
from uavdemo.training.trainee import Trainee

SMALLEST_TILE = 128


@dataclass(frozen=True)
class TrainingJob:
    trainees: list[Trainee]
    data: Path
    out: Path
    recipe: str = "fast"
    settings: dict[str, Any] = field(default_factory=dict)
    steps: int | None = None
    minutes: float | None = None
    tile: int | None = None  # None tiles DOTA alone; 0 tiles nothing
    device: str | None = None
    resume: bool = False
    compiled: bool = False
    needs_val: bool = False
    teachers: tuple[str, ...] = ()


def run_training(job: TrainingJob) -> list[Card]:
    """The new checkpoints' cards. Under torchrun, only the first process gets any."""
    device = choose_device(job.device)
    papers = {find_architecture(trainee.architecture).paper for trainee in job.trainees}
    recipe = with_settings(choose_recipe(job.recipe, papers, device.type), job.settings)
    dataset, val = _splits(job)
    with join_team(device) as team:
        plan = make_plan(job.trainees, dataset, recipe, job.steps, job.minutes, job.teachers)
        progress = train(
            plan, dataset, job.out, device, resume=job.resume, compiled=job.compiled, team=team
        )
    if not team.leads:
        return []
    save_curves(progress.log, LOSS_NAMES, job.out / "curves.png")
    paths = [job.out / f"{trainee.name}.safetensors" for trainee in job.trainees]
    return rescore(paths, val) if val else list(map(read_card, paths))


def _splits(job: TrainingJob) -> tuple[Dataset, Dataset | None]:
    splits = read_splits(job.data)
    dataset, val = splits.get("train") or splits.get("all"), splits.get("val")
    if dataset is None:
        raise InputError(f"{job.data}: has no train split, only {' and '.join(splits)}")
    if val and not any(map(len, val.annotations.values())):
        val = None
    if val is None and job.needs_val:
        raise InputError(f"{job.data}: needs a labelled val split to score on")
    if val and (shared := val.annotations.keys() & dataset.annotations.keys()):
        raise InputError(f"{min(shared)}: is in both train and val, so no score would be true")
    tile = DOTA_TILE if job.tile is None and dataset.format == "dota" else job.tile
    if not tile:
        return dataset, val
    if tile < SMALLEST_TILE:
        raise InputError(f"--tile {tile}: must be at least {SMALLEST_TILE}, or 0 for no tiles")
    tiles = job.out / ".tiles"
    return (
        cut_into_tiles(dataset, tile, tiles / "train"),
        val and cut_into_tiles(val, tile, tiles / "val"),
    )
