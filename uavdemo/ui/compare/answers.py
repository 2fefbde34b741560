"""Asking models about one picture. One that has answered already is not asked again."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import supervision as sv

from uavdemo.comparison.drawing import shrunk
from uavdemo.comparison.predictions import Predictions
from uavdemo.comparison.replay import Replay
from uavdemo.comparison.run import input_size
from uavdemo.data.pictures import picture_size, read_draft, read_image
from uavdemo.inference.base import Detector
from uavdemo.turns import turn
from uavdemo.ui.compare.state import Answer, Look
from uavdemo.ui.layers import browser_layers, draft_layers
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings


@dataclass(frozen=True)
class Question:
    """What to ask about a picture, in a form that can be sent to another process."""

    picture: Path
    keys: Sequence[str]  # of those that have not answered yet
    size: int | None
    lowest: float
    files: Mapping[str, Predictions]  # those of the keys that are prediction files
    known: Look | None
    settings: Settings

    @property
    def is_answered(self) -> bool:
        return not self.keys and bool(self.known and self.known.layers)

    def detectors(self) -> dict[str, Detector]:
        return {
            key: self.files[key].on(self.picture)
            if key in self.files
            else get_detector(key, self.settings)
            for key in self.keys
        }

    def glance_side(self) -> int | None:
        """The picture's long side in `glance_at`. None if no model cuts it into tiles."""
        shape = picture_size(self.picture)
        plans = [detector.passes(*shape, self.size) for detector in self.detectors().values()]
        sides = [plan[-1].long_side for plan in plans if len(plan) > 1]
        return math.ceil(max(sides) * max(shape) / _frame_shape(*shape)[0]) if sides else None

    def answered(self, look: Look, answers: Mapping[str, Answer]) -> Look:
        new = {(key, self.size, self.lowest): answer for key, answer in answers.items()}
        return replace(look, answers=look.answers | new)


def look_at(question: Question) -> Look:
    image, look = _opened(question)
    answers = {
        key: ask(detector, image, question.lowest, question.size)
        for key, detector in question.detectors().items()
    }
    return question.answered(look, answers)


def glance_at(question: Question, side: int) -> Look:
    """One pass of each model over the whole picture, which is decoded no finer than they see it."""
    known, shape, answers = question.known, picture_size(question.picture), {}
    draft = read_draft(question.picture, side)
    draft = shrunk(draft, side) if max(draft.shape) > 2 * side else draft
    frame, scale = _as_video_frame(draft), np.tile(np.divide(shape, draft.shape[1::-1]), 2)
    for key, detector in question.detectors().items():
        whole = detector.passes(*shape, question.size)[-1]
        found = detector.detect(frame, question.lowest, whole.long_side)
        if not isinstance(detector, Replay):
            found.xyxy = (found.xyxy * scale).clip(0, shape * 2)
            found = found.select((found.xyxy[:, 2:] > found.xyxy[:, :2]).all(axis=1))
        answers[key] = _answer(detector, shape, question.size, found)
    layers = (known and known.layers) or draft_layers(draft, shape)
    look = Look(question.picture, shape, layers, known.answers if known else {})
    return question.answered(look, answers)


def _frame_shape(width: int, height: int) -> tuple[int, int]:
    """16:9, for which the models are compiled at the start. Any other shape would take seconds."""
    unit = max(math.ceil(width / 16), math.ceil(height / 9))
    return 16 * unit, 9 * unit


def _as_video_frame(image: np.ndarray) -> np.ndarray:
    width, height = _frame_shape(image.shape[1], image.shape[0])
    margins = 0, height - image.shape[0], 0, width - image.shape[1]
    return cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT)


class Survey:
    """`look_at`, a pass at a time. The models alternate, so that they fill in the same places."""

    def __init__(self, question: Question) -> None:
        image, self._look = _opened(question)
        self._question, self._detectors = question, question.detectors()
        for detector in self._detectors.values():
            with turn():
                detector.prepare(*self._look.shape, question.size)
        self._scans = {
            key: detector.scan(image, question.lowest, question.size)
            for key, detector in self._detectors.items()
        }
        self.total = sum(scan.left for scan in self._scans.values())

    def rounds(self) -> Iterator[int]:
        """Yields the number of passes done, each time that every model has made another."""
        while scans := [scan for scan in self._scans.values() if scan.left]:
            for scan in scans:
                scan.step()
            yield self.total - sum(scan.left for scan in self._scans.values())

    def look(self, final: bool) -> Look:
        answers, question = {}, self._question
        for key, scan in self._scans.items():
            found = scan.finish() if final else scan.so_far()
            seconds = scan.seconds if final else None
            detector, shape = self._detectors[key], self._look.shape
            answers[key] = _answer(detector, shape, question.size, found, seconds)
        return question.answered(self._look, answers)


def ask(detector: Detector, image: np.ndarray, conf: float, size: int | None) -> Answer:
    shape = image.shape[1], image.shape[0]
    with turn():
        detector.prepare(*shape, size)  # compiling is not its speed
    started = time.perf_counter()
    found = detector(image, conf=conf, size=size)
    return _answer(detector, shape, size, found, time.perf_counter() - started)


def _opened(question: Question) -> tuple[np.ndarray, Look]:
    picture, known = question.picture, question.known
    image = read_image(picture)
    with turn():
        layers = (known and known.layers) or browser_layers(picture, image)
    shape = image.shape[1], image.shape[0]
    return image, Look(picture, shape, layers, dict(known.answers if known else {}))


def _answer(
    detector: Detector,
    shape: tuple[int, int],
    size: int | None,
    found: sv.Detections,
    seconds: float | None = None,
) -> Answer:
    timed = (
        "" if seconds is None or isinstance(detector, Replay) else f"{1000 * seconds:,.0f} ms · "
    )
    return Answer(
        detector.name,
        detector.origin,
        detector.classes,
        detector.card,
        detector.training,
        detector.notes,
        timed + detector.runtime_name,
        input_size(detector, shape, size),
        found,
    )
