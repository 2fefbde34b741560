"""The files of a run. Each is replaced whole, so a kill at any moment leaves none broken."""

import csv
import pickle
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

import uavdemo
from uavdemo.data.dataset import Dataset
from uavdemo.errors import InputError
from uavdemo.files import DRAFT, replacing
from uavdemo.hardware import describe
from uavdemo.metrics.class_names import ClassMap
from uavdemo.models.card import Card, Training, read_card
from uavdemo.models.checkpoint import save_checkpoint
from uavdemo.models.network import Network
from uavdemo.training import ultralytics_network
from uavdemo.training.learner import Learner
from uavdemo.training.plan import Plan, Progress
from uavdemo.training.trainee import Trainee

STATE_FILE, LOG_FILE, LOCK_FILE = "state.pt", "log.csv", ".lock"
CURVES_FILE = "curves.png"
FORMAT = 2
_FIXED_OF_TRAINEE = ("name", "architecture", "box_loss", "start")


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Keeps other runs out of the folder. The system ends the claim of a killed run."""
    lock = FileLock(folder / LOCK_FILE, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another run is training there; choose another --out") from None
    try:
        yield
    finally:
        lock.release()


def check_free(folder: Path, trainees: Iterable[Trainee], resume: bool) -> None:
    """Never lets a run overwrite another, or a file of the user's."""
    if (folder / STATE_FILE).exists():
        if not resume:
            raise InputError(f"{folder} holds a run already; add --resume or choose another --out")
        return
    ours = [each.name + end for each in trainees for end in (".safetensors", ".json", ".pt")]
    for name in [*ours, LOG_FILE, CURVES_FILE]:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already; choose another --out")


def read_state(folder: Path, plan: Plan, dataset: Dataset, resume: bool) -> dict[str, Any] | None:
    """The saved state to go on from, or None for a new run."""
    check_free(folder, plan.trainees, resume)
    if not (path := folder / STATE_FILE).exists():
        return None
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError):
        raise InputError(f"{path}: not the saved state of a run") from None
    if not isinstance(state, dict) or state.get("format") not in (1, FORMAT):
        raise InputError(f"{path}: not a run that this version can resume")
    if state["format"] == 1:
        _migrate(state, folder, plan, dataset)
    saved, wanted = _fixed_part(state["plan"]), _fixed_part(asdict(plan))
    if changed := [key for key in saved if saved[key] != wanted.get(key)]:
        raise InputError(f"{folder}: cannot resume, the run had other {', '.join(changed)}")
    return state


def _migrate(state: dict[str, Any], folder: Path, plan: Plan, dataset: Dataset) -> None:
    """Format 1 names no classes, and its labels were read by rules that have since been mended.

    The mending can only take classes and pictures away, so the run goes on if that is all it sees.
    """
    saved = state["plan"]
    state["classes"], saved["teachers"] = dataset.classes, ()
    if saved["labels"] != plan.labels:
        card = read_card(folder / f"{saved['trainees'][0]['name']}.json")
        known = (ClassMap().indices(dataset.classes, card.classes) >= 0).all()
        if known and len(dataset.annotations) <= card.training.pictures:
            state["classes"], saved["labels"] = card.classes, plan.labels


def _fixed_part(plan: dict[str, Any]) -> dict[str, Any]:
    """All but the budget, which may change on resuming."""
    settings = {f"settings ({key})": value for key, value in plan["recipe"].items()}
    return settings | {
        "models": [[each[key] for key in _FIXED_OF_TRAINEE] for each in plan["trainees"]],
        "teachers": plan["teachers"],
        "training data": (plan["labels"], plan["size"]),
    }


def save_run(
    folder: Path,
    plan: Plan,
    progress: Progress,
    learners: list[Learner],
    dataset: Dataset,
    processes: int,
) -> None:
    for abandoned in folder.glob(f".????????.*{DRAFT}"):
        abandoned.unlink()
    state = {
        "format": FORMAT,
        "classes": dataset.classes,
        "plan": asdict(plan),
        "progress": asdict(progress),
    }
    with replacing(folder / STATE_FILE, DRAFT) as draft:
        torch.save(state | {"learners": [learner.state_dict() for learner in learners]}, draft)
    hardware = _hardware(learners[0].device, processes, len(learners))
    for learner in learners:
        trainee, network = learner.trainee, learner.result()
        card = make_card(trainee, plan, progress, dataset, hardware)
        if isinstance(network, Network):
            save_checkpoint(network, card, folder, trainee.name)
        else:
            ultralytics_network.save(network, card, folder / trainee.file_name)
    with replacing(folder / LOG_FILE, DRAFT) as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, progress.log[0])
        writer.writeheader()
        writer.writerows(progress.log)


def _hardware(device: torch.device, processes: int, models: int) -> str:
    """All that a card's minutes were spent on."""
    each = f", in each of {processes} processes" if processes > 1 else ""
    return describe(device) + each + (f", shared by {models} models" if models > 1 else "")


def make_card(
    trainee: Trainee, plan: Plan, progress: Progress, dataset: Dataset, hardware: str
) -> Card:
    start = read_card(trainee.start) if trainee.start else None
    teachers = [
        *(start.training.teachers if start else []),
        *(Path(each).stem for each in plan.teachers),
    ]
    training = Training(
        data=dataset.name,
        pictures=len(dataset.annotations),
        recipe=plan.recipe.name,
        box_loss=trainee.box_loss,
        pixels_seen=progress.pixels + (start.training.pixels_seen if start else 0),
        steps=progress.steps,
        minutes=round(progress.seconds / 60, 2),
        hardware=hardware,
        commit=_commit(),
        settings=asdict(plan.recipe),
        started_from=start.name if start else None,
        earlier=start.training if start else None,
        teachers=list(dict.fromkeys(teachers)),
    )
    return Card(
        trainee.title or trainee.name,
        Path(trainee.architecture).name,
        dataset.classes,
        plan.size,
        training,
    )


def _commit() -> str:
    """The commit of a checkout, or else the version of the installed package."""
    root = Path(uavdemo.__file__).parents[1]
    if not (root / ".git").exists():
        return f"v{uavdemo.__version__}"
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
