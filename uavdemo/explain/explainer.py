"""One detector on one picture, ready for any number of questions."""

import hashlib
import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import supervision as sv
import torch
from cachetools import LRUCache, cached

from uavdemo.errors import InputError
from uavdemo.explain.candidates import PASS_SCORE, Candidate, behind
from uavdemo.explain.forward import Forward
from uavdemo.explain.gradients import levels_of, read_activations, read_gradients
from uavdemo.explain.heat import Grid, Heat
from uavdemo.explain.memory import large_computation
from uavdemo.explain.methods import GRADIENT_FREE, heat_of
from uavdemo.explain.options import LAYERS
from uavdemo.hardware import fast_dtype
from uavdemo.inference.base import Detector, check_image
from uavdemo.inference.detector import NetworkDetector
from uavdemo.inference.tiling import Pass, detect_whole, plan_passes

T = TypeVar("T")

KEPT_BYTES = 180_000_000  # holds any two shipped models' passes over one 16:9 or 4:3 picture
KEPT_PASSES = 4
TILE = "tile"  # in a detection's data: which of the picture's passes found it


def detect(
    detector: Detector, image: np.ndarray, conf: float | None = None, size: int | None = None
) -> sv.Detections:
    """What `detector(image, conf, size)` finds, each box marked with the pass that found it."""
    tiles = itertools.count()

    def marked(found: sv.Detections) -> sv.Detections:
        found.data[TILE] = np.full(len(found), next(tiles))
        found.data[PASS_SCORE] = np.array(found.confidence)
        return found

    if len(_passes(detector, image, size)) == 1:
        return marked(detector(image, conf, size))
    return detect_whole(
        lambda *arguments: marked(detector.detect(*arguments)),
        image,
        detector.threshold(conf),
        _passes(detector, image, size),
    )


class Explainer:
    """The detections are the detector's own; maps come from its torch network, on the CPU."""

    def __init__(
        self,
        detector: Detector,
        image: np.ndarray,
        conf: float | None = None,
        size: int | None = None,
        found: sv.Detections | None = None,
    ) -> None:
        """`found`, if given, is what `detect` returned for the same arguments."""
        if not isinstance(detector, NetworkDetector):
            raise InputError(
                f"{detector.name}: an Ultralytics .pt model can be compared and scored, but not "
                "explained. Heatmaps need a shipped model or a checkpoint from `uavdemo train`"
            )
        check_image(image)
        self.detector, self.network, self.image = detector, detector.network, image
        self.conf = detector.threshold(conf)
        self.size = image.shape[1], image.shape[0]
        self.passes = _passes(detector, image, size)
        if found is None:
            key = self._key, self.conf, size
            found = _detections(key, lambda: detect(detector, image, conf, size))
        self.found: sv.Detections = found

    def forward(self, tile: int) -> Forward:
        plan = self.passes[tile]
        return _forwards((self._key, plan), lambda: _run(self, plan))

    def candidate_behind(self, index: int) -> Candidate:
        """The anchor that gave one of `found`."""
        tile = int(self.found.data[TILE][index])
        return behind(self.found.select([index]), self.forward(tile), tile)[0]

    def check_layer(self, layer: str) -> None:
        if not levels_of(self.network, layer):
            present = ", ".join(name for name in LAYERS if levels_of(self.network, name))
            raise InputError(f"{self.detector.name} has no {layer}; it has {present}")

    def heat_of_all(self, found: sv.Detections, method: str, layer: str) -> Heat:
        """For any part of `found`. A tile without one of them is not run, and stays cold."""
        grids: list[Grid] = []
        for tile in sorted(set(map(int, found.data.get(TILE, ())))):
            own = found.select(np.asarray(found.data[TILE]) == tile)
            grids += self.heats(behind(own, self.forward(tile), tile), [method], layer)[0].grids
        return Heat(self.size, tuple(grids))

    def heats(self, targets: Sequence[Candidate], methods: Sequence[str], layer: str) -> list[Heat]:
        """Each method's map for some candidates of one pass, from one backward pass."""
        forward, heats = self.forward(targets[0].tile), []
        needs_gradients = set(methods) != {GRADIENT_FREE}
        gradients = read_gradients(forward, layer, targets) if needs_gradients else []
        for method in methods:
            readings = read_activations(forward, layer) if method == GRADIENT_FREE else gradients
            levels = {reading.level: heat_of(reading, method) for reading in readings}
            grids = [Grid.of(levels, forward)] if levels else []
            heats.append(Heat(self.size, tuple(grid for grid in grids if grid.cells.any())))
        return heats

    @cached_property
    def _key(self) -> tuple:
        """By content, since a caller may have drawn on the picture or changed the weights."""
        digest = hashlib.sha256(np.ascontiguousarray(self.image).data).digest()
        weights = hash(tuple(each.numpy(force=True).item(0) for each in self.network.parameters()))
        return weakref.ref(self.detector), weights, self.size, digest


def forget() -> None:
    """Drop the passes and detections that are kept for further questions."""
    _forwards.cache_clear()
    _detections.cache_clear()


def _remembering(cache: LRUCache) -> Any:
    """A function of a key and a way to compute its value, which computes each value once."""

    def recall(_key: object, compute: Callable[[], T]) -> T:
        return compute()

    return cached(cache, lambda key, _: key, condition=threading.Condition())(recall)


_detections = _remembering(LRUCache(KEPT_PASSES))
_forwards = _remembering(
    LRUCache(KEPT_BYTES, lambda forward: max(forward.nbytes, KEPT_BYTES // KEPT_PASSES))
)


def _run(explainer: Explainer, plan: Pass) -> Forward:
    """In bfloat16 where the detector itself runs so: twice as fast, in half the memory."""
    native = fast_dtype(torch.device("cpu")) == torch.bfloat16
    half = native and "bfloat16" in explainer.detector.runtime_name
    with large_computation():
        return Forward(explainer.network, explainer.image, plan, half)


def _passes(detector: Detector, image: np.ndarray, size: int | None) -> list[Pass]:
    height, width = image.shape[:2]
    whole = 0, 0, width, height
    if size is None:
        return plan_passes(width, height, detector.input_size or max(width, height))
    return [Pass(whole, int(size), whole, 0)]
