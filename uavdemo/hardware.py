"""What this machine can compute with. Torch is imported only by the questions that need it."""

import ctypes
import functools
import logging
import os
import platform
import re
import sys
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.errors import InputError

if TYPE_CHECKING:
    import torch

_GPU_LOCK = threading.RLock()


def choose_device(name: str | None = None) -> "torch.device":
    """The named device, or else the fastest: CUDA, Apple's MPS, then the CPU."""
    import torch

    fit_threads()
    present = {"cuda": _cuda_works(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    if name is not None and name not in usable:
        raise InputError(f"device {name}: this machine has {' and '.join(usable)}")
    return torch.device(name or usable[0])


def has_cuda() -> bool:
    return ("torch" in sys.modules or _has_gpu_driver()) and choose_device().type == "cuda"


def device_lock(device: str) -> AbstractContextManager:
    """What a model holds while it computes: its own lock on the CPU, and everyone's on a GPU.

    Torch captures one CUDA graph at a time in a process, and MPS aborts under two threads.
    """
    return threading.RLock() if device == "cpu" else _GPU_LOCK


def fit_threads() -> int:
    """How many threads to compute on, after bringing the libraries within a container's quota."""
    _obey_cpu_quota()
    if "torch" not in sys.modules:
        return _threads_torch_would_take()
    import torch

    return torch.get_num_threads()


def fast_dtype(device: "torch.device") -> "torch.dtype":
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def has_native_int8() -> bool:
    return "AVX2" in cpu_features()


def int8_weight_bits() -> int:
    """Without VNNI, two products are summed in 16 bits, which 8-bit weights would overflow."""
    return 8 if "AVX512VNNI" in cpu_features() else 7


def cpu_features() -> list[str]:
    import cv2

    return [cv2.getHardwareFeatureName(at) for at in range(256) if cv2.checkHardwareSupport(at)]


def describe(device: "torch.device | str") -> str:
    if str(device).startswith("cuda"):
        import torch

        return torch.cuda.get_device_name(device)
    if str(device).startswith("mps"):
        return "Apple GPU"
    return f"{platform.machine()} CPU, {fit_threads()} threads"


@functools.cache  # once, so that a count which the user sets later stands
def _obey_cpu_quota() -> None:
    """Torch and BLAS count the host's cores, and threads past the quota wait for one another."""
    from joblib import cpu_count

    if sys.platform != "linux" or os.environ.get("OMP_NUM_THREADS"):
        return
    if cpu_count() < len(os.sched_getaffinity(0)):
        from threadpoolctl import threadpool_limits

        threads = _threads_torch_would_take()
        os.environ["OMP_NUM_THREADS"] = str(threads)  # for the libraries that are not loaded yet
        threadpool_limits(threads)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)


@functools.cache
def _cuda_works() -> bool:
    """Torch also offers a card that is too old for it, and then fails at the first kernel."""
    import torch

    if not torch.cuda.is_available():
        return False
    major, minor = torch.cuda.get_device_capability()
    built_for = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if 10 * major + minor >= min(map(int, built_for), default=0):
        return True
    name = torch.cuda.get_device_name()
    logging.warning("%s is too old for torch %s, so the CPU is used", name, torch.__version__)
    return False


@functools.cache
def _threads_torch_would_take() -> int:
    import psutil
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = psutil.cpu_count(logical=False) or cpu_count()
    return int(asked) if asked.isdecimal() and int(asked) else min(cores, cpu_count())


def _has_gpu_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's, which torch calls CUDA too
