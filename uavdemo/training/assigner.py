"""YOLOv8's task-aligned assignment, over a window of anchors around each object.

Ultralytics' assigner fills pictures × objects × anchors tables and waits for the GPU. This one
has fixed shapes and never waits, so a whole training step can be one CUDA graph.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from uavdemo.training.box_losses import Pair, ciou

ANCHORS_PER_OBJECT = 10


class Assignment(NamedTuple):
    """Objects × 10. An unused place has quality 0."""

    anchor: Tensor  # index among the anchors of the whole batch
    quality: Tensor  # the class target, and the weight of the box losses


@torch.no_grad()
def assign(
    boxes: Tensor,
    class_logits: Tensor,
    anchors: Tensor,
    objects: Tensor,
    strides: list[int],
    shape: tuple[int, int],
    window: int,
) -> Assignment:
    """`boxes` is N×A×4; a row of `objects` starts: picture, class (-1 for padding), xyxy."""
    picture, label, truth = objects[:, :1].long(), objects[:, 1:2].long(), objects[:, None, 2:6]
    centre = (truth[..., :2] + truth[..., 2:]) / 2
    nearby = _nearby_anchors(centre[:, 0], strides, shape, window)
    # As in Ultralytics, a tiny object counts as one cell of the second level wide.
    reach = (truth[..., 2:] - truth[..., :2]).clamp(min=strides[:2][-1]) / 2
    inside = ((anchors[nearby, :2] - centre).abs() < reach).all(2) & (label >= 0)

    candidate = picture * len(anchors) + nearby
    overlap = (1 - ciou(Pair(boxes.flatten(0, 1)[candidate], truth))).relu() * inside
    score = class_logits.flatten(0, 1)[candidate, label.clamp(min=0)].float().sigmoid()
    alignment, best = (score.sqrt() * overlap**6).topk(min(ANCHORS_PER_OBJECT, nearby.shape[1]))
    anchor, overlap = candidate.gather(1, best), overlap.gather(1, best)

    # An anchor that several objects want goes to the one it overlaps most, then to the last.
    places = boxes.shape[0] * boxes.shape[1]
    won = _is_highest(overlap, anchor, places)
    order = torch.arange(1, len(objects) + 1, device=objects.device, dtype=overlap.dtype)
    won &= _is_highest(won * order[:, None], anchor, places)
    alignment, overlap = alignment * won, overlap * won
    scale = overlap.amax(1, keepdim=True) / (alignment.amax(1, keepdim=True) + 1e-9)
    return Assignment(anchor, alignment * scale)


def _nearby_anchors(
    centre: Tensor, strides: list[int], shape: tuple[int, int], window: int
) -> Tensor:
    """For each centre, the anchors of a window × window square of cells at every level."""
    levels, first = [], 0
    for stride in strides:
        rows, columns = shape[0] // stride, shape[1] // stride
        y = _window(centre[:, 1] / stride, rows, window)
        x = _window(centre[:, 0] / stride, columns, window)
        levels.append((first + y[:, :, None] * columns + x[:, None, :]).flatten(1))
        first += rows * columns
    return torch.cat(levels, 1)


def _window(centre: Tensor, cells: int, window: int) -> Tensor:
    window = min(window, cells)
    start = (centre - window / 2).round().clamp(0, cells - window).long()
    return start[:, None] + torch.arange(window, device=centre.device)


def _is_highest(bids: Tensor, anchor: Tensor, places: int) -> Tensor:
    highest = bids.new_zeros(places).scatter_reduce_(0, anchor.flatten(), bids.flatten(), "amax")
    return bids == highest[anchor]
