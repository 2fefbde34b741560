"""What this machine can compute with."""

import platform

import torch

from uavdemo.errors import InputError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the fastest: CUDA, Apple's MPS, then the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    if name is not None and name not in usable:
        raise InputError(f"device {name}: this machine has {' and '.join(usable)}")
    return torch.device(name or usable[0])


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
    return f"{platform.machine()} CPU, {torch.get_num_threads()} threads"


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))
