"""The parts of `uavdemo bench`, and their tables."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from tqdm import tqdm

from benchmarks.app import time_app
from benchmarks.commands import time_listing, time_other_commands, time_predict
from benchmarks.evaluation import time_evaluation
from benchmarks.explain import time_explaining
from benchmarks.features import time_batches, time_comparing, time_export
from benchmarks.inference import time_inference
from benchmarks.inputs import Inputs
from benchmarks.own_models import time_onnx, time_transformers
from benchmarks.stock import keep_memory
from benchmarks.timing import Timing
from benchmarks.training import time_steps
from benchmarks.visitors import time_visitors
from uavdemo.data.examples import STREET
from uavdemo.errors import InputError

Job = Callable[[Inputs], Iterable[Timing]]


@dataclass(frozen=True)
class Part:
    title: str
    unit: str  # "ms" or "s"
    jobs: tuple[Job, ...]
    by_default: bool = True


PARTS = {
    "inference": Part("Array in, boxes out", "ms", (time_inference, time_onnx, time_transformers)),
    "commands": Part("Whole commands", "s", (time_listing, time_predict, time_other_commands)),
    "features": Part("From Python", "ms", (time_comparing, time_batches, time_export)),
    "explain": Part("Heatmaps", "ms", (time_explaining,)),
    "evaluation": Part("Scoring", "s", (time_evaluation,)),
    "training": Part("Training", "ms", (time_steps,)),
    "app": Part("The app", "s", (time_app,)),
    "visitors": Part("A hosted app", "s", (time_visitors,), by_default=False),
}


def run_parts(names: list[str] | None, picture: Path | None) -> Iterator[tuple[str, list[Timing]]]:
    """In a cache of its own, so that one run is like the next."""
    if unknown := set(names or []).difference(PARTS):
        raise InputError(f"{min(unknown)}: no such part; choose from {', '.join(PARTS)}")
    keep_memory()
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, UAVDEMO_CACHE=str(Path(folder, "cache"))),
    ):
        inputs = Inputs(Path(folder), picture or STREET.picture)
        for name in names or [name for name, part in PARTS.items() if part.by_default]:
            timings = chain.from_iterable(job(inputs) for job in PARTS[name].jobs)
            yield name, list(tqdm(timings, name, unit=" timings"))


def markdown_table(name: str, timings: list[Timing]) -> str:
    """Without the columns that no row fills. A job's sizes stand together."""
    unit, jobs = PARTS[name].unit, [timing.job for timing in timings]
    scale = {"ms": 1, "s": 1000}[unit]
    titles = ["Job", "Input", unit, "Beside", unit, "Ratio"]
    titles += [f"Its OpenVINO export, {unit}", "Ratio", "Peak GB"]
    rules = ["---", "---", "---:", "---", *["---:"] * 5]
    rows = [
        [
            each.job,
            each.size,
            _figure(each.milliseconds, scale),
            each.reference or "",
            _figure(each.reference_milliseconds, scale),
            _figure(each.speedup),
            _figure(each.export_milliseconds, scale),
            _figure(each.export_speedup),
            _figure(each.gigabytes),
        ]
        for each in sorted(timings, key=lambda timing: jobs.index(timing.job))
    ]
    filled = [at for at in range(len(titles)) if any(row[at] for row in rows)]
    lines = ["| " + " | ".join(row[at] for at in filled) + " |" for row in (titles, rules, *rows)]
    return "\n".join([f"### {PARTS[name].title}", "", *lines, ""])


def _figure(value: float | None, scale: float = 1) -> str:
    if value is None:
        return ""
    value /= scale
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
