"""Asking models about one picture. One that has answered already is not asked again."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from uavdemo.comparison.predictions import Predictions, Replay
from uavdemo.comparison.run import input_size
from uavdemo.data.pictures import read_image
from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.ui.compare.state import Answer, Look
from uavdemo.ui.layers import browser_layers
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings


def look_at(
    picture: Path,
    keys: Sequence[str],
    size: int | None,
    lowest: float,
    files: Mapping[str, Predictions],
    known: Look | None,
    settings: Settings,
) -> Look:
    """`files` holds those of the keys that are prediction files."""
    image = reread(picture, settings)
    layers = (known and known.layers) or browser_layers(picture, image)
    answers = dict(known.answers if known else {})
    for key in keys:
        if (key, size, lowest) not in answers:
            detector = files[key].on(picture) if key in files else get_detector(key, settings)
            answers[key, size, lowest] = ask(detector, image, lowest, size)
    return Look(picture, (image.shape[1], image.shape[0]), layers, answers)


def ask(detector: Detector, image: np.ndarray, conf: float, size: int | None) -> Answer:
    detector.prepare(image.shape[1], image.shape[0], size)  # compiling is not its speed
    started = time.perf_counter()
    found = detector(image, conf=conf, size=size)
    milliseconds = 1000 * (time.perf_counter() - started)
    timed = "" if isinstance(detector, Replay) else f"{milliseconds:,.0f} ms · "
    return Answer(
        detector.name,
        detector.origin,
        detector.classes,
        detector.card,
        detector.training,
        detector.notes,
        timed + detector.runtime_name,
        input_size(detector, image, size),
        found,
    )


def reread(picture: Path, settings: Settings) -> np.ndarray:
    if not picture.exists():
        raise InputError(f"{picture.name}: the upload has expired; open it again")
    return read_image(picture, settings.limits.pixels)
