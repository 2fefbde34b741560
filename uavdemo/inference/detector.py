"""A trained model, ready to be called on pictures from any thread."""

import copy
import hashlib
import math
import time
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from uavdemo.errors import InputError
from uavdemo.hardware import device_lock
from uavdemo.inference.adapters.table import open_foreign
from uavdemo.inference.base import Detector
from uavdemo.inference.dense import DenseDetector
from uavdemo.inference.lazy_network import LazyNetwork
from uavdemo.inference.nms import logit_threshold
from uavdemo.inference.ranges import Ranges, fingerprint, read_ranges
from uavdemo.inference.runtimes import make_runtime
from uavdemo.models.card import Card, read_card, shipped_models, weights_path
from uavdemo.models.names import folder_of
from uavdemo.models.size import gflops_at, stored_size

if TYPE_CHECKING:
    from uavdemo.models.network import Network

UPLOAD_PASSES, UPLOAD_SIZE, UPLOAD_CLASSES = 400, 1536, 100
UPLOAD_CANDIDATES = 60_000


class NetworkDetector(DenseDetector):
    card: Card

    def __init__(
        self,
        network: "Network | LazyNetwork",
        card: Card,
        runtime: str | None = None,
        ranges: Ranges | None = None,
    ) -> None:
        super().__init__(card.name, card.classes, card.input_size, card.confidence)
        self.card = card
        self._network = LazyNetwork.of(
            network if isinstance(network, LazyNetwork) else _for_inference(network)
        )
        self._cache = self._network.cache()
        # Building it is what checks the weights against the card.
        self.parameters, self.has_dcnv4 = self._cache.fact("facts", self._read_facts)
        self._make_runtime = partial(make_runtime, self._network, runtime, ranges)
        self._runtime, self._used_at = self._make_runtime(), math.inf
        self.runtime_name = self._runtime.name
        self.device, self.precision = self._runtime.device, self._runtime.precision
        self._ranges = ranges if ranges and self.precision == "int8" else {}
        self._running = device_lock(self.device)

    @property
    def network(self) -> "Network":
        """Plain torch, fused, in float32 on the CPU, whatever the runtime."""
        return self._network.module

    def prepare(self, width: int, height: int, size: int | None = None) -> None:
        passes = reversed(self.passes(width, height, size))
        for shape in dict.fromkeys((1, *each.letterbox.input_shape, 3) for each in passes):
            self._runtime.compile_ahead(shape)
            with self._running:
                self._runtime.prepare(shape)
                self._used_at = time.monotonic()

    def rest(self, idle_seconds: float) -> bool:
        if is_idle := time.monotonic() - self._used_at > idle_seconds:
            with self._running:
                self._runtime, self._used_at = self._make_runtime(), math.inf
        return is_idle

    def count_gflops(self, side: int) -> float:
        return gflops_at(side, self._cache.fact("flops", self._count_flops))

    def _read_facts(self) -> tuple[int, bool]:
        from uavdemo.models.network import count_parameters, has_dcnv4

        return count_parameters(self.network), has_dcnv4(self.network)

    def _count_flops(self) -> int:
        stored = stored_size(self.card.architecture)
        if stored and stored.parameters == self.parameters:  # so it has as many classes
            return stored.flops
        from uavdemo.models.flops import count_flops

        return count_flops(copy.deepcopy(self.network))

    @cached_property
    def _identity(self) -> str:
        return f"{self._network.digest} {fingerprint(self._ranges)}"

    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[np.ndarray, np.ndarray]:
        self._runtime.compile_ahead(pixels.shape)
        with self._running:
            _, boxes, class_logits = self._runtime(pixels, logit_threshold(conf))
            self._used_at = time.monotonic()
        return boxes, class_logits


def load(
    model: str | Path, runtime: str | None = None, trust: bool = False, *, bounded: bool = False
) -> Detector:
    """A shipped model by name, or any other by path, on the fastest runtime unless one is named.

    With `trust`, a model with layers of its own may run its code. `bounded` limits the time and
    memory that a stranger's file can take, and leaves nothing of it on disk.
    """
    detector = open_foreign(str(model), runtime, trust, bounded)
    if detector is None:
        if bounded:
            _check_affordable(read_card(model))
        detector = _open_ours(model, runtime, private=bounded)
    if bounded:
        detector.most_passes, detector.most_candidates = UPLOAD_PASSES, UPLOAD_CANDIDATES
    return detector


def _check_affordable(card: Card) -> None:
    if card.input_size > UPLOAD_SIZE or len(card.classes) > UPLOAD_CLASSES:
        raise InputError(
            f"{card.name}: an uploaded checkpoint may have up to {UPLOAD_CLASSES} classes, and an "
            f"input size of up to {UPLOAD_SIZE}"
        )


def _open_ours(model: str | Path, runtime: str | None, private: bool) -> Detector:
    path, card = weights_path(model), read_card(model)
    weights = path.read_bytes()  # now, as training may rewrite the file before they are needed
    digest = hashlib.sha256(weights).hexdigest()
    build = partial(_build, weights, card, path)
    network = LazyNetwork(build, f"{digest} {card.architecture} {len(card.classes)}", private)
    detector = NetworkDetector(network, card, runtime, read_ranges(model))
    detector.weights_digest = digest
    detector.origin = None if str(model) in shipped_models() else folder_of(path)
    return detector


def _build(weights: bytes, card: Card, path: Path) -> "Network":
    import torch

    from uavdemo.models.checkpoint import build_network

    with torch.inference_mode(False):  # whatever the mode of the caller who first needs it
        return _for_inference(build_network(weights, card, path))


def _for_inference(network: "Network") -> "Network":
    import torch

    return network.fused().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
