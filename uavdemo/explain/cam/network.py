"""The fast path for our own networks: a pass is kept, and a further map reruns only a part."""

from collections.abc import Sequence

import numpy as np
import torch
from cachetools import LRUCache

from uavdemo.explain.cam.anchors import anchors_behind
from uavdemo.explain.cam.forward import Forward
from uavdemo.explain.cam.gradients import levels_of, read_activations, read_gradients
from uavdemo.explain.cam.memory import large_computation
from uavdemo.explain.cam.methods import LayerReading
from uavdemo.explain.cam.sampling import sampling_points
from uavdemo.explain.options import LAYERS
from uavdemo.explain.passes import Passes, Target, remembering
from uavdemo.hardware import fast_dtype
from uavdemo.inference.detector import NetworkDetector
from uavdemo.inference.tiling import Pass

KEPT_BYTES = 180_000_000  # holds any two shipped models' passes over one 16:9 or 4:3 picture
KEPT_PASSES = 4

_forwards = remembering(
    LRUCache(KEPT_BYTES, lambda forward: max(forward.nbytes, KEPT_BYTES // KEPT_PASSES))
)


class NetworkReader:
    def __init__(self, detector: NetworkDetector) -> None:
        self._network = detector.network
        # In bfloat16 where the detector itself is rounded: twice as fast, in half the memory.
        native = fast_dtype(torch.device("cpu")) == torch.bfloat16
        self._half = native and detector.precision != "float32"
        self.layers = [name for name, layer in LAYERS.items() if levels_of(self._network, layer)]

    def read(
        self, passes: Passes, targets: Sequence[Target], layer: str, gradients: bool
    ) -> LayerReading:
        forward = self.forward(passes, targets[0].tile)
        if gradients:
            logits = anchors_behind(targets, forward.boxes, forward.scores)
            levels = read_gradients(forward, LAYERS[layer], logits)
        else:
            levels = read_activations(forward, LAYERS[layer])
        width, height = forward.letterbox.input_shape[::-1] / forward.letterbox.scale[:2]
        return LayerReading(levels, (0, 0, width, height))

    def sampling_points(self, passes: Passes, target: Target) -> np.ndarray:
        """For a head with DCNv4."""
        forward = self.forward(passes, target.tile)
        ((anchor, _),) = anchors_behind([target], forward.boxes, forward.scores)
        return sampling_points(forward, forward.cell(anchor))

    def forward(self, passes: Passes, tile: Pass) -> Forward:
        def run() -> Forward:
            with large_computation():
                return Forward(self._network, passes.image, tile, self._half)

        # A caller may have changed the weights.
        weights = hash(tuple(each.numpy(force=True).item(0) for each in self._network.parameters()))
        return _forwards((passes.key, weights, tile), run)
