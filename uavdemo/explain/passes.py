"""One detector's passes over one picture. Every box and score here is the detector's own."""

import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import supervision as sv
from cachetools import LRUCache, cached

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.explain.geometry import SAME_BOX, overlaps
from uavdemo.explain.options import Box
from uavdemo.inference.base import Detector, check_image
from uavdemo.inference.tiling import Pass
from uavdemo.models.limits import LOWEST_CONFIDENCE
from uavdemo.turns import turn

T = TypeVar("T")

KEPT_RESULTS = 32
_caches: list[Any] = []


@dataclass(frozen=True)
class Target:
    """A box that can be explained, as the pass that gave it scored it."""

    tile: Pass
    box: Box
    class_id: int
    score: float
    before_nms: bool = False


class Passes:
    def __init__(self, detector: Detector, image: np.ndarray, size: int | None = None) -> None:
        check_image(image)
        self.detector, self.image, self.input_size = detector, image, size
        self.size = image.shape[1], image.shape[0]
        self.tiles = detector.passes(*self.size, size)
        self._found: dict[tuple[Pass, float, bool], sv.Detections] = {}

    def detections(self, conf: float) -> sv.Detections:
        """What a call of the detector gives."""
        return self.recall(
            (conf, self.input_size), lambda: self.detector(self.image, conf, self.input_size)
        )

    def run(
        self, pixels: np.ndarray, conf: float, long_side: int, before_nms: bool = False
    ) -> sv.Detections:
        """One pass over any pixels."""
        run = self.detector.candidates if before_nms else self.detector.detect
        with turn():
            return run(pixels, max(conf, LOWEST_CONFIDENCE), long_side)

    def found_in(self, tile: Pass, conf: float = 0, before_nms: bool = False) -> sv.Detections:
        """The pass's boxes in the picture's pixels, before the passes are merged."""
        if (key := (tile, conf, before_nms)) not in self._found:
            found = self.run(tile.crop(self.image), conf, tile.long_side, before_nms)
            found.xyxy = found.xyxy + np.array(tile.region[:2] * 2, np.float32)
            self._found[key] = found
        return self._found[key]

    def candidates_at(self, point: np.ndarray) -> list[tuple[Pass, sv.Detections]]:
        """Of each pass that answers for the point: all its boxes before the threshold and NMS."""
        return [
            (tile, self.found_in(tile, before_nms=True))
            for tile in self.tiles
            if self.answers_for(tile, point[None])[0]
        ]

    def answers_for(self, tile: Pass, points: np.ndarray) -> np.ndarray:
        return tile.keeps(np.tile(points, 2), *self.size)

    def targets(self, found: sv.Detections) -> list[Target]:
        """For any of the detector's detections, each with the pass that gave it."""
        scores, classes = np.asarray(found.confidence), np.asarray(found.class_id)
        if len(self.tiles) == 1:
            rows = zip(found.xyxy.tolist(), classes.tolist(), scores.tolist(), strict=True)
            return [Target(self.tiles[0], tuple(box), *row) for box, *row in rows]
        targets: dict[int, Target] = {}
        for tile in self.tiles:
            for row in set(np.flatnonzero(tile.keeps(found.xyxy, *self.size)).tolist()) - set(
                targets
            ):
                own = self.found_in(tile, min(LOWEST_SCORE, float(scores.min())))
                if (score := score_of(found.xyxy[row], classes[row], own)) is not None:
                    box = tuple(found.xyxy[row].tolist())
                    targets[row] = Target(tile, box, int(classes[row]), score)
        return [targets[row] for row in sorted(targets)]

    def recall(self, what: Hashable, compute: Callable[[], T]) -> T:
        """A small result about this detector and picture, which is computed once."""
        return _results((self.key, what), compute)

    @cached_property
    def key(self) -> tuple:
        """By content, since a caller may have drawn on the picture."""
        digest = hashlib.sha256(np.ascontiguousarray(self.image).data).digest()
        # Nothing tells whether a user's function still answers as it did.
        weights = self.detector.weights_digest or self.detector.fingerprint or object()
        return weakref.ref(self.detector), weights, self.size, digest


def score_of(box: np.ndarray | Box, class_id: int, found: sv.Detections) -> float | None:
    """The score that this very box has among some detections, if it is one of them."""
    same = (overlaps(box, found.xyxy) >= SAME_BOX) & (found.class_id == class_id)
    return float(np.asarray(found.confidence)[same].max()) if same.any() else None


def remembering(cache: LRUCache) -> Any:
    """A function of a key and a way to compute its value, which computes each value once."""

    def recall(_key: object, compute: Callable[[], T]) -> T:
        return compute()

    _caches.append(cached(cache, lambda key, _: key, condition=threading.Condition())(recall))
    return _caches[-1]


def forget() -> None:
    """Drop all that is kept for further questions."""
    for cache in _caches:
        cache.cache_clear()


_results = remembering(LRUCache(KEPT_RESULTS))
