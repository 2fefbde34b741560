"""Folders and videos, from their files to annotated copies, beside the bare models."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import Timing, time_of
from uavdemo.comparison.batch import BatchRun, Options
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.data.sources import find_sources
from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import load
from uavdemo.ui.models import DEFAULT_MODELS

SHOTS = 100
TARGET = 0.9


def time_batches(folder: Path) -> Iterator[Timing]:
    sources = {
        "picture of a folder": inputs.copies(STREET.picture, SHOTS, folder / "pictures"),
        "frame of a video": inputs.video(SHOTS, folder / "video.mp4"),
    }
    image, (left, right) = read_image(STREET.picture), map(load, DEFAULT_MODELS)

    def bare(detectors: Sequence[Detector]) -> None:
        for detector in detectors:
            detector(image)

    def run(detectors: Sequence[Detector], formats: list[str], source: Path) -> None:
        batch = BatchRun(detectors, folder / "out", Options(formats))
        deque(batch.run(find_sources([source])), maxlen=0)
        if error := next(filter(None, (outcome.error for outcome in batch.outcomes)), None):
            raise InputError(error)

    bare([left, right])
    for job, detectors, formats in (
        (f"predict with {right.name}", [right], ["image"]),
        ("compare", [left, right], []),
    ):
        for shot, source in sources.items():
            models = time_of(partial(bare, detectors), patience=1)
            each = time_of(partial(run, detectors, formats, source)) / SHOTS
            yield Timing(f"{job}, each {shot}", each, "the bare models", models, TARGET)
