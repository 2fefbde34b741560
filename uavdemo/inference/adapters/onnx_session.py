"""An ONNX file in ONNX Runtime. Without torch, so that a process of its own starts quickly."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from uavdemo.errors import InputError

_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_WEIGHTED = (*_PRODUCTS, "BatchNormalization", "LayerNormalization")


@dataclass(frozen=True)
class GraphFacts:
    digest: str
    metadata: dict[str, str]
    input_shape: list[int | None]  # None for a side that may be any
    precision: str
    parameters: int | None


class Session:
    def __init__(self, path: Path, threads: int) -> None:
        # From bytes, so that the runtime knows of no folder to read more from.
        content = path.read_bytes()
        self._model, self._threads = onnx.load_from_string(content), threads
        _check_self_contained(self._model, path)
        self._session = self._open(self._model)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _INPUT_TYPES:
            raise InputError(f"{path}: does not take one batch of pictures, as YOLO's exports do")
        self._input, self._type = inputs[0].name, _INPUT_TYPES[inputs[0].type]
        operators = {node.op_type for node in self._model.graph.node}
        rounded = operators & {"QuantizeLinear", "DynamicQuantizeLinear"}
        self.facts = GraphFacts(
            hashlib.sha256(content).hexdigest(),
            {each.key: each.value for each in self._model.metadata_props},
            [side if isinstance(side, int) else None for side in inputs[0].shape],
            "int8" if rounded else np.dtype(self._type).name,
            None if rounded else _count_parameters(self._model.graph),
        )

    def run(self, pictures: np.ndarray) -> np.ndarray:
        """The first output, for 1×C×H×W in [0, 1]."""
        wanted = [self._session.get_outputs()[0].name]
        [output] = self._session.run(wanted, {self._input: pictures.astype(self._type, copy=False)})
        return output.astype(np.float32, copy=False)

    def count_flops(self, pictures: np.ndarray) -> np.ndarray:
        """Of the convolutions and matrix products, from the shapes that they have in a real run."""
        model = onnx.load_from_string(self._model.SerializeToString())
        products = [node for node in self._model.graph.node if node.op_type in _PRODUCTS]
        tensors = list({name for node in products for name in (*node.input[:2], node.output[0])})
        outputs = [f"shape of {name}" for name in tensors]
        for name, output in zip(tensors, outputs, strict=True):
            model.graph.node.append(onnx.helper.make_node("Shape", [name], [output]))
            model.graph.output.add(name=output)
        found = self._open(model).run(outputs, {self._input: pictures.astype(self._type)})
        shapes = {name: shape.tolist() for name, shape in zip(tensors, found, strict=False)}
        return np.array(2.0 * sum(_multiplications(node, shapes) for node in products))

    def _open(self, model: onnx.ModelProto) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )


def _check_self_contained(model: onnx.ModelProto, path: Path) -> None:
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise InputError(f"{path}: keeps weights in another file; export it as one file")
        if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
            raise InputError(f"{path}: its operator {part.op_type[:40]} is not standard ONNX")


def _parts(message: Any) -> Iterator[Any]:
    """Every message within, as tensors and nodes also lie in attributes and subgraphs."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(each)


def _count_parameters(graph: onnx.GraphProto) -> int | None:
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in sizes:  # equal weights, stored once
            sizes[node.output[0]] = sizes[node.input[0]]
    used = {name for node in graph.node if node.op_type in _WEIGHTED for name in node.input[1:3]}
    return sum(sizes.get(name, 0) for name in used) or None


def _multiplications(node: onnx.NodeProto, shapes: dict[str, list[int]]) -> int:
    given, weights, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
    if node.op_type in ("Conv", "ConvTranspose"):
        return math.prod(result if node.op_type == "Conv" else given) * math.prod(weights[1:])
    if node.op_type == "Gemm":
        return math.prod(given) * result[1]
    return math.prod(result) * given[-1]
