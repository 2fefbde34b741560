"""The ways to run a network, and the choice of the fastest for this machine."""

import importlib.util
import os
import platform
from typing import TYPE_CHECKING, Protocol

import numpy as np

from uavdemo.errors import InputError
from uavdemo.hardware import choose_device, has_cuda, has_native_int8
from uavdemo.inference.lazy_network import LazyNetwork
from uavdemo.inference.likely import Likely
from uavdemo.inference.ranges import Ranges

if TYPE_CHECKING:
    from uavdemo.models.network import Network

INT8 = "openvino-int8"
RUNTIMES = (INT8, "openvino", "cuda", "torch")


class Runtime(Protocol):
    """Serves one call at a time. Weights go to a GPU at the first: ZeroGPU has none before."""

    name: str  # for display only
    device: str
    precision: str

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        """For 1×H×W×3 uint8, the anchors with a class output of `least` or more."""

    def prepare(self, shape: tuple[int, ...]) -> None:
        """Do now whatever the first call with pixels of this shape would have to wait for."""


class SharedRuntime(Runtime, Protocol):
    def compile_ahead(self, shape: tuple[int, ...]) -> None:
        """The part of `prepare` that may run beside a call, which then need not wait for it."""


def make_runtime(
    network: "Network | LazyNetwork", name: str | None = None, ranges: Ranges | None = None
) -> SharedRuntime:
    """For a fused network. It gives xyxy boxes in the input's pixels, and class logits."""
    name, lazy = choose_runtime(name, bool(ranges)), LazyNetwork.of(network)
    if name in (INT8, "openvino"):
        from uavdemo.inference.openvino_runtime import SparseOpenVinoRuntime

        return SparseOpenVinoRuntime(lazy, ranges if name == INT8 else None)
    from uavdemo.inference.torch_runtimes import NetworkRuntime

    return NetworkRuntime(lazy.module, cuda=name == "cuda")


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


def check_runs_int8() -> None:
    if not (_has_openvino() and has_native_int8()):
        raise InputError("int8 needs OpenVINO, on an x86 CPU with AVX2")


def _has_openvino() -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return x86 and importlib.util.find_spec("openvino") is not None


def _fastest(calibrated: bool) -> str:
    if has_cuda():
        return "cuda"
    if not _has_openvino():
        return "torch"
    return INT8 if calibrated and has_native_int8() else "openvino"
