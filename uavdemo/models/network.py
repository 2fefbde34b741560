"""What every architecture is made of: a backbone, a neck and a head."""

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import Self

from torch import Tensor, nn

from uavdemo.layers.dyhead import DCNv4Attention, DynamicBlock
from uavdemo.layers.head import Head, Logits
from uavdemo.yolo_parts import SPPF, C2f, Conv, fuse_conv_and_bn

Pyramid = dict[int, Tensor]  # level k has stride 2^k
_UNITS = {2: 1, 3: 2, 4: 2, 5: 1}


class Network(nn.Module):
    """RGB pictures in [0, 1], with sides that are multiples of 32, to logits per anchor."""

    def __init__(self, backbone: nn.Module, neck: nn.Module, head: Head) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = backbone, neck, head
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps, module.momentum = 1e-3, 0.03

    def forward(self, pictures: Tensor) -> Logits:
        return self.head(self._neck_maps(pictures))

    def head_inputs(self, pictures: Tensor) -> list[Tensor]:
        """The maps that the towers read, finest first."""
        return self.head.refine(self._neck_maps(pictures))

    def _neck_maps(self, pictures: Tensor) -> list[Tensor]:
        pyramid = self.neck(self.backbone(pictures))
        return [pyramid[level] for level in self.head.levels]

    def fused(self) -> Self:
        """A frozen copy for inference, with each Conv's BatchNorm folded into its weights."""
        return copy.deepcopy(self).fuse()

    def fuse(self) -> Self:
        """As `fused`, in place."""
        for module in list(self.eval().modules()):
            if isinstance(module, Conv) and isinstance(module.bn, nn.BatchNorm2d):
                module.conv = fuse_conv_and_bn(module.conv, module.bn)
                module.add_module("bn", nn.Identity())
        return self.requires_grad_(False)


def count_parameters(fused: nn.Module) -> int:
    """With the head's 16 frozen weights, as the papers count."""
    return sum(parameter.numel() for parameter in fused.parameters())


def has_dcnv4(network: Network) -> bool:
    block = network.head.refine
    return isinstance(block, DynamicBlock) and isinstance(block.spatial, DCNv4Attention)


def strided_conv(finer: int, width: int) -> nn.Module:
    return Conv(finer, width, 3, 2)


class Backbone(nn.Module):
    """YOLOv8's backbone. Each level halves the size; SPPF ends the last."""

    def __init__(
        self,
        width: int | tuple[int, ...],
        deepest: int = 5,
        down: Callable[[int, int], nn.Module] = strided_conv,
        block: Callable[[int, int, int, bool], nn.Module] = C2f,
    ) -> None:
        """`width` is each level's, or else the first level's, which doubles from there."""
        super().__init__()
        widths = width if isinstance(width, tuple) else [width * 2**at for at in range(deepest)]
        self.widths = dict(enumerate(widths, 1))
        stages = [nn.Sequential(Conv(3, widths[0], 3, 2))]
        for level, (finer, width) in enumerate(pairwise(widths), 2):
            stages.append(
                nn.Sequential(down(finer, width), block(width, width, _UNITS[level], True))
            )
        pooling = SPPF(widths[-1], widths[-1])
        pooling.cv1.act = nn.SiLU()  # as in YOLOv8; later YOLOs dropped it
        stages[-1].append(pooling)
        self.stages = nn.ModuleList(stages)

    def forward(self, features: Tensor) -> Pyramid:
        pyramid = {}
        for level, stage in enumerate(self.stages, 1):
            features = pyramid[level] = stage(features)
        return pyramid
