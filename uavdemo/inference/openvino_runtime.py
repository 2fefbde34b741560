"""OpenVINO on x86 CPUs: converted once from the torch network, compiled for each input shape."""

from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import nn

from uavdemo.hardware import fit_threads
from uavdemo.inference.calibration import Ranges, fingerprint
from uavdemo.inference.fingerprint import fingerprint_of, module_digest
from uavdemo.inference.graph import FromBytes, Likely, likely_anchors, pick_likely, trace
from uavdemo.inference.int8_graph import to_int8
from uavdemo.inference.openvino_cache import cached_graph
from uavdemo.inference.openvino_import import openvino
from uavdemo.inference.sparse_boxes import BoxTowers, without_box_towers

SHAPES_KEPT = 2  # each holds its own copy of the weights


class OpenVinoRuntime:
    """With `ranges`, most convolutions run in int8, and the rest in the CPU's fastest float."""

    device, own_threads = "cpu", True

    def __init__(
        self,
        network: nn.Module,
        ranges: Ranges | None = None,
        example: tuple[int, ...] = (1, 64, 96, 3),
        source: str | None = "",
    ) -> None:
        """It is traced at the shape of `example`.

        `source` is a digest of what shapes the graph besides the weights and our code. If that is
        unknown, the graph is not cached.
        """
        self._example, self._source = example, source
        self._network, self._ranges = network, ranges or {}
        native = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._precision = "bf16" if native else "f32"
        floats = "bfloat16" if native else "float32"
        self.precision = "int8" if ranges else floats
        self.name = f"OpenVINO {'int8/' if ranges else ''}{floats}"
        self._threads = fit_threads()
        self._for_shape = lru_cache(SHAPES_KEPT)(self._compile_trunk)
        self._shape: tuple[int, ...] = ()

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        boxes, classes = map(torch.from_numpy, self._infer(pixels))
        return pick_likely(boxes, classes, least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        if shape != self._shape:
            if self._shape:  # its activations take up to 400 MB
                self._for_shape(self._shape).release_memory()
            self._request = self._for_shape(shape).create_infer_request()
            self._shape = shape

    def _infer(self, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        self.prepare(pixels.shape)
        return self._request.infer(pixels, share_inputs=True, share_outputs=True).to_tuple()

    def _trunk(self) -> Any:
        """A copy of the part of the graph that runs on the whole picture."""
        return self._model.clone()

    def _compile_trunk(self, shape: tuple[int, ...]) -> Any:
        model = self._trunk()
        model.reshape(list(shape))
        return self._compile(model)

    def _compile(self, model: Any) -> Any:
        settings = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "INFERENCE_NUM_THREADS": self._threads,
            "ENABLE_CPU_PINNING": False,  # a web server shares these cores
        }
        return _core().compile_model(model, "CPU", settings)

    @cached_property
    def _model(self) -> Any:
        if self._source is None:
            return self._convert()
        name = fingerprint_of(module_digest(self._network), fingerprint(self._ranges), self._source)
        return cached_graph(_core(), name[:32], self._convert)

    def _convert(self) -> Any:
        example = torch.zeros(self._example, dtype=torch.uint8)
        model = openvino.convert_model(
            trace(FromBytes(self._network), example), input=[([1, -1, -1, 3], np.uint8)]
        )
        if self._ranges:
            model.reshape(list(example.shape))  # it can still be given any other shape later
            to_int8(model, self._ranges)
        return model


class SparseOpenVinoRuntime(OpenVinoRuntime):
    """For our own networks, whose box towers are run only at the likely anchors."""

    _box_towers: Any = None

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        logits, *maps = self._infer(pixels)
        classes = torch.from_numpy(logits[0])
        anchors = likely_anchors(classes, least)
        boxes = torch.from_numpy(self._box_towers(maps, anchors.numpy()))
        return Likely(anchors, boxes, classes[anchors])

    def prepare(self, shape: tuple[int, ...]) -> None:
        super().prepare(shape)
        self._box_towers = self._box_towers or BoxTowers(self._model, self._compile)

    def _trunk(self) -> Any:
        return without_box_towers(self._model)


@cache
def _core() -> Any:
    return openvino.Core()
