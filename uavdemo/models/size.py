"""An architecture's size, counted as the papers count it."""

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.layers.ppa import PatchBranch
from uavdemo.models.network import count_parameters
from uavdemo.models.registry import find_architecture

PAPER_SIDE = 640
COUNTED_SIDE = 128  # the work grows with the area, so a small input is enough


def measure_architecture(name: str) -> tuple[int, float]:
    """Parameters, and GFLOPs of convolutions and matrix products at 640×640, for 10 classes."""
    network = find_architecture(name).build(len(VISDRONE_CLASSES)).fuse()
    return count_parameters(network), count_gflops(network, PAPER_SIDE)


def count_gflops(network: nn.Module, side: int) -> float:
    """For a square picture. It leaves hooks on the network, so give it a copy."""
    saved: list[int] = []

    def count_at_full_size(branch: nn.Module, _: object, output: Tensor) -> None:
        # The published PPA projects after resizing; ours gets the same result before it.
        assert isinstance(branch, PatchBranch)
        saved.append(round(2 * output.numel() * output.shape[1] * (1 - branch.patch**-2)))

    for module in network.modules():
        if isinstance(module, PatchBranch):
            module.register_forward_hook(count_at_full_size)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, COUNTED_SIDE, COUNTED_SIDE))
    flops = (counter.get_total_flops() + sum(saved)) * (side / COUNTED_SIDE) ** 2
    return round(flops / 1e9, 2)
