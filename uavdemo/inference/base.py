"""The interface that every model is used through."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import supervision as sv

from uavdemo.errors import InputError
from uavdemo.inference.fingerprint import fingerprint_of
from uavdemo.inference.tiling import Pass, detect_whole, plan_passes
from uavdemo.models.card import Card, Training
from uavdemo.models.limits import SECOND_GUESS_CEILING, check_confidence, check_size

PAPER_SIDE = 640  # GFLOPs are quoted for a square of this side


class Detector(ABC):
    """A subclass writes `detect` and states what it knows. A fact that is unknown is None."""

    card: Card | None = None  # only our own checkpoints have one
    origin: str | None = None  # a word that tells it from a namesake, such as its folder
    weights_digest: str | None = None  # of the file that it was loaded from
    parameters: int | None = None  # after fusing
    device: str | None = None  # "cpu", "cuda" or "mps"
    precision: str | None = None  # "float32", "float16", "bfloat16" or "int8"
    runtime_name: str = "its own code"  # for display only
    notes: tuple[str, ...] = ()  # sentences for the user, such as why it runs slowly

    def __init__(
        self,
        name: str,
        classes: Sequence[str],
        input_size: int | None,
        confidence: float = Card.confidence,
    ) -> None:
        """Without an `input_size`, it is given each picture whole and at its own size."""
        self.name, self.classes = name, list(classes)
        self.input_size, self.confidence = input_size, confidence

    @abstractmethod
    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        """One pass over all of an RGB picture, seen at a long side of `size`.

        The boxes that score `conf` or more, best first, in the picture's pixels and with their
        `class_name`. A score must not depend on `conf`.
        """

    def __call__(
        self, image: np.ndarray, conf: float | None = None, size: int | None = None
    ) -> sv.Detections:
        """The objects in an RGB picture, best first. `conf` defaults to the model's `confidence`.

        `size` is the long side of one pass over the whole picture; None tiles where that helps.
        """
        check_image(image)
        passes = self.passes(image.shape[1], image.shape[0], size)
        return detect_whole(self.detect, image, self.threshold(conf), passes, self.guess_ceiling)

    def passes(self, width: int, height: int, size: int | None = None) -> list[Pass]:
        """How a call sees a picture of this size. The last pass sees all of it."""
        if size is None and self.input_size:
            return plan_passes(width, height, self.input_size)
        whole = (0, 0, width, height)
        return [Pass(whole, max(width, height) if size is None else check_size(size), whole, 0)]

    def threshold(self, conf: float | None) -> float:
        return self.confidence if conf is None else check_confidence(conf)

    def prepare(self, width: int, height: int, size: int | None = None) -> None:  # noqa: B027
        """Do now whatever the first such call would have to wait for. Most have nothing to do."""

    @property
    def guess_ceiling(self) -> float:
        """Second guesses at an object score less than this."""
        return min(SECOND_GUESS_CEILING, self.confidence)

    @property
    def training(self) -> Training | None:
        return self.card.training if self.card else None

    @cached_property
    def gflops(self) -> float | None:
        return self.count_gflops(PAPER_SIDE)

    def count_gflops(self, side: int) -> float | None:
        """Of the convolutions and matrix products in one pass over a square picture."""
        return None

    @property
    def fingerprint(self) -> str | None:
        """Differs whenever the boxes could. None if that cannot be known, so store no boxes."""
        if self._identity is None:
            return None
        settings = self.classes, self.input_size, self.guess_ceiling
        return fingerprint_of(self._identity, settings, self.runtime_name, self.device)

    @cached_property
    def _identity(self) -> str | None:
        """A digest of all that shapes the boxes, besides our code and the facts above."""
        return self.weights_digest


def check_image(image: object) -> None:
    wanted = "A picture is a uint8 array of H×W×3, as read_image gives"
    if not isinstance(image, np.ndarray):
        raise InputError(f"{wanted}; got a {type(image).__name__}")
    if image.shape[2:] != (3,) or image.dtype != np.uint8 or not image.size:
        raise InputError(f"{wanted}; got {image.dtype} {image.shape}")
