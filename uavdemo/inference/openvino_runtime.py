"""OpenVINO on x86 CPUs: converted once from the torch network, and compiled for each input shape.

Both steps are cached, and what is cached runs without torch.
"""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from threading import Condition
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from uavdemo.hardware import fit_threads, int8_weight_bits
from uavdemo.inference.graph_rewrites import fold_gates, sample_in_bfloat16
from uavdemo.inference.lazy_network import LazyNetwork
from uavdemo.inference.likely import Likely, likely_anchors
from uavdemo.inference.openvino_import import openvino
from uavdemo.inference.ranges import Ranges, fingerprint
from uavdemo.inference.sampling_op import SampleTaps, loading_samplers
from uavdemo.inference.sparse_boxes import BoxTowers, without_box_towers

SHAPES_KEPT = 4  # a video frame's, the tiles' and two photos'; each has a copy of the weights
BOXES_DECODED = 512  # in one run
Shape = tuple[int, ...]


class OpenVinoRuntime:
    """With `ranges`, most convolutions run in int8, and the rest in the CPU's fastest float."""

    device = "cpu"

    def __init__(
        self, network: LazyNetwork, ranges: Ranges | None = None, example: Shape = (1, 64, 96, 3)
    ) -> None:
        """It is traced at the shape of `example`."""
        self._network, self._ranges, self._example = network, ranges or {}, example
        self._has_bfloat16 = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        floats = "bfloat16" if self._has_bfloat16 else "float32"
        self.precision = "int8" if ranges else floats
        self.name = f"OpenVINO {'int8/' if ranges else ''}{floats}"
        if ranges and (bits := int8_weight_bits()) < 8:
            self.name += f" with {bits}-bit weights"
        self._settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if self._has_bfloat16 else "f32",
            "INFERENCE_NUM_THREADS": fit_threads(),
            "ENABLE_CPU_PINNING": False,  # a web server shares these cores
        }
        self._cache = network.cache(fingerprint(self._ranges))
        self._for_shape = cached(LRUCache(SHAPES_KEPT), condition=Condition())(self._compiled_trunk)
        self._graph = cache(lambda: self._cached_graph("network", self._convert))
        self._shape: Shape = ()
        self._compiled: Any = None

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        (boxes,), (classes,) = self._infer(pixels)
        anchors = likely_anchors(classes, least)
        return Likely(anchors, boxes[anchors], classes[anchors])

    def compile_ahead(self, shape: Shape) -> None:
        if self._shape:  # the first call does more, and nobody can go before it
            self._for_shape(shape)

    def prepare(self, shape: Shape) -> None:
        if shape != self._shape:
            if self._compiled:  # its activations take up to 400 MB
                self._compiled.release_memory()
            self._compiled = self._for_shape(shape)
            self._request = self._compiled.create_infer_request()
            self._shape = shape

    def _infer(self, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        self.prepare(pixels.shape)
        return self._request.infer(pixels, share_inputs=True, share_outputs=True).to_tuple()

    def _trunk(self) -> Any:
        """A copy of the part of the graph that runs on the whole picture."""
        return self._graph().clone()

    def _compiled_trunk(self, shape: Shape) -> Any:
        cpu = _core().get_property("CPU", "FULL_DEVICE_NAME")
        name = shape, cpu, self._settings
        with suppress(RuntimeError):
            if stored := self._cache.read(name):
                return _core().import_model(stored, "CPU", self._settings)
        trunk = self._trunk()
        trunk.reshape(list(shape))
        fold_gates(trunk)
        compiled = self._compile(trunk)
        with suppress(RuntimeError):
            self._cache.write(name, compiled.export_model().getvalue())
        return compiled

    def _compile(self, graph: Any, **settings: object) -> Any:
        return _core().compile_model(graph, "CPU", self._settings | settings)

    def _convert(self) -> Any:
        from uavdemo.inference.openvino_convert import convert_network

        graph = convert_network(self._network.module, self._example, self._ranges)
        if self._has_bfloat16:
            sample_in_bfloat16(graph)
        return graph

    def _cached_graph(self, name: str, convert: Callable[[], Any]) -> Any:
        if stored := self._cache.read(name):
            return _read_graph(stored)
        graph = convert()
        with suppress(OSError, RuntimeError):
            content = _graph_bytes(graph)
            graph = _read_graph(content)  # it fails on weights that a full disk cut short
            self._cache.write(name, content)
        return graph


class SparseOpenVinoRuntime(OpenVinoRuntime):
    """For our own networks. Box towers run only at the likely anchors, and boxes are xyxy."""

    def __init__(self, network: LazyNetwork, ranges: Ranges | None = None) -> None:
        super().__init__(network, ranges)
        self._box_towers: Any = None
        self._decoder_graph = cache(lambda: self._cached_graph("decoder", self._convert_decoder))
        self._decoder_for = lru_cache(SHAPES_KEPT)(self._compile_decoder)

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        (classes,), *maps = self._infer(pixels)
        anchors = likely_anchors(classes, least)
        boxes = self._decode(anchors, self._box_towers(maps, anchors))
        return Likely(anchors, boxes, classes[anchors])

    def prepare(self, shape: Shape) -> None:
        if not self._box_towers:
            with loading_samplers(self._graph()):
                super().prepare(shape)
                self._box_towers = BoxTowers(self._graph(), self._compile_small)
        super().prepare(shape)
        self._decoder = self._decoder_for(shape)

    def _compile_small(self, graph: Any, **settings: object) -> Any:
        """Waking a second thread would take longer than the work."""
        return self._compile(graph, INFERENCE_NUM_THREADS=1, **settings)

    def _compile_decoder(self, shape: Shape) -> Any:
        decoder = self._decoder_graph().clone()
        logits = decoder.input(2).partial_shape[1].get_length()
        decoder.reshape({0: list(shape), 1: [BOXES_DECODED], 2: [BOXES_DECODED, logits]})
        return self._compile_small(decoder, INFERENCE_PRECISION_HINT="f32").create_infer_request()

    def _decode(self, anchors: np.ndarray, logits: np.ndarray) -> np.ndarray:
        numbers, rows = (self._decoder.get_input_tensor(at).data for at in (1, 2))
        boxes = np.empty((len(anchors), 4), np.float32)
        for start in range(0, len(anchors), BOXES_DECODED):
            part = slice(start, start + BOXES_DECODED)
            count = len(anchors[part])
            numbers[:count], numbers[count:], rows[:count] = anchors[part], 0, logits[part]
            boxes[part] = self._decoder.infer(share_outputs=True)[0][:count]
        return boxes

    def _trunk(self) -> Any:
        return without_box_towers(self._graph())

    def _convert_decoder(self) -> Any:
        from uavdemo.inference.openvino_convert import convert_decoder

        return convert_decoder(self._network.module.head, self._example)


def _graph_bytes(graph: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        openvino.serialize(graph, xml := Path(folder, "a.xml"), weights := Path(folder, "a.bin"))
        return xml.read_bytes() + b"\0" + weights.read_bytes()


def _read_graph(content: bytes) -> Any:
    xml, _, weights = content.partition(b"\0")
    return _core().read_model(xml, weights)


@cache
def _core() -> Any:
    core = openvino.Core()
    core.add_extension(openvino.OpExtension(SampleTaps))
    return core
