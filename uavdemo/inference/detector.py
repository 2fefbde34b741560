"""A trained model, ready to be called on pictures from any thread."""

import copy
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import supervision as sv
import torch
from torch import Tensor

from uavdemo.errors import InputError
from uavdemo.files import digest
from uavdemo.hardware import device_lock
from uavdemo.inference.adapters.table import open_foreign
from uavdemo.inference.base import Detector
from uavdemo.inference.calibration import Ranges, fingerprint, read_ranges
from uavdemo.inference.dense import DenseDetector
from uavdemo.inference.fingerprint import module_digest
from uavdemo.inference.nms import logit_threshold
from uavdemo.inference.runtimes import SHAPES_KEPT, make_runtime, sparing_cores
from uavdemo.models.card import Card, read_card, shipped_models, weights_path
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.models.names import folder_of
from uavdemo.models.network import Network, count_parameters
from uavdemo.models.size import count_gflops

UPLOAD_PASSES, UPLOAD_SIZE, UPLOAD_CLASSES = 400, 2048, 100
UPLOAD_CANDIDATES = 60_000


class NetworkDetector(DenseDetector):
    card: Card

    def __init__(
        self, network: Network, card: Card, runtime: str | None = None, ranges: Ranges | None = None
    ) -> None:
        super().__init__(card.name, card.classes, card.input_size, card.confidence)
        self.card, self.network = card, network.fused()
        """Plain torch in float32 on the CPU, whatever the runtime."""
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._runtime = make_runtime(self.network, runtime, ranges)
        self.runtime_name = self._runtime.name
        self.device, self.precision = self._runtime.device, self._runtime.precision
        self.parameters = count_parameters(self.network)
        self._ranges = ranges if ranges and self.precision == "int8" else {}
        self._anchors = lru_cache(SHAPES_KEPT)(self.network.head.anchors)
        self._running = device_lock(self.device)

    def prepare(self, width: int, height: int, size: int | None = None) -> None:
        for each in reversed(self.passes(width, height, size)):
            with self._running, torch.no_grad():
                self._runtime.prepare((1, *each.letterbox.input_shape, 3))

    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        with sparing_cores(self._runtime):
            return super().detect(image, conf, size)

    def count_gflops(self, side: int) -> float:
        return count_gflops(copy.deepcopy(self.network), side)

    @cached_property
    def _identity(self) -> str:
        return module_digest(self.network) + fingerprint(self._ranges)

    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[Tensor, Tensor]:
        with self._running:
            likely = self._runtime(pixels, logit_threshold(conf))
        anchors = self._anchors(*pixels.shape[1:3])[likely.anchors]
        return self.network.head.decode(likely.boxes, anchors), likely.classes


def load(
    model: str | Path, runtime: str | None = None, trust: bool = False, *, bounded: bool = False
) -> Detector:
    """A shipped model by name, or any other by path, on the fastest runtime unless one is named.

    With `trust`, a model with layers of its own may run its code. `bounded` limits the time and
    memory that a stranger's file can take.
    """
    detector = open_foreign(str(model), runtime, trust, bounded)
    if detector is None:
        if bounded:
            _check_affordable(read_card(model))
        detector = _open_ours(model, runtime)
    if bounded:
        detector.most_passes, detector.most_candidates = UPLOAD_PASSES, UPLOAD_CANDIDATES
    return detector


def _check_affordable(card: Card) -> None:
    if card.input_size > UPLOAD_SIZE or len(card.classes) > UPLOAD_CLASSES:
        raise InputError(
            f"{card.name}: an uploaded checkpoint may have up to {UPLOAD_CLASSES} classes, and an "
            f"input size of up to {UPLOAD_SIZE}"
        )


def _open_ours(model: str | Path, runtime: str | None) -> Detector:
    detector = NetworkDetector(*load_checkpoint(model), runtime, read_ranges(model))
    path = weights_path(model)
    detector.weights_digest = digest(path)
    detector.origin = None if str(model) in shipped_models() else folder_of(path)
    return detector
