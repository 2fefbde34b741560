"""A user's own Ultralytics `.pt`. Once its conversion is cached, it runs without torch."""

import hashlib
import json
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uavdemo.hardware import device_lock
from uavdemo.inference.adapters.checked_runtime import CheckedRuntime
from uavdemo.inference.adapters.foreign import blamed_on
from uavdemo.inference.adapters.yolo_layout import Frame, Layout
from uavdemo.inference.adapters.yolo_model import YoloDetector
from uavdemo.inference.lazy_network import LazyNetwork
from uavdemo.inference.likely import Likely
from uavdemo.models.card import Training, parse_card
from uavdemo.models.names import model_name, origin_of

if TYPE_CHECKING:
    from uavdemo.inference.adapters.ultralytics_network import BareYolo
    from uavdemo.inference.differentiable import Differentiable


class UltralyticsDetector(YoloDetector):
    def __init__(self, path: Path, runtime: str | None = None, trust: bool = False) -> None:
        content = path.read_bytes()  # now, as training may rewrite the file at any moment
        self.origin, self.weights_digest = origin_of(path), hashlib.sha256(content).hexdigest()
        build = partial(_build, content, path, trust)
        self._network = LazyNetwork(build, self.weights_digest + _ultralytics_digest())
        facts = _facts(self._network)
        self._training = parse_card(facts["card"], path).training if facts["card"] else None
        self._stride, self.parameters = facts["stride"], facts["parameters"]
        size, layout = facts["size"], Layout(**facts["layout"])
        super().__init__(model_name(path), facts["classes"], size, layout)
        self._runtime = CheckedRuntime(self._network, layout, runtime, self.frame(16, 9, size))
        self.runtime_name = self._runtime.name
        self.device, self.precision = self._runtime.device, self._runtime.precision
        self._running = device_lock(self.device)

    @property
    def training(self) -> Training | None:
        return self._training

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._runtime.notes)

    def frame(self, width: int, height: int, size: int) -> Frame:
        if self.layout.queries:
            square = (self._square(size),) * 2
            return Frame((width, height), square, square)
        return Frame.around(width, height, size, self._stride)

    def prepare(self, width: int, height: int, size: int | None = None) -> None:
        for each in reversed(self.passes(width, height, size)):
            columns, rows = self.frame(*each.sides, each.long_side).padded
            with self._running, blamed_on(self.name):
                self._runtime.prepare((1, rows, columns, 3))

    def count_gflops(self, side: int) -> float | None:
        def count() -> float | None:
            from uavdemo.inference.adapters.ultralytics_network import count_gflops

            with self._running:
                return count_gflops(self._network.module, self._square(side), self.device)

        return self._network.cache().fact(("gflops", side), count)

    def differentiable(self) -> "Differentiable":
        return self._differentiable

    @cached_property
    def _differentiable(self) -> "Differentiable":
        from uavdemo.inference.adapters.ultralytics_network import differentiable

        return differentiable(self._network.module, self.frame, self.name)

    @cached_property
    def _identity(self) -> str | None:
        return self._network.digest

    def _square(self, side: int) -> int:
        return Frame.around(1, 1, side, self._stride).padded[0]

    def _run(self, pixels: np.ndarray, least: float) -> Likely:
        with self._running:
            return self._runtime(pixels, least)


def _build(content: bytes, path: Path, trust: bool) -> "BareYolo":
    from uavdemo.inference.adapters.ultralytics_network import BareYolo

    return BareYolo(content, path, trust)


def _facts(network: LazyNetwork) -> dict[str, Any]:
    if stored := network.cache().read("facts"):
        return json.loads(stored)
    if network.module.has_own_code:  # which can change with no trace in any file that we know of
        network.digest = None
    network.cache().write("facts", json.dumps(network.module.facts).encode())
    return network.module.facts


@cache
def _ultralytics_digest() -> str:
    """Researchers edit their copy of Ultralytics in place."""
    spec = find_spec("ultralytics")
    files = sorted(Path(spec.origin).parent.rglob("*.py")) if spec and spec.origin else []
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
