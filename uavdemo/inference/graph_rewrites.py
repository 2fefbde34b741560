"""Changes, in place, that keep a converted graph's values and spare OpenVINO some slow work."""

import math
from typing import Any

import numpy as np

from uavdemo.inference.int8_graph import module_name
from uavdemo.inference.openvino_import import openvino

ops = openvino.opset13

_MOST_FOLDED = 8  # columns


def spare_copies(graph: Any) -> None:
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Concat":
            _join_unsplit(node)
        elif node.get_type_name() == "SampleTaps":
            for taps in node.input_values()[1:]:
                _pick_by_product(taps)
    graph.validate_nodes_and_infer_types()


def sample_in_bfloat16(graph: Any) -> None:
    """Where the convolutions around a sampler use it, its maps then need no converting."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "SampleTaps":
            node.input(0).replace_source_output(ops.convert(node.input_value(0), "bf16").output(0))
            readers, sums = node.output(0).get_target_inputs(), ops.convert(node, "f32")
            for reader in readers:
                reader.replace_source_output(sums.output(0))
    graph.validate_nodes_and_infer_types()


def fold_gates(graph: Any) -> None:
    """For a graph of fixed shape. PPA's spatial gate has one output, so it fills no vector."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution" and module_name(node).endswith(".spatial_gate"):
            _fold_columns(node)
    graph.validate_nodes_and_infer_types()


def _fold_columns(conv: Any) -> None:
    """The same convolution of joined planes, with neighbouring columns as channels."""
    planes = conv.input_value(0).get_node().input_values()
    (kernel,), (_, _, height, width) = conv.input_value(1).get_node().get_data(), conv.shape
    side, fold = kernel.shape[2], math.gcd(width, _MOST_FOLDED)
    reach = math.ceil(side // 2 / fold)
    wide = np.zeros((fold, len(planes), side, 2 * reach + 1, fold), np.float32)
    for column in range(fold):
        first = reach * fold + column - side // 2
        wide[column].reshape(len(planes), side, -1)[..., first : first + side] = kernel
    weights = np.moveaxis(wide, 4, 2).reshape(fold, len(planes) * fold, side, -1)
    folded = ops.concat([ops.reshape(each, [1, height, -1, fold], False) for each in planes], 3)
    pads = [side // 2, reach]
    gate = ops.convolution(ops.transpose(folded, [0, 3, 1, 2]), weights, [1, 1], pads, pads, [1, 1])
    unfolded = ops.reshape(ops.transpose(gate, [0, 2, 3, 1]), list(conv.shape), False)
    conv.output(0).replace(unfolded.output(0))


def _join_unsplit(concat: Any) -> None:
    """C2f splits a map in two, and later joins both halves again."""
    inputs = concat.input_values()
    split = inputs[0].get_node()
    if split.get_type_name() != "VariadicSplit" or inputs[:2] != split.outputs():
        return
    whole, (first, second) = split.input_value(0), (each.partial_shape for each in inputs[:2])
    if concat.get_axis() != 1 or first[1].is_dynamic or first[1] == whole.partial_shape[1]:
        return
    start, count = first[1].get_length(), second[1].get_length()
    concat.output(0).replace(ops.concat([whole, *inputs[2:]], 1).output(0))
    inputs[1].replace(ops.slice(whole, [start], [start + count], [1], [1]).output(0))


def _pick_by_product(taps: Any) -> None:
    """To slice a map's last axis, OpenVINO first transposes it, one number at a time."""
    while taps.get_node().get_type_name() in ("Add", "Sigmoid"):
        taps = taps.get_node().input_value(0)
    if taps.get_node().get_type_name() == "Slice":
        control, *bounds = taps.get_node().input_values()
        start, stop, step, _ = (each.get_node().get_data().item() for each in bounds)
        picker = np.eye(control.partial_shape[3].get_length(), dtype=np.float32)[:, start:stop:step]
        taps.replace(ops.matmul(control, picker.copy(), False, False).output(0))
