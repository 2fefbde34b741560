"""Weighted bilinear sampling around each position: the core of both deformable operators."""

from collections.abc import Callable
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.nn import functional

# Beyond any map, and small enough to cast to an integer.
_FARTHEST = 1e4
# Set by a runtime that has a sampler of its own, while it traces a network.
TRACED_AS: ContextVar[Callable[..., Tensor] | None] = ContextVar("TRACED_AS", default=None)


def sample_taps(
    values: Tensor, right: Tensor, down: Tensor, masks: Tensor, stride: int = 1, summed: bool = True
) -> Tensor:
    """Read N×H×W×C `values` at T taps per output position; outside the map they are zero.

    `right`, `down` and `masks` are N×H'×W'×T: each tap's distance from its output position, in
    pixels of `values`, and its weight. Returns N×H'×W'×C, or N×H'×W'×(T·C) if not `summed`.
    """
    if torch.jit.is_tracing() and (operator := TRACED_AS.get()):
        return operator(values, right, down, masks, stride, summed)
    batch, height, width, channels = values.shape
    _, rows, columns, _ = masks.shape
    device = values.device
    with torch.autocast(device.type, enabled=False):
        own_row = torch.arange(rows, device=device, dtype=torch.int32).view(-1, 1, 1) * stride
        own_column = torch.arange(columns, device=device, dtype=torch.int32).view(-1, 1) * stride
        picture = torch.arange(batch, device=device, dtype=torch.int32).view(-1, 1, 1, 1)
        ys = _neighbours(own_row, down, height)
        xs = _neighbours(own_column, right, width)
        lines = [((picture * height + y) * width, share * masks) for y, share in ys]
        index = _bags([start + x for start, _ in lines for x, _ in xs], summed)
        weights = _bags([row * column for _, row in lines for _, column in xs], summed)
        sums = _weighted_rows(values.reshape(-1, channels), index, weights)
    return sums.reshape(batch, rows, columns, -1).to(values.dtype)


def _neighbours(position: Tensor, distance: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """The two pixels around each point, and their shares: zero for a pixel outside the map.

    Positions stay integers, so that a runtime working in bfloat16 does not round them.
    """
    distance = distance.float().clamp(-_FARTHEST, _FARTHEST)
    whole = distance.detach().floor()
    fraction = distance - whole
    before = position + whole.to(torch.int32)
    neighbours = []
    for pixel, share in ((before, 1 - fraction), (before + 1, fraction)):
        inside = pixel.clamp(min=0).clamp(max=size - 1)  # this also makes the index of a NaN safe
        neighbours.append((inside, share * (inside == pixel)))
    return neighbours


def _bags(corners: list[Tensor], summed: bool) -> Tensor:
    """One row per sum: all the corners of all taps, or the four corners of one tap."""
    return torch.cat(corners, 3).flatten(0, 2) if summed else torch.stack(corners, 4).flatten(0, 3)


def _weighted_rows(table: Tensor, index: Tensor, weights: Tensor) -> Tensor:
    if torch.compiler.is_compiling() or torch.onnx.is_in_onnx_export():
        # Inductor fuses this into one kernel, and ONNX has no embedding bag.
        return (table.float()[index] * weights.unsqueeze(2)).sum(1)
    return functional.embedding_bag(index, table.float(), per_sample_weights=weights, mode="sum")
