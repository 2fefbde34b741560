"""The parts of `uavdemo bench`, and its table."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from tqdm import tqdm

from benchmarks.app import time_app
from benchmarks.batch import time_batches
from benchmarks.evaluation import time_evaluation
from benchmarks.explain import time_explaining
from benchmarks.features import time_export, time_start_up, time_tiling
from benchmarks.inference import time_inference
from benchmarks.timing import Timing
from benchmarks.training import time_steps
from benchmarks.visitors import time_visitors
from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.data.reader import read_labels
from uavdemo.errors import InputError
from uavdemo.render.table import Table, number


def in_scratch_folders(*jobs: Callable[[Path], Iterable[Timing]]) -> Iterator[Timing]:
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            yield from job(Path(folder))


PARTS: dict[str, Callable[[], Iterable[Timing]]] = {
    "inference": lambda: time_inference(read_image(STREET.picture)),
    "explain": lambda: time_explaining(read_image(STREET.picture)),
    "training": lambda: time_steps(
        read_labels(STREET.picture.with_suffix(".txt"), STREET.picture, VISDRONE_CLASSES)
    ),
    "app": partial(in_scratch_folders, time_app, time_batches),
    "visitors": partial(in_scratch_folders, time_visitors),
    "features": partial(
        in_scratch_folders, time_start_up, time_evaluation, time_tiling, time_export
    ),
}


def run_parts(names: list[str] | None) -> list[Timing]:
    if unknown := set(names or []).difference(PARTS):
        raise InputError(f"{min(unknown)}: no such part; choose from {', '.join(PARTS)}")
    return [
        timing for name in names or PARTS for timing in tqdm(PARTS[name](), name, unit=" timings")
    ]


def timing_table(hardware: str, timings: list[Timing]) -> Table:
    rows = [
        [
            timing.job,
            number(timing.milliseconds),
            timing.reference or "",
            number(timing.reference_milliseconds),
            number(timing.speedup, ".2f"),
            number(timing.target, ".2f"),
            number(timing.gigabytes, ".2f"),
            number(timing.most_gigabytes, ".2f"),
        ]
        for timing in timings
    ]
    columns = ["job", "ms", "beside", "its ms", "speed ratio", "target", "peak GB", "target GB"]
    return Table(hardware, columns, rows)
