"""Asking two models about one picture, and writing out their answers."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from uavdemo.comparison.agreement import class_keys
from uavdemo.comparison.outputs import FrameDetections, Outputs
from uavdemo.comparison.writers import Shot
from uavdemo.data.pictures import read_image
from uavdemo.data.saving import save_picture
from uavdemo.data.sources import uploaded_sources
from uavdemo.errors import InputError
from uavdemo.ui.compare.visit import Answer, Comparison
from uavdemo.ui.layers import browser_layers
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings


def compare_picture(
    picture: Path, keys: Sequence[str], conf: float, settings: Settings
) -> Comparison:
    image = read_image(picture, settings.limits.pixels)
    answers = ask(image, keys, conf, settings)
    size = image.shape[1], image.shape[0]
    return Comparison(picture, size, browser_layers(picture, image), answers)


def with_models(
    shown: Comparison, keys: Sequence[str], conf: float, settings: Settings
) -> Comparison:
    """The same picture under other models. One that has answered already is not asked again."""
    answers = ask(reread(shown, settings), keys, conf, settings, shown.answers)
    return replace(shown, answers=answers)


def ask(
    image: np.ndarray,
    keys: Sequence[str],
    conf: float,
    settings: Settings,
    known: Sequence[Answer] = (),
) -> list[Answer]:
    answers = {answer.key: answer for answer in known}
    for key in keys:
        if key not in answers:
            detector = get_detector(key, settings)
            detector.prepare(image.shape[1], image.shape[0])  # compiling is not its speed
            started = time.perf_counter()
            found = detector(image, conf=conf)
            milliseconds = 1000 * (time.perf_counter() - started)
            facts = detector.name, detector.origin, detector.classes, detector.training
            answers[key] = Answer(key, *facts, detector.runtime_name, milliseconds, found)
    return [answers[key] for key in keys]


def reread(shown: Comparison, settings: Settings) -> np.ndarray:
    if not shown.picture.exists():
        raise InputError(f"{shown.picture.name}: the upload has expired; open it again")
    return read_image(shown.picture, settings.limits.pixels)


def write_results(
    shown: Comparison,
    conf: float,
    hidden: Collection[str],
    formats: Sequence[str],
    folder: Path,
    settings: Settings,
) -> None:
    """Write what the viewer shows at this threshold, without the hidden classes."""
    image = reread(shown, settings)
    found = [
        each.select(
            (np.asarray(each.confidence) >= conf) & ~np.isin(class_keys(each), list(hidden))
        )
        for each in (answer.found for answer in shown.answers)
    ]
    detections = FrameDetections(Shot(uploaded_sources([shown.picture])[0], *shown.size), found)
    with Outputs(folder, shown.answers, formats) as outputs:
        outputs.record(detections)
        for stem, drawing in outputs.draw(image, detections):
            save_picture(drawing, stem)
