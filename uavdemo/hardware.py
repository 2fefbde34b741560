"""What this machine can compute with."""

import functools
import logging
import os
import platform
import re
import threading
from contextlib import AbstractContextManager

import torch

from uavdemo.errors import InputError

_GPU_LOCK = threading.RLock()


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the fastest: CUDA, Apple's MPS, then the CPU."""
    fit_threads()
    present = {"cuda": _cuda_works(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    if name is not None and name not in usable:
        raise InputError(f"device {name}: this machine has {' and '.join(usable)}")
    return torch.device(name or usable[0])


def device_lock(device: str) -> AbstractContextManager:
    """What a model holds while it computes: its own lock on the CPU, and everyone's on a GPU.

    Torch captures one CUDA graph at a time in a process, and MPS aborts under two threads.
    """
    return threading.RLock() if device == "cpu" else _GPU_LOCK


def fit_threads() -> int:
    """How many threads to compute on, after bringing torch within a container's CPU quota."""
    _obey_cpu_quota()
    return torch.get_num_threads()


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and _cpu_has("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def has_native_int8() -> bool:
    """Without VNNI, sums of 8-bit products overflow."""
    return _cpu_has("avx512_vnni")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU"
    return f"{platform.machine()} CPU, {fit_threads()} threads"


@functools.cache  # once, so that a count which the user sets later stands
def _obey_cpu_quota() -> None:
    """Torch counts the host's cores, and threads past the quota only wait for one another."""
    from joblib import cpu_count

    if "OMP_NUM_THREADS" not in os.environ and (cores := cpu_count()) < torch.get_num_threads():
        torch.set_num_threads(cores)


@functools.cache
def _cuda_works() -> bool:
    """Torch also offers a card that is too old for it, and then fails at the first kernel."""
    if not torch.cuda.is_available():
        return False
    major, minor = torch.cuda.get_device_capability()
    built_for = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if 10 * major + minor >= min(map(int, built_for), default=0):
        return True
    name = torch.cuda.get_device_name()
    logging.warning("%s is too old for torch %s, so the CPU is used", name, torch.__version__)
    return False


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))
