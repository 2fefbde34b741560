"""Counting a network's work as the papers do: its convolutions and matrix products."""

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from uavdemo.layers.ppa import PatchBranch
from uavdemo.models.size import COUNTED_SIDE


def count_flops(network: nn.Module) -> int:
    """For a square of `COUNTED_SIDE`. It leaves hooks on the network, so give it a copy."""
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
    return counter.get_total_flops() + sum(saved)
