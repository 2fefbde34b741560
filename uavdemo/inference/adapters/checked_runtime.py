"""A foreign network on a fast runtime, wherever that is seen to give torch's boxes."""

import copy
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import box_iou

from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.errors import brief
from uavdemo.hardware import choose_device
from uavdemo.inference.adapters.yolo_layout import Frame
from uavdemo.inference.differentiable import to_logits
from uavdemo.inference.graph import FromBytes, Likely, pick_likely
from uavdemo.inference.runtimes import SHAPES_KEPT, CudaGraph, Runtime, TorchRuntime, choose_runtime

if TYPE_CHECKING:
    from uavdemo.inference.adapters.ultralytics_model import BareYolo

# On the surest anchors of the drawn street. Rounding to 16 bits stays well within these.
ANCHORS_CHECKED, MOST_SCORE_GAP, LEAST_IOU = 50, 0.05, 0.9
MOST_LOGIT_GAP = 0.5  # for a model that knows no street, all of whose scores there are near 0


class CheckedRuntime:
    """Each input shape is checked when it first comes, as a trace may hold for only one."""

    def __init__(self, network: "BareYolo", name: str | None, usual: Frame) -> None:
        name = choose_runtime(name, calibrated=False)
        self._network = network
        self._torch = TorchRuntime(network, choose_device())
        self._by_shape: dict[tuple[int, ...], Runtime] = {}
        self.notes: list[str] = []
        self._fast: Runtime = self._torch
        shape = (1, *usual.padded[::-1], 3)
        # RT-DETR picks its queries by rank, which rounding shuffles.
        if name != "torch" and not network.layout.queries:
            fast = _fast_runtime(network, name, shape)
            if fault := self._fault(fast, shape):
                self.notes.append(f"It runs in torch, which is slower: {fast.name} {fault}.")
            else:
                self._fast = self._by_shape[shape] = fast
        self.name, self.device = self._fast.name, self._fast.device
        self.precision, self.own_threads = self._fast.precision, self._fast.own_threads

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        return self._for_shape(pixels.shape)(pixels, least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._for_shape(shape).prepare(shape)

    def _for_shape(self, shape: tuple[int, ...]) -> Runtime:
        if self._fast is not self._torch and shape not in self._by_shape:
            if fault := self._fault(self._fast, shape):
                where = f"It runs in torch at {shape[2]}×{shape[1]}"
                self.notes.append(f"{where}, which is slower: {self.name} {fault}.")
            self._by_shape[shape] = self._torch if fault else self._fast
        return self._by_shape.get(shape, self._torch)

    @torch.no_grad()
    def _fault(self, fast: Runtime, shape: tuple[int, ...]) -> str | None:
        size = shape[2], shape[1]
        pixels = cv2.resize(read_image(STREET.picture), size, interpolation=cv2.INTER_AREA)[None]
        try:
            for _ in range(3 if fast.device == "cuda" else 1):  # the third is from the graph
                _, boxes, scores = fast(pixels, 0)
            _, true_boxes, true_scores = self._torch(pixels, 0)
        except Exception as error:
            return f"cannot run it ({brief(error)})"
        if scores.shape != true_scores.shape:
            return "changes its boxes"
        surest = scores.maximum(true_scores).amax(1).argsort(descending=True)[:ANCHORS_CHECKED]
        corners = partial(self._network.layout.corners, frame=Frame(size, size, size))
        # The worst tenth is let off: two anchors that nearly tie may be ranked either way.
        gap = (scores - true_scores)[surest].abs().amax(1).quantile(0.9)
        best = (each[surest].amax(1).clip(max=0.5) for each in (scores, true_scores))
        low_gap = torch.sub(*map(to_logits, best)).abs().quantile(0.9)
        overlaps = box_iou(corners(boxes[surest]), corners(true_boxes[surest])).diagonal()
        alike = gap <= MOST_SCORE_GAP and low_gap <= MOST_LOGIT_GAP
        return None if alike and overlaps.quantile(0.1) >= LEAST_IOU else "changes its boxes"


def _fast_runtime(network: "BareYolo", name: str, shape: tuple[int, ...]) -> Runtime:
    if name == "cuda":
        return _CudaRuntime(network)
    from uavdemo.inference.openvino_runtime import OpenVinoRuntime

    traceable = copy.deepcopy(network)
    traceable.head.dynamic = True  # or the trace would hold the anchors of one shape
    return OpenVinoRuntime(traceable, example=shape, source=network.source)


class _CudaRuntime:
    name, device, precision, own_threads = "CUDA graph float16", "cuda", "float16", False

    def __init__(self, network: "BareYolo") -> None:
        self._network = network
        self._for_shape = lru_cache(SHAPES_KEPT)(self._graph)

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        return pick_likely(*self._for_shape(pixels.shape)(pixels), least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._for_shape(shape).prepare()

    def _graph(self, shape: tuple[int, ...]) -> CudaGraph:
        """With a copy of its own, since a head keeps the anchors of the last shape only."""
        return CudaGraph(in_half_precision(self._network, "cuda"), shape)


def in_half_precision(network: "BareYolo", device: str) -> nn.Module:
    """But for the head, whose coordinates float16 would round to whole pixels."""
    module: Any = FromBytes(network).to(device, torch.float16)
    head = module.network.head
    head.shape = None
    head.float().register_forward_pre_hook(_in_float32)
    return module


def _in_float32(_: nn.Module, inputs: tuple[list[Tensor]]) -> tuple[list[Tensor]]:
    return ([features.float() for features in inputs[0]],)
