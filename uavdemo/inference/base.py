"""The interface that every model is used through."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import supervision as sv

from uavdemo.classes import check_class_names
from uavdemo.errors import InputError
from uavdemo.inference.fingerprint import fingerprint_of
from uavdemo.inference.tiling import Pass, Scan, count_passes, plan_passes
from uavdemo.models.card import Card, Training
from uavdemo.models.limits import (
    LOWEST_CONFIDENCE,
    SECOND_GUESS_CEILING,
    check_confidence,
    check_size,
)
from uavdemo.models.size import PAPER_SIDE

if TYPE_CHECKING:
    from uavdemo.inference.differentiable import Differentiable


class Detector(ABC):
    """A subclass writes `detect` and states what it knows. A fact that is unknown is None."""

    card: Card | None = None  # only our own checkpoints have one
    origin: str | None = None  # a word that tells it from a namesake, such as its folder
    weights_digest: str | None = None  # of the file that it was loaded from
    parameters: int | None = None  # after fusing
    device: str | None = None  # "cpu", "cuda" or "mps"
    precision: str | None = None  # "float32", "float16", "bfloat16" or "int8"
    runtime_name: str = "its own code"  # for display only
    nms_iou: float | None = None  # None where we run no NMS
    most_passes: int = 2000  # over one picture
    most_candidates: int | None = None  # for one pass's NMS, whose time grows with their square
    notes: tuple[str, ...] = ()  # to show after its name, such as why it runs slowly

    def __init__(
        self,
        name: str,
        classes: Sequence[str],
        input_size: int | None,
        confidence: float = Card.confidence,
    ) -> None:
        """Without an `input_size`, it is given each picture whole and at its own size."""
        self.name, self.classes = name, check_class_names(classes, name)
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
        return self.scan(image, conf, size).finish()

    def scan(self, image: np.ndarray, conf: float | None = None, size: int | None = None) -> Scan:
        """A call that is made one pass at a time."""
        check_image(image)
        passes = self.passes(image.shape[1], image.shape[0], size)
        return Scan(self.detect, image, self.threshold(conf), passes, self.guess_ceiling)

    def passes(self, width: int, height: int, size: int | None = None) -> list[Pass]:
        """How a call sees a picture of this size. The last pass sees all of it."""
        if size is None and self.input_size:
            side = self._usual_size(1, 1)
            if (count := count_passes(width, height, side)) > self.most_passes:
                raise InputError(
                    f"{self.name}: would cut a picture of {width}×{height} into {count:,} "
                    f"tiles, and the limit is {self.most_passes:,}. Choose a size to see it whole"
                )
            passes = plan_passes(width, height, side)
            return [replace(each, long_side=self._usual_size(*each.sides)) for each in passes]
        whole = (0, 0, width, height)
        return [Pass(whole, max(width, height) if size is None else check_size(size), whole, 0)]

    def candidates(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        """As `detect`, but before any NMS of ours: every class of every anchor above `conf`."""
        return self.detect(image, conf, size)

    def differentiable(self) -> "Differentiable | None":
        """For gradient heatmaps of a foreign torch model. Ours are read through `network`."""
        return None

    def threshold(self, conf: float | None) -> float:
        return self.confidence if conf is None else check_confidence(conf)

    def prepare(self, width: int, height: int, size: int | None = None) -> None:  # noqa: B027
        """Do now whatever the first such call would have to wait for. Most have nothing to do."""

    def rest(self, idle_seconds: float) -> bool:
        """If it has lain unused this long, drop what only speeds its next call, and say so."""
        return False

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

    def _usual_size(self, width: int, height: int) -> int:
        """The long side at which it sees a picture of this shape, unless asked for another."""
        return self.input_size or max(width, height)

    def _detections(
        self, xyxy: np.ndarray, scores: np.ndarray, class_ids: np.ndarray, conf: float
    ) -> sv.Detections:
        """What `detect` returns, from boxes that are clipped to the picture."""
        xyxy, scores = xyxy.astype(np.float32), scores.astype(np.float32)
        seen = (xyxy[:, 2:] > xyxy[:, :2]).all(1)  # a box in the padding is clipped to nothing
        rows = np.flatnonzero(seen & (scores >= max(conf, LOWEST_CONFIDENCE)))
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        ids = class_ids[rows].astype(np.int64)
        names = np.array(self.classes)[ids]
        return sv.Detections(xyxy[rows], None, scores[rows], ids, data={"class_name": names})


def check_image(image: object) -> None:
    wanted = "A picture is a uint8 array of H×W×3, as read_image gives"
    if not isinstance(image, np.ndarray):
        raise InputError(f"{wanted}; got a {type(image).__name__}")
    if image.shape[2:] != (3,) or image.dtype != np.uint8 or not image.size:
        raise InputError(f"{wanted}; got {image.dtype} {image.shape}")
