"""Rewrites an OpenVINO graph so that its convolutions compute in 8-bit integers.

A runtime allows one scale for a whole map. To give each channel its own, a channel is counted in
steps where it is made, and the step's size goes into the weights that read it.
"""

from typing import Any

import numpy as np

from uavdemo.hardware import int8_weight_bits
from uavdemo.inference.openvino_import import openvino
from uavdemo.inference.ranges import Ranges

ops = openvino.opset13
Value = Any  # one output of a node

TOP = 255
SILU_FLOOR = -1  # SiLU's outputs, and a block's sums of them, stay above this
SILU_ZERO = 24  # the steps that such a map gets below zero
_MOVERS = ("Concat", "VariadicSplit", "Split", "MaxPool")


def to_int8(model: Any, ranges: Ranges) -> None:
    """In place, for a graph of fixed shape. Convolutions without a range stay as they are."""
    convs = {
        node: ranges[name]
        for node in model.get_ordered_ops()
        if node.get_type_name() == "Convolution" and (name := module_name(node)) in ranges
    }
    channels = _Channels()
    read = {conv: channels.of(conv.input_value(0)) for conv in convs}
    low, high, steps = np.zeros((3, channels.count), np.float32)
    for conv, (least, greatest, _) in convs.items():
        np.minimum.at(low, read[conv], least)
        np.maximum.at(high, read[conv], greatest)

    movers = {value.get_node() for value in channels.numbers if _moved_from(value)}
    for value, numbers in channels.numbers.items():
        readers, counted = value.get_target_inputs(), value
        if value.get_node() not in movers:
            steps[numbers], zero = _scale(low[numbers], high[numbers])
            counted = _in_steps(value, steps[numbers], zero)
        restored = ops.multiply(counted, _by_channel(steps[numbers])).output(0)
        for reader in readers:
            node = reader.get_node()
            takes_steps = node in convs or node in movers or node.get_type_name() == "ShapeOf"
            reader.replace_source_output(counted if takes_steps else restored)

    for conv, (_, _, mean) in convs.items():
        _round_weights(conv, steps[read[conv]], mean)
    model.validate_nodes_and_infer_types()


class _Channels:
    """Numbers the channels of maps. A channel keeps its number wherever it is merely moved."""

    def __init__(self) -> None:
        self.numbers: dict[Value, np.ndarray] = {}  # a map comes after those it is moved from
        self.count = 0

    def of(self, value: Value) -> np.ndarray:
        if value in self.numbers:
            return self.numbers[value]
        if sources := _moved_from(value):
            numbers = np.concatenate([self.of(source) for source in sources])
            for output in value.get_node().outputs():
                if output.get_element_type().is_real():  # not a pooling's indices
                    self.numbers[output], numbers = np.split(numbers, [output.shape[1]])
        else:
            self.numbers[value] = self.count + np.arange(value.shape[1])
            self.count += value.shape[1]
        return self.numbers[value]


def _moved_from(value: Value) -> list[Value]:
    """The maps whose numbers this one holds unchanged; none if it is computed."""
    node = value.get_node()
    kind, inputs = node.get_type_name(), node.input_values()
    moves = (
        kind in _MOVERS
        or (kind == "Interpolate" and node.get_attributes()["mode"] == "nearest")
        or (kind == "Convert" and inputs[0].get_element_type().is_real())
    )
    if not moves:
        return []
    return inputs if kind == "Concat" else inputs[:1]


def _scale(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, int]:
    """Each channel's step, and how many of a map's steps lie below zero."""
    zero = 0 if low.min() >= 0 else SILU_ZERO if low.min() > SILU_FLOOR else 128
    tight = np.maximum(high / (TOP - zero), -low / max(zero, 1)).clip(1e-4)
    # Half way to the widest channel's step: a quiet channel needs room for pictures unlike ours.
    return np.sqrt(tight * tight.max()), zero


def _in_steps(value: Value, steps: np.ndarray, zero: int) -> Value:
    least, most, step = np.float32(-zero), np.float32(TOP - zero), _by_channel(steps)
    return ops.fake_quantize(value, least * step, most * step, least, most, TOP + 1).output(0)


def _round_weights(conv: Any, steps: np.ndarray, mean: np.ndarray) -> None:
    """Also takes away what the rounding would add to the output, on average."""
    weights = conv.input_value(1).get_node().get_data() * _by_channel(steps)
    largest = 2 ** (int8_weight_bits() - 1) - 1
    scale = np.abs(weights).max((1, 2, 3), keepdims=True).clip(1e-12) / largest
    whole = np.round(weights / scale).astype(np.int8)
    rounded = ops.multiply(ops.convert(ops.constant(whole), "f32"), scale)
    conv.input(1).replace_source_output(rounded.output(0))
    excess = (whole * scale - weights).sum((2, 3)) @ (mean / steps)
    readers = conv.output(0).get_target_inputs()
    corrected = ops.add(conv, _by_channel(-excess))
    for reader in readers:
        reader.replace_source_output(corrected.output(0))


def _by_channel(vector: np.ndarray) -> np.ndarray:
    return vector.reshape(1, -1, 1, 1).astype(np.float32)


def module_name(node: Any) -> str:
    return node.get_friendly_name().split("/")[0].removeprefix("__module.network.")
