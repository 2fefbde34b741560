"""Keeping the temporary memory of large computations small, and from adding up."""

import copy
import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
from torch import nn
from torch.utils.checkpoint import checkpoint

from uavdemo.turns import turn

# glibc keeps freed memory, which speeds up the next pass. A process this large gives it back.
CROWDED_BYTES = 2_000_000_000
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_one_at_a_time = threading.Lock()


@contextmanager
def large_computation() -> Iterator[None]:
    with _one_at_a_time, turn():
        yield
        if _GLIBC and psutil.Process().memory_info().rss > CROWDED_BYTES:
            _GLIBC.malloc_trim(0)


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
