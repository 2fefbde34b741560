"""The IoU terms that the two papers compare. Each maps xyxy box pairs to one loss per pair."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from uavdemo.errors import InputError

EPSILON = 1e-7
INNER_RATIO = 0.7


class Pair:
    """The geometry of predicted and target boxes that the losses are built from."""

    def __init__(self, predicted: Tensor, target: Tensor) -> None:
        (start, end), (target_start, target_end) = predicted.chunk(2, -1), target.chunk(2, -1)
        self.size, self.target_size = end - start, target_end - target_start
        self.offset = (start + end - target_start - target_end) / 2
        self.hull = torch.maximum(end, target_end) - torch.minimum(start, target_start)
        shared = _area((torch.minimum(end, target_end) - torch.maximum(start, target_start)).relu())
        self.union = _area(self.size) + _area(self.target_size) - shared
        self.iou = shared / (self.union + EPSILON)
        self.diagonal = self.hull.square().sum(-1) + EPSILON  # squared, like the distance
        self.distance = self.offset.square().sum(-1)

    def inner_iou(self) -> Tensor:
        half, target_half = self.size * INNER_RATIO / 2, self.target_size * INNER_RATIO / 2
        predicted = torch.cat([self.offset - half, self.offset + half], -1)
        return Pair(predicted, torch.cat([-target_half, target_half], -1)).iou


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def _angle(size: Tensor) -> Tensor:
    return torch.atan(size[..., 0] / (size[..., 1] + EPSILON))


def giou(pair: Pair) -> Tensor:
    return 1 - pair.iou + (_area(pair.hull) - pair.union) / (_area(pair.hull) + EPSILON)


def diou(pair: Pair) -> Tensor:
    return 1 - pair.iou + pair.distance / pair.diagonal


def ciou(pair: Pair) -> Tensor:
    aspect = 4 / math.pi**2 * (_angle(pair.target_size) - _angle(pair.size)).square()
    weight = (aspect / (1 - pair.iou + aspect + EPSILON)).detach()
    return diou(pair) + weight * aspect


def eiou(pair: Pair) -> Tensor:
    sides = (pair.size - pair.target_size).square() / (pair.hull.square() + EPSILON)
    return diou(pair) + sides.sum(-1)


def shape_iou(pair: Pair, exponent: float = 0.0) -> Tensor:
    powers = pair.target_size**exponent
    # Each axis is weighted by the target's extent along the other one.
    weights = (2 * powers / (powers.sum(-1, keepdim=True) + EPSILON)).flip(-1)
    distance = (weights * pair.offset.square()).sum(-1) / pair.diagonal
    larger = torch.maximum(pair.size, pair.target_size) + EPSILON
    mismatch = weights * (pair.size - pair.target_size).abs() / larger
    return 1 - pair.iou + distance + ((1 - torch.exp(-mismatch)) ** 4).sum(-1) / 2


def inner(outer: Callable[[Pair], Tensor], pair: Pair) -> Tensor:
    return outer(pair) + pair.iou - pair.inner_iou()


def wiou_v3(pair: Pair, mean_loss: Tensor) -> Tensor:
    alpha, delta = 1.9, 3.0
    plain = 1 - pair.iou
    outlier = plain.detach() / mean_loss
    focus = outlier / (delta * torch.exp((outlier - delta) * math.log(alpha)))
    return focus * torch.exp(pair.distance / pair.diagonal.detach()) * plain


_STATELESS: dict[str, Callable[[Pair], Tensor]] = {
    "ciou": ciou,
    "diou": diou,
    "giou": giou,
    "eiou": eiou,
    "shape-iou": shape_iou,
    "inner-ciou": partial(inner, ciou),
    "inner-diou": partial(inner, diou),
}
BOX_LOSSES = (*_STATELESS, "wiouv3")


def check_box_loss(name: str) -> str:
    if name.lower() not in BOX_LOSSES:
        raise InputError(f"{name}: no such box loss; choose from {', '.join(BOX_LOSSES)}")
    return name.lower()


class BoxLoss(nn.Module):
    """A loss by name. It is a module so that WIoU's running mean is saved with the run."""

    mean_loss: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = check_box_loss(name)
        self.register_buffer("mean_loss", torch.ones(()))

    def forward(self, predicted: Tensor, target: Tensor, counted: Tensor) -> Tensor:
        """`counted` tells real pairs from padding."""
        pair = Pair(predicted, target)
        if self.name in _STATELESS:
            return _STATELESS[self.name](pair)
        if self.training:
            batch_mean = ((1 - pair.iou.detach()) * counted).sum() / counted.sum().clamp(min=1)
            self.mean_loss += 0.01 * counted.any() * (batch_mean - self.mean_loss)
        return wiou_v3(pair, self.mean_loss)
