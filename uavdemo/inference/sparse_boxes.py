"""Runs the box towers only at the anchors that are asked for.

About one anchor in a hundred passes a usual threshold, and its box depends on the cells around it
alone. So the towers are cut off the finished OpenVINO graph, rounding and all, and each of their
3×3 convolutions is run on a list of cells.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uavdemo.inference.int8_graph import TOP, module_name
from uavdemo.inference.openvino_import import openvino

ops = openvino.opset13
Graph = Any
Node = Any
Compile = Callable[[Graph], Any]

CELLS = 128  # in one run; a fixed shape is compiled once, and always rounds alike
_FIRST_CONV = re.compile(r"head\.box_towers\.(\d+)\.0\.conv")


def without_box_towers(graph: Graph) -> Graph:
    """A graph that gives the class logits, then each box tower's input as 1×H×W×C."""
    graph = graph.clone()
    classes = graph.get_results()[1].input_value(0)
    refined = any(module_name(node).startswith("head.refine") for node in graph.get_ops())
    maps = [_input_of(conv, refined) for conv in _first_convs(graph)]
    return openvino.Model([classes, *maps], graph.get_parameters())


class BoxTowers:
    def __init__(self, graph: Graph, compile_graph: Compile) -> None:
        graph = graph.clone()
        self._towers = []
        for first in _first_convs(graph):
            second = _next(first, "Convolution")
            hidden, logits = _input_of(second), _next(second, "Transpose").output(0)
            self._towers.append(
                (_Layer(first, hidden, compile_graph), _Layer(second, logits, compile_graph))
            )

    def __call__(self, maps: Sequence[np.ndarray], anchors: np.ndarray) -> np.ndarray:
        """The box logits of these anchors, which are in order and numbered as in `Logits`."""
        logits, start = [], 0
        for (first, second), (features,) in zip(self._towers, maps, strict=True):
            height, width = features.shape[:2]
            outside, neighbours = height * width, _neighbours(height, width)
            cells = anchors[slice(*anchors.searchsorted([start, start + outside]))] - start
            start += outside
            around, wanted = neighbours.take(cells, 1), np.zeros(outside + 1, bool)
            wanted[around] = True
            needed = np.flatnonzero(wanted[:outside])
            hidden = first(features.reshape(outside, -1), neighbours.take(needed, 1))
            row_of = np.full(outside + 1, len(needed))
            row_of[needed] = np.arange(len(needed))
            logits.append(second(hidden, row_of[around]))
        return np.concatenate(logits)


class _Layer:
    """From a 3×3 convolution up to `output`. Takes those nodes out of their graph."""

    def __init__(self, conv: Node, output: Node, compile_graph: Compile) -> None:
        zero, channels = _zero_step(conv), conv.input_value(1).shape[1]
        windows = ops.parameter(
            [1, 3, 3 * CELLS, channels], np.float32 if zero is None else np.uint8
        )
        value = ops.transpose(windows, [0, 3, 1, 2])
        if zero is not None:
            bounds = np.float32(-zero), np.float32(TOP - zero)
            steps = ops.subtract(ops.convert(value, np.float32), np.float32(zero))
            value = ops.fake_quantize(steps, *bounds, *bounds, TOP + 1)
        conv.input(0).replace_source_output(value.output(0))
        # A window's columns lie CELLS apart, so that the outputs fill one row.
        conv.set_attribute("dilations", [1, CELLS])
        conv.set_attribute("pads_begin", [0, 0])
        conv.set_attribute("pads_end", [0, 0])
        graph = openvino.Model([output], [windows])
        graph.validate_nodes_and_infer_types()
        self._request, self._zero = compile_graph(graph).create_infer_request(), zero or 0
        self._windows = self._request.get_input_tensor().data.reshape(9, CELLS, channels)
        self._around = np.zeros((9, CELLS), np.intp)
        self._rows = self._request.get_output_tensor().data[0, 0]

    def __call__(self, table: np.ndarray, around: np.ndarray) -> np.ndarray:
        """A row for each cell. `around` are its nine neighbours' rows in `table`, or past it."""
        count = around.shape[1]
        rows = np.empty((count, self._rows.shape[1]), self._rows.dtype)
        for start in range(0, count, CELLS):
            part = around[:, start : start + CELLS]
            self._around[:, : part.shape[1]] = part  # the rest is left over, and not read back
            table.take(self._around, 0, self._windows, "clip")
            self._windows[self._around >= len(table)] = self._zero
            self._request.infer(share_outputs=True)
            rows[start : start + CELLS] = self._rows[: part.shape[1]]
        return rows


@lru_cache(16)
def _neighbours(height: int, width: int) -> np.ndarray:
    """9×cells: the numbers of the cells around each. Outside the map, one past the last cell's."""
    numbers = np.arange(height * width, dtype=np.int32).reshape(height, width)
    padded = np.pad(numbers, 1, constant_values=numbers.size)
    return sliding_window_view(padded, numbers.shape).reshape(9, -1)


def _input_of(conv: Node, refined: bool = False) -> Node:
    """What it reads, channels last, and as bytes if it computes in int8."""
    value, zero = conv.input_value(0), _zero_step(conv)
    if zero is not None:
        value = ops.convert(ops.add(value, np.float32(zero)), np.uint8)
    if refined:
        # From an output back to a convolution or a resizing, OpenVINO computes in float32.
        # This one changes nothing, and lets a dynamic head stay in bfloat16.
        value = ops.interpolate(value, np.ones(2, np.float32), "nearest", "scales", axes=[2, 3])
    return ops.transpose(value, [0, 2, 3, 1]).output(0)


def _first_convs(graph: Graph) -> list[Node]:
    levels = {
        int(found[1]): node
        for node in graph.get_ordered_ops()
        if node.get_type_name() == "Convolution"
        and (found := _FIRST_CONV.fullmatch(module_name(node)))
    }
    return [levels[level] for level in sorted(levels)]


def _next(node: Node, kind: str) -> Node:
    """The first node of this kind down the chain."""
    (reader,) = node.output(0).get_target_inputs()
    node = reader.get_node()
    return node if node.get_type_name() == kind else _next(node, kind)


def _zero_step(conv: Node) -> int | None:
    """The byte that stands for zero, if the convolution reads bytes."""
    source = conv.input_value(0).get_node()
    if source.get_type_name() != "FakeQuantize":
        return None
    return -int(source.input_value(3).get_node().get_data().item())
