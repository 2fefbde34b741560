"""A foreign network on a fast runtime, wherever that is seen to give torch's boxes."""

import copy
from functools import cached_property, partial
from typing import Any

import cv2
import numpy as np
import supervision as sv
from scipy.special import logit

from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.errors import brief
from uavdemo.hardware import choose_device, device_lock
from uavdemo.inference.adapters.yolo_layout import Frame, Layout
from uavdemo.inference.lazy_network import LazyNetwork
from uavdemo.inference.likely import Likely
from uavdemo.inference.model_cache import ModelCache
from uavdemo.inference.runtimes import Runtime, choose_runtime

# On the surest anchors of the drawn street. Rounding to 16 bits stays well within these.
ANCHORS_CHECKED, MOST_SCORE_GAP, LEAST_IOU = 50, 0.05, 0.9
MOST_LOGIT_GAP = 0.5  # for a model that knows no street, all of whose scores there are near 0


class CheckedRuntime:
    """Each input shape is checked when it first comes, as a trace may hold for only one."""

    def __init__(
        self, network: LazyNetwork, layout: Layout, name: str | None, usual: Frame
    ) -> None:
        name = choose_runtime(name, calibrated=False)
        self._network, self._layout = network, layout
        self._by_shape: dict[tuple[int, ...], Runtime] = {}
        self.notes: list[str] = []
        self._fast: Runtime | None = None
        shape = (1, *usual.padded[::-1], 3)
        # RT-DETR picks its queries by rank, which rounding shuffles.
        if name != "torch" and not layout.queries:
            fast = _fast_runtime(network, name, shape)
            if fault := self._fault(fast, shape):
                self.notes.append(f"It runs in torch, which is slower: {fast.name} {fault}.")
            else:
                self._fast = self._by_shape[shape] = fast
        chosen = self._fast or self._torch
        self.name, self.device, self.precision = chosen.name, chosen.device, chosen.precision

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        return self._for_shape(pixels.shape)(pixels, least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._for_shape(shape).prepare(shape)

    @cached_property
    def _torch(self) -> Runtime:
        from uavdemo.inference.torch_runtimes import TorchRuntime

        return TorchRuntime(self._network.module, choose_device())

    def _for_shape(self, shape: tuple[int, ...]) -> Runtime:
        if self._fast and shape not in self._by_shape:
            if fault := self._fault(self._fast, shape):
                where = f"It runs in torch at {shape[2]}×{shape[1]}"
                self.notes.append(f"{where}, which is slower: {self.name} {fault}.")
            self._by_shape[shape] = self._torch if fault else self._fast
        return self._by_shape.get(shape) or self._torch

    def _fault(self, fast: Runtime, shape: tuple[int, ...]) -> str | None:
        """A pass is remembered for the CPU alone, where it spares importing torch."""
        passes = self._network.cache(fast.name) if fast.device == "cpu" else ModelCache(None)
        if passes.read(shape):
            return None
        with device_lock(fast.device):
            fault = self._check(fast, shape)
        if not fault:
            passes.write(shape, b"passed")
        return fault

    def _check(self, fast: Runtime, shape: tuple[int, ...]) -> str | None:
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
        surest = np.argsort(-np.maximum(scores, true_scores).max(1))[:ANCHORS_CHECKED]
        corners = partial(self._layout.corners, frame=Frame(size, size, size))
        # The worst tenth is let off: two anchors that nearly tie may be ranked either way.
        gap = np.quantile(np.abs(scores - true_scores)[surest].max(1), 0.9)
        best = (logit(each[surest].max(1).clip(1e-12, 0.5)) for each in (scores, true_scores))
        low_gap = np.quantile(np.abs(np.subtract(*best)), 0.9)
        overlaps = sv.box_iou_batch(corners(boxes[surest]), corners(true_boxes[surest])).diagonal()
        alike = gap <= MOST_SCORE_GAP and low_gap <= MOST_LOGIT_GAP
        return None if alike and np.quantile(overlaps, 0.1) >= LEAST_IOU else "changes its boxes"


def _fast_runtime(network: LazyNetwork, name: str, shape: tuple[int, ...]) -> Runtime:
    if name == "cuda":
        from uavdemo.inference.adapters.ultralytics_network import YoloCudaRuntime

        return YoloCudaRuntime(network.module)
    from uavdemo.inference.openvino_runtime import OpenVinoRuntime

    def traceable() -> Any:
        copied = copy.deepcopy(network.module)
        copied.head.dynamic = True  # or the trace would hold the anchors of one shape
        return copied

    return OpenVinoRuntime(LazyNetwork(traceable, network.digest), example=shape)
