"""OpenVINO on x86 CPUs: converted once from the torch network, compiled for each input shape."""

import hashlib
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

import uavdemo
from uavdemo.files import cache_folder, replacing
from uavdemo.inference.calibration import Ranges, fingerprint
from uavdemo.inference.graph import FromBytes, Likely, likely_anchors, trace
from uavdemo.inference.int8_graph import to_int8
from uavdemo.inference.openvino_import import openvino
from uavdemo.inference.sparse_boxes import BoxTowers, without_box_towers
from uavdemo.models.network import Network

SHAPES_KEPT = 2  # each holds its own copy of the weights
MODELS_CACHED = 12


class OpenVinoRuntime:
    """With `ranges`, most convolutions run in int8, and the rest in the CPU's fastest float."""

    device, own_threads = "cpu", True

    def __init__(self, network: Network, ranges: Ranges | None = None) -> None:
        self._network, self._ranges = network, ranges or {}
        native = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._precision = "bf16" if native else "f32"
        floats = "bfloat16" if native else "float32"
        self.precision = "int8" if ranges else floats
        self.name = f"OpenVINO {'int8/' if ranges else ''}{floats}"
        self._threads = torch.get_num_threads()
        self._for_shape = lru_cache(SHAPES_KEPT)(self._compile_trunk)
        self._shape: tuple[int, ...] = ()
        self._box_towers: Any = None

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        self.prepare(pixels.shape)
        outputs = self._request.infer(pixels, share_inputs=True, share_outputs=True)
        logits, *maps = outputs.to_tuple()
        classes = torch.from_numpy(logits[0])
        anchors = likely_anchors(classes, least)
        boxes = torch.from_numpy(self._box_towers(maps, anchors.numpy()))
        return Likely(anchors, boxes, classes[anchors])

    def prepare(self, shape: tuple[int, ...]) -> None:
        if shape != self._shape:
            if self._shape:  # its activations take up to 400 MB
                self._for_shape(self._shape).release_memory()
            self._request = self._for_shape(shape).create_infer_request()
            self._shape = shape
            self._box_towers = self._box_towers or BoxTowers(self._model, self._compile)

    def _compile_trunk(self, shape: tuple[int, ...]) -> Any:
        model = without_box_towers(self._model)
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
        folder = cache_folder("openvino")
        graph = folder / f"{_graph_name(self._network, self._ranges)}.xml"
        if not (graph.exists() and graph.with_suffix(".bin").exists()):
            model = _convert(self._network, self._ranges)
            with replacing(graph) as xml, replacing(graph.with_suffix(".bin")) as weights:
                openvino.serialize(model, xml, weights)
        graph.touch()
        for stale in sorted(folder.glob("[!.]*.xml"), key=_age)[MODELS_CACHED:]:
            stale.unlink(missing_ok=True)
            stale.with_suffix(".bin").unlink(missing_ok=True)
        return _core().read_model(graph)


def _convert(network: Network, ranges: Ranges) -> Any:
    example = torch.zeros(1, 64, 96, 3, dtype=torch.uint8)
    model = openvino.convert_model(
        trace(FromBytes(network), example), input=[([1, -1, -1, 3], np.uint8)]
    )
    if ranges:
        model.reshape(list(example.shape))  # it can still be given any other shape later
        to_int8(model, ranges)
    return model


@cache
def _core() -> Any:
    return openvino.Core()


def _age(path: Path) -> float:
    return -path.stat().st_mtime


def _graph_name(network: Network, ranges: Ranges) -> str:
    """Of the weights, and of all the code that shapes their graph."""
    digest = hashlib.sha256(f"{openvino.__version__} {torch.__version__} {network}".encode())
    for part in ("layers", "models", "inference"):
        for source in sorted((Path(uavdemo.__file__).parent / part).glob("*.py")):
            digest.update(source.read_bytes())
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    digest.update(fingerprint(ranges).encode())
    return digest.hexdigest()[:32]
