"""Keeping the temporary memory of large computations small, and from adding up."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn
from torch.utils.checkpoint import checkpoint

from uavdemo.memory import give_back, is_crowded
from uavdemo.turns import turn

_one_at_a_time = threading.Lock()


@contextmanager
def large_computation() -> Iterator[None]:
    with _one_at_a_time, turn():
        yield
        if is_crowded():
            give_back()


def frugal(module: nn.Module) -> nn.Module:
    """A view of the module whose blocks run again in the backward pass instead of keeping maps."""
    view = copy.copy(module)
    view._modules = {
        name: frugal(child) if isinstance(child, nn.ModuleList) else _Recomputed(child)
        for name, child in module.named_children()
    }
    return view


class _Recomputed(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def forward(self, *inputs: Any) -> Any:
        return checkpoint(self.block, *inputs, use_reentrant=False, preserve_rng_state=False)
