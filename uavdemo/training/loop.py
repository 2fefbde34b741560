"""The training loop, for every recipe and device, and for any number of models side by side."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from uavdemo.data.dataset import Dataset
from uavdemo.errors import InputError, TrainingDiverged
from uavdemo.metrics.class_names import ClassMap
from uavdemo.training.crops import CropSampler
from uavdemo.training.distributed import Team
from uavdemo.training.learner import Learner
from uavdemo.training.loss import LOSS_NAMES
from uavdemo.training.plan import Plan, Progress
from uavdemo.training.run_folder import claim, read_state, save_run
from uavdemo.training.store import PictureStore, memory_budget
from uavdemo.training.teacher import ask_teachers

LOG_EVERY_SECONDS = 5
SAVE_EVERY_SECONDS = 60
_ALONE = Team()


def train(
    plan: Plan,
    dataset: Dataset,
    folder: Path,
    device: torch.device,
    *,
    resume: bool = False,
    compiled: bool = False,
    trust: bool = False,
    team: Team = _ALONE,
) -> Progress:
    """Leaves in `folder` a checkpoint for each trainee, the log, and the state to resume from."""
    with claim(folder) if team.leads else nullcontext():
        state = team.from_leader(read_state(folder, plan, dataset, resume) if team.leads else None)
        if state:
            dataset = ClassMap().relabel(dataset, state["classes"])
        recipe = plan.recipe
        teacher = ask_teachers(plan.teachers, dataset, recipe.teacher_share, trust)
        budget = memory_budget(device, team.on_this_machine)
        store = PictureStore(dataset, plan.size, recipe.paint_ignored, device, budget, teacher)
        sampler = CropSampler(store, recipe)
        learners = [
            Learner(
                trainee,
                dataset.classes,
                recipe,
                device,
                compiled,
                () if state else sampler.samples(),
                plan.mimicked,
            )
            for trainee in plan.trainees
        ]
        progress = Progress(**state["progress"]) if state else Progress()
        for learner, saved in zip(learners, state["learners"] if state else [], strict=False):
            try:
                learner.load_state_dict(saved)
            except RuntimeError:  # a yaml was edited
                raise InputError(
                    f"{folder}: cannot resume, {learner.trainee.name} had other layers"
                ) from None
        save = partial(save_run, folder, plan, progress, learners, dataset, team.size)
        if progress.share_of(plan) < 1:
            _take_steps(plan, progress, sampler, learners, team, save)
        elif team.leads:
            save()  # the kill came during the last save
    return progress


def _take_steps(
    plan: Plan,
    progress: Progress,
    sampler: CropSampler,
    learners: list[Learner],
    team: Team,
    save: Callable[[], None],
) -> None:
    recipe, device = plan.recipe, sampler.store.device
    bar = tqdm(
        total=1.0,
        initial=progress.share_of(plan),
        bar_format="training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
        disable=not team.leads,
        mininterval=1,
    )
    started = None
    logged, saved_at = replace(progress), progress.seconds
    with bar:
        while (share := progress.share_of(plan)) < 1:
            stage = recipe.stage(share)
            stage = replace(stage, batch=-(-stage.batch // team.size))
            batch = sampler.batch(stage, [recipe.seed, progress.steps, team.rank])
            for learner in learners:
                if device.type != "cuda":  # dropout; a CUDA graph draws its own numbers
                    torch.manual_seed(hash((recipe.seed, progress.steps, team.rank)))
                learner.step(batch, progress.steps, share)
            progress.steps += 1
            progress.pixels += stage.pixels * team.size
            # The clock starts after the first step, which may spend minutes compiling.
            started = started or time.monotonic() - progress.seconds
            progress.seconds = team.from_leader(time.monotonic() - started)

            done = progress.share_of(plan) >= 1
            first = progress.steps == 1  # an early save finds a bad folder at once
            if first or done or progress.seconds - logged.seconds >= LOG_EVERY_SECONDS:
                bar.set_postfix_str(_log(learners, progress, logged, team), refresh=False)
                logged = replace(progress)
                due = progress.seconds - saved_at >= SAVE_EVERY_SECONDS
                if team.leads and (first or done or due):
                    save()
                    saved_at = progress.seconds
            bar.update(progress.share_of(plan) - bar.n)


def _log(learners: list[Learner], progress: Progress, previous: Progress, team: Team) -> str:
    """Add the mean losses since `previous` to the log, and say how the run is going."""
    if learners[0].device.type == "cuda":
        torch.cuda.synchronize()
    totals = []
    for learner in learners:
        losses = team.mean(learner.take_losses()) / (progress.steps - previous.steps)
        if not (losses.isfinite().all() and learner.is_finite()):
            raise TrainingDiverged(
                f"{learner.trainee.name}: the loss stopped being finite by step {progress.steps}. "
                "The last good weights are in the run's folder. "
                "Try a lower learning rate, such as --set rate=0.001"
            )
        row: dict[str, str | float] = {"model": learner.trainee.name, "step": progress.steps}
        row |= {"seconds": round(progress.seconds, 1), "pixels": progress.pixels}
        row |= {
            name: round(loss, 4) for name, loss in zip(LOSS_NAMES, losses.tolist(), strict=True)
        }
        progress.log.append(row)
        totals.append(f"{losses.sum():.2f}")
    status = f"step {progress.steps}, loss {' '.join(totals)}"
    if (seconds := progress.seconds - previous.seconds) > 1:
        status += f", {(progress.pixels - previous.pixels) / seconds / 1e6:.1f} Mpx/s"
    return status
