"""What to call models that are shown together. Two runs of one architecture share a name."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import Protocol

SEED_FOLDER = re.compile(r"seed-\d+")


class Named(Protocol):
    @property
    def name(self) -> str: ...


def unique_names(models: Iterable[Named]) -> list[str]:
    """A name for each, in order. They differ even as `file_name`s, and without case.

    Namesakes gain their `origin`, if they have one, or else a number: "yolov8n (tuned)".
    """
    models = list(models)
    bearers = Counter(_folded(model.name) for model in models)
    names: dict[str, str] = {}
    for model in models:
        origin = bearers[_folded(model.name)] > 1 and getattr(model, "origin", None)
        first = f"{model.name} ({origin})" if origin else model.name
        choices = chain([first], (f"{first} ({number})" for number in count(2)))
        name = next(name for name in choices if _folded(name) not in names)
        names[_folded(name)] = name
    return list(names.values())


def model_name(path: Path) -> str:
    # Every Ultralytics run's weights are called best; the run's folder tells them apart.
    run = path.absolute().parent.parent.name if path.parent.name == "weights" else ""
    return f"{run}-{path.stem}" if run else path.stem


def origin_of(path: Path) -> str:
    return f"{folder_of(path)} {path.suffix[1:]}".strip()


def folder_of(path: Path) -> str:
    """Every job of several seeds has a seed-0, so that one comes with the job's own folder."""
    folder = path.absolute().parent
    return (
        f"{folder.parent.name} {folder.name}" if SEED_FOLDER.fullmatch(folder.name) else folder.name
    )


def seed_folder(out: Path, seed: int) -> Path:
    return out / f"seed-{seed}"


def split_script(model: str) -> tuple[str, str]:
    """The two parts of "file.py:name". Any other model is all file."""
    parts = re.fullmatch(r"(.*\.py):(\w+)", model, re.IGNORECASE)
    return (parts[1], parts[2]) if parts else (model, "")


def file_name(name: str) -> str:
    """A model's name as a file or folder may bear it on any system."""
    safe = re.sub(r"^\W+|[^\w.+() -]|[. ]$", "_", name) or "model"
    return safe if len(safe) <= 80 else f"{safe[:40]}_{safe[-39:]}"


def _folded(name: str) -> str:
    return file_name(name).casefold()
