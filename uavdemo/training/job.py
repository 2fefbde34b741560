"""A whole training job: from a dataset on disk to scored checkpoints and curves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from uavdemo.data.dataset import Dataset
from uavdemo.data.reader import read_splits
from uavdemo.data.tiles import DOTA_TILE, cut_into_tiles
from uavdemo.errors import InputError
from uavdemo.hardware import choose_device
from uavdemo.models.names import seed_folder
from uavdemo.models.registry import find_architecture
from uavdemo.training.curves import save_curves
from uavdemo.training.distributed import join_team
from uavdemo.training.fine_tuning import fitted_settings, settings_to_resume
from uavdemo.training.loop import train
from uavdemo.training.loss import LOSS_NAMES
from uavdemo.training.outcome import Judge, Outcome
from uavdemo.training.plan import make_plan
from uavdemo.training.recipe import FAST_CPU, choose_recipe, with_settings
from uavdemo.training.run_folder import CURVES_FILE, check_free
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
    trust: bool = False


def run_training(job: TrainingJob) -> list[Outcome]:
    """One for each trainee. Under torchrun, only the first process gets any."""
    return [outcome for outcomes in run_seeds(job, 1) for outcome in outcomes]


def run_seeds(job: TrainingJob, count: int) -> Iterator[list[Outcome]]:
    """The job with `count` seeds in turn. More than one get a subfolder each."""
    device = choose_device(job.device)
    ours = [trainee for trainee in job.trainees if not trainee.is_ultralytics]
    papers = {find_architecture(trainee.architecture).paper for trainee in ours}
    usual = choose_recipe(job.recipe, papers, device.type)
    recipe = with_settings(usual, job.settings)
    trainees = [_titled(trainee, job.out) for trainee in job.trainees]
    seeds = range(recipe.seed, recipe.seed + count)
    folders = {seed: job.out if count == 1 else seed_folder(job.out, seed) for seed in seeds}
    for out in folders.values():  # before any tile is cut
        check_free(out, trainees, job.resume)
    dataset, val = _splits(job)
    with join_team(device) as team:
        if usual is FAST_CPU and all(each.is_fine_tune for each in trainees):
            begun = settings_to_resume(folders[recipe.seed] / trainees[0].file_name)
            given = {key: getattr(recipe, key) for key in job.settings}
            fitted = team.from_leader(begun) or fitted_settings(dataset, given)
            recipe = with_settings(usual, fitted | given)
        runs = []
        for seed, out in folders.items():
            seeded = replace(recipe, seed=seed)
            plan = make_plan(trainees, dataset, seeded, job.steps, job.minutes, job.teachers)
            progress = train(
                plan,
                dataset,
                out,
                device,
                resume=job.resume,
                compiled=job.compiled,
                trust=job.trust,
                team=team,
            )
            runs.append((out, progress))
    judge = Judge(val, job.trust)
    for out, progress in runs if team.leads else []:
        save_curves(progress.log, LOSS_NAMES, out / CURVES_FILE)
        yield [judge.outcome(out / each.file_name, each.start) for each in trainees]


def _titled(trainee: Trainee, out: Path) -> Trainee:
    """A fine-tuned model must not pass for the one that it started from."""
    if trainee.title or not trainee.is_fine_tune:
        return trainee
    return replace(trainee, title=f"{trainee.name}-{out.resolve().name}")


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
