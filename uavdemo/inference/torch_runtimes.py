"""Running a network in torch: eagerly on any device, or as a CUDA graph."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from uavdemo.hardware import choose_device
from uavdemo.inference.graph import FromBytes, pick_likely
from uavdemo.inference.likely import Likely
from uavdemo.models.network import Network

SHAPES_KEPT = 4


class NetworkRuntime:
    """For our own networks. Boxes are xyxy, decoded on the CPU in float32."""

    def __init__(self, network: Network, cuda: bool) -> None:
        inner = CudaRuntime(network) if cuda else TorchRuntime(network, choose_device())
        self.name, self.device, self.precision = inner.name, inner.device, inner.precision
        self._inner, self._head = inner, network.head
        self._places = lru_cache(SHAPES_KEPT)(network.head.anchors)

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        likely = self._inner(pixels, least)
        places = self._places(*pixels.shape[1:3])[torch.from_numpy(likely.anchors)]
        boxes = self._head.decode(torch.from_numpy(likely.boxes), places)
        return likely._replace(boxes=boxes.numpy())

    def compile_ahead(self, shape: tuple[int, ...]) -> None:
        pass

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._inner.prepare(shape)


class TorchRuntime:
    precision = "float32"

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.name = "torch float32" + ("" if device.type == "cpu" else f" on {device.type}")
        self._module, self.device = cache(lambda: FromBytes(network).to(device)), device.type

    @torch.no_grad()
    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        boxes, classes = self._module()(torch.from_numpy(pixels).to(self.device))
        return pick_likely(boxes, classes, least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._module()


class CudaRuntime:
    name, device, precision = "CUDA graph float16", "cuda", "float16"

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

    @torch.no_grad()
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
