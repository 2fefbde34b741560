"""The range of the numbers that each convolution reads, which running in int8 needs."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from uavdemo.boxes import Letterbox
from uavdemo.inference.graph import FromBytes
from uavdemo.inference.ranges import Ranges
from uavdemo.layers.dcnv2 import OffsetPredictor
from uavdemo.layers.dyhead import DCNv4Attention
from uavdemo.layers.ppa import PatchBranch
from uavdemo.models.network import Network

# Offsets need their precision. In the other two, changing to int8 and back costs what it saves.
_STAY_FLOAT = (OffsetPredictor, DCNv4Attention, PatchBranch)


@torch.no_grad()
def measure_ranges(network: Network, images: Iterable[np.ndarray], long_side: int) -> Ranges:
    """For a fused network, over pictures like those that it will see."""
    module = FromBytes(network)
    seen: dict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        cells = inputs[0].permute(0, 2, 3, 1).flatten(0, 2)
        if len(cells) > 1:  # a gate reads one cell, the mean of its map
            seen[name].append(torch.stack([cells.amin(0), cells.amax(0), cells.mean(0)]))

    for name, conv in _worth_rounding(module.network).items():
        conv.register_forward_pre_hook(partial(note, name))
    for image in images:
        pixels = Letterbox(image.shape[1], image.shape[0], long_side).apply(image)
        module(torch.from_numpy(pixels[None]))
    pictures = {name: np.stack(each, 1) for name, each in seen.items()}
    return {
        name: np.stack([least.min(0), greatest.max(0), mean.mean(0)])
        for name, (least, greatest, mean) in pictures.items()
    }


def _worth_rounding(network: nn.Module) -> dict[str, nn.Conv2d]:
    spared = {
        part
        for block in network.modules()
        if isinstance(block, _STAY_FLOAT)
        for part in block.modules()
    }
    return {
        name: conv
        for name, conv in network.named_modules()
        if isinstance(conv, nn.Conv2d)
        and conv not in spared
        and conv.groups == 1
        and conv.out_channels > 1
    }
