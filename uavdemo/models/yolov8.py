"""YOLOv8, and the ablations of both papers that keep its neck."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uavdemo.layers.head import Head
from uavdemo.layers.pmse import PMSE
from uavdemo.layers.resize import double
from uavdemo.layers.sba import SBA
from uavdemo.models.network import Backbone, Network, Pyramid
from uavdemo.yolo_parts import C2f, Conv


class UpsampleAndJoin(nn.Module):
    def forward(self, deep: Tensor, shallow: Tensor) -> Tensor:
        return torch.cat([double(deep), shallow], 1)


class TopDown(nn.Module):
    def __init__(
        self,
        width: int,
        sba: bool = False,
        pmse: bool = False,
        block: Callable[[int, int, int], nn.Module] = C2f,
        joined: int = 0,
    ) -> None:
        """`joined` is the two inputs' widths together, if not three times `width`."""
        super().__init__()
        self.side = PMSE(width) if pmse else nn.Identity()
        self.join = SBA(2 * width, width, width) if sba else UpsampleAndJoin()
        self.block = block(width if sba else joined or 3 * width, width, 1)

    def forward(self, deep: Tensor, shallow: Tensor) -> Tensor:
        return self.block(self.join(deep, self.side(shallow)))


class BottomUp(nn.Module):
    def __init__(self, down: nn.Module, block: nn.Module) -> None:
        super().__init__()
        self.down, self.block = down, block

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        return self.block(torch.cat([self.down(shallow), deep], 1))


class PathAggregation(nn.Module):
    """From the deepest level to the finest, and back. Both lists start at the finest level."""

    def __init__(self, top_down: list[TopDown], bottom_up: list[BottomUp]) -> None:
        super().__init__()
        self.top_down, self.bottom_up = nn.ModuleList(top_down), nn.ModuleList(bottom_up)

    def forward(self, pyramid: Pyramid) -> Pyramid:
        finest = max(pyramid) - len(self.top_down)
        maps = {level: features for level, features in pyramid.items() if level >= finest}
        for level, node in reversed(list(enumerate(self.top_down, finest))):
            maps[level] = node(maps[level + 1], maps[level])
        for level, node in enumerate(self.bottom_up, finest + 1):
            maps[level] = node(maps[level - 1], maps[level])
        return maps


def yolov8(
    classes: int,
    width: int,
    levels: tuple[int, ...] = (3, 4, 5),
    sba: bool = False,
    pmse: bool = False,
) -> Network:
    """The neck stays whole even where `levels` leaves its end unused, as paper B's sizes show."""
    backbone = Backbone(width)
    widths = [backbone.widths[level] for level in range(min(levels), 5)]
    neck = PathAggregation(
        [TopDown(width, sba, pmse) for width in widths],
        [BottomUp(Conv(width, width, 3, 2), C2f(3 * width, 2 * width)) for width in widths],
    )
    head = Head({level: backbone.widths[level] for level in levels}, classes)
    return Network(backbone, neck, head)
