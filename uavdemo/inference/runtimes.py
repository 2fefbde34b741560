"""The ways to run a network, and the choice of the fastest for this machine."""

import importlib.util
import os
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from typing import Protocol

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from uavdemo.errors import InputError
from uavdemo.hardware import choose_device, has_native_int8
from uavdemo.inference.calibration import Ranges
from uavdemo.inference.graph import FromBytes, Likely, pick_likely
from uavdemo.models.network import Network

INT8 = "openvino-int8"
RUNTIMES = (INT8, "openvino", "cuda", "torch")
SHAPES_KEPT = 4
_OPENMP = ThreadpoolController().select(user_api="openmp")


class Runtime(Protocol):
    """Serves one call at a time. Weights go to a GPU at the first: ZeroGPU has none before."""

    name: str  # for display only
    device: str
    precision: str
    own_threads: bool  # it computes on threads other than torch's

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        """For 1×H×W×3 uint8, the anchors with a class output of `least` or more."""

    def prepare(self, shape: tuple[int, ...]) -> None:
        """Do now whatever the first call with pixels of this shape would have to wait for."""


class TorchRuntime:
    precision, own_threads = "float32", False

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.name = "torch float32" + ("" if device.type == "cpu" else f" on {device.type}")
        self._module, self.device = cache(lambda: FromBytes(network).to(device)), device.type

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        boxes, classes = self._module()(torch.from_numpy(pixels).to(self.device))
        return pick_likely(boxes, classes, least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._module()


class CudaRuntime:
    name, device, precision, own_threads = "CUDA graph float16", "cuda", "float16", False

    def __init__(self, network: Network) -> None:
        module = cache(lambda: FromBytes(network).to("cuda", torch.float16))
        self._for_shape = lru_cache(SHAPES_KEPT)(lambda shape: CudaGraph(module(), shape))

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        return pick_likely(*self._for_shape(pixels.shape)(pixels), least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._for_shape(shape).prepare()


class CudaGraph:
    """Captured on the third call, so that a shape seen once does not pay for capturing."""

    def __init__(self, module: Callable[[Tensor], tuple[Tensor, Tensor]], shape: tuple) -> None:
        self._module, self._calls = module, 0
        self._input = torch.empty(shape, dtype=torch.uint8, device="cuda")
        self._graph = torch.cuda.CUDAGraph()

    def prepare(self) -> None:
        if not self._calls:  # cuDNN chooses its kernels in the first
            self(np.zeros(self._input.shape, np.uint8))

    def __call__(self, pixels: np.ndarray) -> tuple[Tensor, Tensor]:
        self._input.copy_(torch.from_numpy(pixels))
        self._calls += 1
        if self._calls < 3:
            return self._module(self._input)
        if self._calls == 3:
            with torch.cuda.graph(
                self._graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"
            ):
                self._output = self._module(self._input)
        self._graph.replay()
        return self._output


def make_runtime(
    network: Network, name: str | None = None, ranges: Ranges | None = None
) -> Runtime:
    """For a fused network."""
    name = choose_runtime(name, bool(ranges))
    if name in (INT8, "openvino"):
        from uavdemo.inference.openvino_runtime import SparseOpenVinoRuntime

        return SparseOpenVinoRuntime(network, ranges if name == INT8 else None)
    return CudaRuntime(network) if name == "cuda" else TorchRuntime(network, choose_device())


def choose_runtime(name: str | None, calibrated: bool) -> str:
    """Without a name, UAVDEMO_RUNTIME decides, or else the hardware."""
    name = name or os.environ.get("UAVDEMO_RUNTIME") or _fastest(calibrated)
    if name not in RUNTIMES:
        raise InputError(f"{name}: no such runtime; choose from {', '.join(RUNTIMES)}")
    if name == INT8:
        check_runs_int8()
        if not calibrated:
            raise InputError(f"{INT8} needs weights that `uavdemo calibrate` has measured")
    if name == "cuda":
        choose_device("cuda")
    return name


def sparing_cores(runtime: Runtime) -> AbstractContextManager:
    """Once woken, torch's threads spin for milliseconds on the cores that OpenVINO needs next."""
    return _OPENMP.limit(limits=1 if runtime.own_threads else None)


def check_runs_int8() -> None:
    if not (_has_openvino() and has_native_int8()):
        raise InputError("int8 needs OpenVINO, on an x86 CPU with AVX-512 VNNI")


def _has_openvino() -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return x86 and importlib.util.find_spec("openvino") is not None


def _fastest(calibrated: bool) -> str:
    if choose_device().type == "cuda":
        return "cuda"
    if not _has_openvino():
        return "torch"
    return INT8 if calibrated and has_native_int8() else "openvino"
