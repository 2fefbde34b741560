"""Any other torch model, read through hooks on the layers that its adapter names."""

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor

from uavdemo.explain.cam.anchors import anchors_behind
from uavdemo.explain.cam.memory import large_computation
from uavdemo.explain.cam.methods import LayerReading, Reading, as_array
from uavdemo.explain.passes import Passes, Target
from uavdemo.inference.adapters.foreign import blamed_on
from uavdemo.inference.differentiable import Differentiable


class HookedReader:
    def __init__(self, model: Differentiable) -> None:
        self._model, self.layers = model, list(model.layers)

    def read(
        self, passes: Passes, targets: Sequence[Target], layer: str, gradients: bool
    ) -> LayerReading:
        with blamed_on(passes.detector.name, "gives no gradients"):
            return self._read(passes, targets, layer, gradients)

    @torch.inference_mode(False)
    def _read(
        self, passes: Passes, targets: Sequence[Target], layer: str, gradients: bool
    ) -> LayerReading:
        tile, maps = targets[0].tile, list[Tensor]()
        # One computation at a time, so the hooks see no other thread's pass.
        with large_computation(), torch.set_grad_enabled(gradients), ExitStack() as hooks:
            for module in self._model.layers[layer]:
                hooks.enter_context(
                    module.register_forward_hook(lambda *call: maps.append(call[2]))
                )
            boxes, logits, extent = self._model.run(tile.crop(passes.image), tile.long_side)
            if not gradients:
                return LayerReading([Reading(as_array(each)) for each in maps], extent)
            in_picture = boxes + np.array(tile.region[:2] * 2)
            chosen = anchors_behind(targets, in_picture, as_array(logits.sigmoid()))
            total = torch.stack([logits[each] for each in chosen]).sum()
            slopes = torch.autograd.grad(total, maps, allow_unused=True)
        readings = [
            Reading(as_array(features), as_array(slope))
            for features, slope in zip(maps, slopes, strict=True)
            if slope is not None and slope.any()
        ]
        return LayerReading(readings, extent)
