"""In one of our networks: a layer's activations, and the gradient of chosen scores.

There are no hooks and no weight gets a gradient, so the network is only ever read.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from uavdemo.explain.cam.forward import Forward, refine
from uavdemo.explain.cam.memory import frugal, large_computation
from uavdemo.explain.cam.methods import Reading, as_array
from uavdemo.explain.options import Layer, Stage
from uavdemo.models.network import Network, Pyramid

TOWER_SIDE = 5  # cells: a tower is two 3×3 convolutions
Logits = Sequence[tuple[int, int]]  # each an anchor and a class


def levels_of(network: Network, layer: Layer) -> list[int]:
    """The pyramid levels that a layer stands for; none if this network lacks it."""
    if layer.level is None:
        return network.head.levels
    present = network.backbone.widths if layer.stage == Stage.BACKBONE else network.head.levels
    return [layer.level] if layer.level in present else []  # type: ignore[operator]


def read_activations(forward: Forward, layer: Layer) -> list[Reading]:
    if layer.stage == Stage.BACKBONE:
        with large_computation(), forward.precision():
            maps = forward.run_backbone()
    else:
        maps = forward.neck if layer.stage == Stage.NECK else forward.head_input
    return [Reading(as_array(maps[level])) for level in levels_of(forward.network, layer)]


@torch.inference_mode(False)
@torch.enable_grad()
def read_gradients(forward: Forward, layer: Layer, logits: Logits) -> list[Reading]:
    """For the sum of the logits. A level that feeds none of them is left out."""
    at_head = _head_gradients(forward, logits)
    if layer.stage == Stage.HEAD_INPUT:
        return list(at_head.values())
    with large_computation():
        return _carry_back(forward, layer, at_head)


def _head_gradients(forward: Forward, logits: Logits) -> dict[int, Reading]:
    """Each class tower runs only on the patch of cells that it reads for each logit."""
    readings: dict[int, Reading] = {}
    cells = [(forward.cell(anchor), kind) for anchor, kind in logits]
    towers = forward.network.head.class_towers
    for tower, (level, features) in zip(towers, forward.head_input.items(), strict=True):
        places = [(kind, cell.row, cell.column) for cell, kind in cells if cell.level == level]
        if not places:
            continue
        classes, rows, columns = torch.tensor(places).T
        ys, xs = _patch(rows, features.shape[2]), _patch(columns, features.shape[3])
        down, across = (slice(int(each.min()), int(each.max()) + 1) for each in (ys, xs))
        read = _leaf(features[..., down, across])
        patches = read[0].permute(1, 2, 0)[ys[:, :, None] - down.start, xs[:, None] - across.start]
        scored = tower(patches.permute(0, 3, 1, 2))
        chosen = scored[torch.arange(len(places)), classes, rows - ys[:, 0], columns - xs[:, 0]]
        (gradient,) = torch.autograd.grad(chosen.sum(), read)
        readings[level] = Reading(features.numpy(), gradient.numpy(), (down, across))
    return readings


def _patch(centres: Tensor, length: int) -> Tensor:
    """N×5 cells along one axis. At an edge they move inwards, so that the padding is the map's."""
    side = min(TOWER_SIDE, length)
    return (centres - TOWER_SIDE // 2).clamp(0, length - side)[:, None] + torch.arange(side)


def _carry_back(forward: Forward, layer: Layer, at_head: dict[int, Reading]) -> list[Reading]:
    """From the gradients at the head's input to those at an earlier layer."""
    levels = levels_of(forward.network, layer)
    with forward.precision():
        maps, head_input = _run_again(forward, layer.stage, min(levels))
    # Without a top-down path in the neck, a deep level feeds no finer head.
    fed = {level: each for level, each in at_head.items() if head_input[level].requires_grad}
    if not fed:
        return []
    gradients = torch.autograd.grad(
        [head_input[level][0, :, *reading.window] for level, reading in fed.items()],
        [maps[level] for level in levels],
        [torch.as_tensor(reading.gradients)[0] for reading in fed.values()],
        allow_unused=True,
    )
    return [
        Reading(as_array(maps[level]), as_array(gradient))
        for level, gradient in zip(levels, gradients, strict=True)
        if gradient is not None
    ]


def _run_again(forward: Forward, stage: Stage, level: int) -> tuple[Pyramid, Pyramid]:
    """The stage's maps and the head's input, with a graph from that level of the backbone on.

    The graph is not kept for the next question, because it is several times the size of the maps.
    """
    network, backbone = forward.network, forward.run_backbone()
    if stage == Stage.BACKBONE:
        backbone[level] = _leaf(backbone[level])
        for deeper in range(level + 1, max(backbone) + 1):
            step = frugal(network.backbone).get_submodule(f"stages.{deeper - 1}")
            backbone[deeper] = step(backbone[deeper - 1])
    else:  # a neck's levels may feed one another, so the graph starts at its inputs
        backbone = {at: _leaf(features) for at, features in backbone.items()}
    neck = frugal(network.neck)(backbone)
    return backbone if stage == Stage.BACKBONE else neck, refine(network, neck)


def _leaf(features: Tensor) -> Tensor:
    return features.detach().requires_grad_()
