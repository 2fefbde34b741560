"""From torch to OpenVINO's graphs. The only part of that runtime which needs torch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uavdemo.inference.graph import FromBytes, trace
from uavdemo.inference.graph_rewrites import spare_copies
from uavdemo.inference.int8_graph import to_int8
from uavdemo.inference.openvino_import import openvino
from uavdemo.inference.ranges import Ranges
from uavdemo.inference.sampling_op import SampleTaps
from uavdemo.layers.head import BINS, Grid
from uavdemo.layers.sampling import TRACED_AS

_PIXELS = [1, -1, -1, 3], np.uint8
_SAMPLER = "uavdemo::sample_taps"


def convert_network(network: nn.Module, shape: tuple[int, ...], ranges: Ranges) -> Any:
    """Traced at `shape`; it can be given any other later."""
    token = TRACED_AS.set(_sampler)
    try:
        traced = trace(FromBytes(network), torch.zeros(shape, dtype=torch.uint8))
    finally:
        TRACED_AS.reset(token)
    sampler = openvino.frontend.ConversionExtension(_SAMPLER, _convert_sampler)
    graph = openvino.convert_model(traced, input=[_PIXELS], extension=[sampler])
    if ranges:
        graph.reshape(list(shape))
        to_int8(graph, ranges)
    spare_copies(graph)
    return graph


def convert_decoder(grid: Grid, shape: tuple[int, ...]) -> Any:
    """From the pixels, of which it reads only the shape, some anchors and their box logits."""
    pixels, anchors = torch.zeros(shape, dtype=torch.uint8), torch.arange(2, dtype=torch.int32)
    traced = trace(_Decoder(grid), (pixels, anchors, torch.zeros(2, 4 * BINS)))
    inputs = [_PIXELS, ([-1], np.int32), ([-1, 4 * BINS], np.float32)]
    return openvino.convert_model(traced, input=inputs)


class _Decoder(nn.Module):
    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.grid = Grid(grid.strides)

    def forward(self, pixels: Tensor, anchors: Tensor, logits: Tensor) -> Tensor:
        places = self.grid.anchors(pixels.shape[1], pixels.shape[2])
        return self.grid.decode(logits, places.index_select(0, anchors))


torch.library.define(_SAMPLER, "(Tensor v, Tensor r, Tensor d, Tensor m, int s, int b) -> Tensor")


@torch.library.impl(_SAMPLER, "cpu")
def _blank(values: Tensor, right: Tensor, down: Tensor, masks: Tensor, _: int, bags: int) -> Tensor:
    """A trace records only the shape."""
    return values.new_zeros(*masks.shape[:3], bags * values.shape[3])


def _sampler(
    values: Tensor, right: Tensor, down: Tensor, masks: Tensor, stride: int, summed: bool
) -> Tensor:
    bags = 1 if summed else int(masks.shape[3])
    return torch.ops.uavdemo.sample_taps(values, right, down, masks, stride, bags)


def _convert_sampler(call: Any) -> list[Any]:
    stride, bags = (int(call.get_values_from_const_input(at)) for at in (4, 5))
    return SampleTaps([call.get_input(at) for at in range(4)], stride, bags).outputs()
