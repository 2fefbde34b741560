"""Changes to a converted graph that keep its values, and spare OpenVINO some slow copies."""

from typing import Any

import numpy as np

from uavdemo.inference.openvino_import import openvino

ops = openvino.opset13


def spare_copies(graph: Any) -> None:
    """In place."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Concat":
            _join_unsplit(node)
        elif node.get_type_name() == "SampleTaps":
            for taps in node.input_values()[1:]:
                _pick_by_product(taps)
    graph.validate_nodes_and_infer_types()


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
