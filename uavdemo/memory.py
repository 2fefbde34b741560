"""The memory that this process holds."""

import ctypes
import math
import platform
from collections.abc import Callable
from dataclasses import dataclass

import psutil

# glibc keeps freed memory, which speeds up the next pass. A process this large gives it back.
CROWDED_BYTES = 2_000_000_000
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@dataclass
class Workers:
    """Between a host and the processes that run its uploads, whose memory counts as its own."""

    room: Callable[[], float] = lambda: math.inf  # the bytes that the host has left for them
    end_idle: Callable[[], object] = lambda: None  # until the rest fit in that


workers = Workers()


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def is_crowded() -> bool:
    return resident_bytes() > CROWDED_BYTES


def give_back() -> None:
    """Return what has been freed to the system."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
