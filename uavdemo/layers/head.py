"""YOLOv8's anchor-free head: a box tower and a class tower at each level."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uavdemo.yolo_parts import Conv

BINS = 16  # each side's distance is a distribution over this many cells


class Logits(NamedTuple):
    """One row per anchor: level by level, finest first, and within a level row by row."""

    boxes: Tensor  # N×A×64: left, top, right, bottom
    classes: Tensor  # N×A×classes


class Grid(nn.Module):
    """Where the anchors lie, and how a box is read from one."""

    def __init__(self, strides: list[int]) -> None:
        super().__init__()
        self.strides = strides
        self.bin_distances = nn.Parameter(torch.arange(float(BINS)), requires_grad=False)

    def anchors(self, height: int, width: int) -> Tensor:
        """A×3 for an input of this size: each anchor's x and y in pixels, and its stride."""
        device, levels = self.bin_distances.device, []
        for stride in self.strides:
            ys, xs = (torch.arange(side // stride, device=device) + 0.5 for side in (height, width))
            y, x = torch.meshgrid(ys, xs, indexing="ij")
            levels.append(torch.stack([x, y, torch.ones_like(x)], 2).flatten(0, 1) * stride)
        return torch.cat(levels)

    def decode(self, box_logits: Tensor, anchors: Tensor) -> Tensor:
        """…×64 logits at their …×3 anchors, as float32 xyxy boxes in pixels."""
        chances = box_logits.float().unflatten(-1, (4, BINS)).softmax(-1)
        reach = (chances * self.bin_distances.float()).sum(-1) * anchors[..., 2:]
        centres = anchors[..., :2]
        return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)


class Head(Grid):
    def __init__(
        self,
        widths: dict[int, int],
        classes: int,
        refine: nn.Module | None = None,
        refined: int = 0,
        class_width: int = 0,
    ) -> None:
        """`widths` are by pyramid level. `refine`, if given, turns them into `refined` channels."""
        super().__init__([2**level for level in sorted(widths)])
        self.levels = sorted(widths)
        finest = widths[self.levels[0]]
        inputs = [refined or widths[level] for level in self.levels]
        self.refine = refine or nn.Identity()
        self.box_towers = nn.ModuleList(
            _tower(width, max(finest // 4, 4 * BINS), 4 * BINS, bias=2.0) for width in inputs
        )
        # The bias expects five objects in a 640 px picture.
        self.class_towers = nn.ModuleList(
            _tower(
                width,
                max(class_width or finest, min(classes, 100)),
                classes,
                bias=math.log(5 / classes / (640 / stride) ** 2),
            )
            for width, stride in zip(inputs, self.strides, strict=True)
        )

    def forward(self, maps: list[Tensor]) -> Logits:
        return self.read(self.refine(maps))

    def read(self, maps: list[Tensor]) -> Logits:
        """The towers alone, on maps that are already refined."""
        return Logits(_per_anchor(self.box_towers, maps), _per_anchor(self.class_towers, maps))

    def class_outputs(self) -> nn.ModuleList:
        """The layers that have one row of weights for each class."""
        return nn.ModuleList(tower.get_submodule("2") for tower in self.class_towers)


def _tower(in_width: int, width: int, outputs: int, bias: float) -> nn.Sequential:
    last = nn.Conv2d(width, outputs, 1)
    nn.init.constant_(last.get_parameter("bias"), bias)
    return nn.Sequential(Conv(in_width, width, 3), Conv(width, width, 3), last)


def _per_anchor(towers: nn.ModuleList, maps: list[Tensor]) -> Tensor:
    outputs = (tower(features) for tower, features in zip(towers, maps, strict=True))
    return torch.cat([output.permute(0, 2, 3, 1).flatten(1, 2) for output in outputs], 1)
