"""ONNX files that Ultralytics or we have exported."""

import ast
import os
import threading
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import supervision as sv
import torch
from torch import Tensor

from uavdemo.boxes import GREY, SIDE_MULTIPLE
from uavdemo.classes import LONGEST_NAME
from uavdemo.errors import InputError
from uavdemo.hardware import fit_threads
from uavdemo.inference.adapters import foreign
from uavdemo.inference.adapters.onnx_session import Session
from uavdemo.inference.adapters.onnx_worker import BoundedSession
from uavdemo.inference.adapters.yolo_layout import Frame, Layout
from uavdemo.inference.adapters.yolo_model import MOST_CANDIDATES, YoloDetector
from uavdemo.inference.base import Detector
from uavdemo.inference.dense import Choose, DenseDetector
from uavdemo.inference.graph import as_input, pick_likely
from uavdemo.inference.likely import Likely
from uavdemo.inference.tiling import Pass
from uavdemo.models.card import LARGEST_INPUT, MOST_CLASSES
from uavdemo.models.limits import LOWEST_CONFIDENCE, check_confidence
from uavdemo.models.names import model_name, origin_of

_MOST_SCORES = 50_000_000


def open_onnx(path: Path, bounded: bool = False) -> Detector:
    """`bounded` is for a stranger's file, which then gets only so much time and memory."""
    with foreign.blamed_on(path, "cannot be opened as ONNX"):
        graph = OnnxGraph(path, bounded)
        ours = "confidence" in graph.metadata  # no export of Ultralytics' states one
        detector = OurExport(graph) if ours else YoloExport(graph)
    detector.origin, detector.weights_digest = origin_of(path), graph.facts.digest
    detector.parameters, detector.precision = graph.facts.parameters, graph.facts.precision
    detector.runtime_name, detector.device = f"ONNX Runtime {detector.precision}", "cpu"
    if graph.fixed and graph.shape[0] != graph.shape[1]:
        width, height = graph.shape
        detector.notes = (f"It takes {width}×{height}; other shapes shrink to fit that.",)
    return detector


class OnnxGraph:
    """What the file says of itself, checked, and a way to run it."""

    def __init__(self, path: Path, bounded: bool) -> None:
        self._session = (BoundedSession if bounded else Session)(path, fit_threads())
        # By process: a fork may inherit a lock that is held.
        self._running: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self.facts, self.name = self._session.facts, model_name(path)
        self.metadata = self.facts.metadata
        if "names" not in self.metadata:
            raise InputError(f"{path}: names no classes, as Ultralytics' exports and ours do")
        names = self.stated("names")
        listed = [names[key] for key in sorted(names)] if isinstance(names, dict) else names
        self.classes = [str(name)[:LONGEST_NAME] for name in listed]
        batch, channels, rows, columns = self.facts.input_shape
        self.fixed, self.channels = bool(rows and columns), channels or 3
        height, width = (rows, columns) if rows and columns else self.stated("imgsz", "640, 640")
        self.shape = int(width), int(height)
        if not SIDE_MULTIPLE <= min(self.shape) <= max(self.shape) <= LARGEST_INPUT:
            raise InputError(f"{path}: its sides must be from {SIDE_MULTIPLE} to {LARGEST_INPUT}")
        if batch not in (1, None) or self.channels not in (1, 3):
            raise InputError(f"{path}: export it for a batch of 1, with 1 or 3 channels")
        if not 0 < len(self.classes) <= MOST_CLASSES:
            raise InputError(f"{path}: must name from 1 to {MOST_CLASSES:,} classes")

    def stated(self, key: str, default: str = "None") -> Any:
        return ast.literal_eval(self.metadata.get(key, default)[:1_000_000])

    def __call__(self, pictures: Tensor) -> Tensor:
        with self._running[os.getpid()]:
            return torch.from_numpy(self._session.run(pictures.contiguous().numpy()))

    def blank(self) -> Tensor:
        return torch.zeros(1, self.channels, *self.shape[::-1])

    def count_gflops(self, side: int) -> float | None:
        """Counted at its own shape, and scaled by the area."""
        with self._running[os.getpid()], foreign.blamed_on(self.name):
            flops = float(self._session.count_flops(self.blank().numpy()))
        return round(flops * side**2 / np.prod(self.shape).item() / 1e9, 2) or None

    def largest_size(self, width: int, height: int) -> int:
        """The long side at which a picture fills the input."""
        return round(max(width, height) * min(self.shape[0] / width, self.shape[1] / height))


class _Export(Detector):
    _graph: OnnxGraph

    def passes(self, width: int, height: int, size: int | None = None) -> list[Pass]:
        if size and self._graph.fixed and size > max(self._graph.shape):
            raise InputError(
                f"{self.name}: was exported for a long side of {max(self._graph.shape)}, so it "
                f"cannot see a picture at {size}"
            )
        passes = super().passes(width, height, size)
        return [replace(each, long_side=self._fit(*each.sides, each.long_side)) for each in passes]

    def count_gflops(self, side: int) -> float | None:
        return self._graph.count_gflops(side)

    def _usual_size(self, width: int, height: int) -> int:
        return self._graph.largest_size(width, height)

    def _fit(self, width: int, height: int, size: int) -> int:
        return min(size, self._graph.largest_size(width, height)) if self._graph.fixed else size


class YoloExport(_Export, YoloDetector):
    def __init__(self, graph: OnnxGraph) -> None:
        self._graph = graph
        self._stride = int(np.clip(graph.stated("stride", "32"), SIDE_MULTIPLE, 256))
        super().__init__(graph.name, graph.classes, max(graph.shape), _layout(graph))

    def frame(self, width: int, height: int, size: int) -> Frame:
        graph = self._graph
        if self.layout.queries:
            whole = graph.shape if graph.fixed else Frame.around(1, 1, size, self._stride).padded
            return Frame((width, height), whole, whole)
        frame = Frame.around(width, height, self._fit(width, height, size), self._stride)
        if not graph.fixed:
            return frame
        columns, rows = map(min, frame.resized, graph.shape)
        return Frame(frame.picture, (columns, rows), graph.shape)

    def passes(self, width: int, height: int, size: int | None = None) -> list[Pass]:
        if self.layout.queries and self._graph.fixed and size and size < self.input_size:
            raise InputError(f"{self.name}: was exported for a long side of {self.input_size} only")
        return super().passes(width, height, size)

    def _run(self, pixels: np.ndarray, least: float) -> Likely:
        output = self._graph(self.layout.to_channels(as_input(pixels)))
        if self.layout.ranked and output.shape[1] * len(self.classes) > _MOST_SCORES:
            raise InputError(f"{self.name}: gives too many boxes")
        boxes, scores = self.layout.split(output)
        return pick_likely(boxes, scores.clip(0, 1), least)


class OurExport(_Export, DenseDetector):
    """With our own resizing and NMS, so that it gives the boxes of its checkpoint."""

    def __init__(self, graph: OnnxGraph) -> None:
        self._graph, self._layout = graph, _layout(graph)
        if self._layout != Layout(len(graph.classes)):
            raise InputError(f"{graph.name}: states a confidence as our exports do, but is not one")
        confidence = check_confidence(float(graph.metadata["confidence"]))
        super().__init__(graph.name, graph.classes, max(graph.shape), confidence)

    def _pass(self, image: np.ndarray, conf: float, size: int, choose: Choose) -> sv.Detections:
        with foreign.blamed_on(self.name):
            return super()._pass(
                image, conf, self._fit(image.shape[1], image.shape[0], size), choose
            )

    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[np.ndarray, np.ndarray]:
        width, height = self._graph.shape
        image = pixels[0, :height, :width]
        borders = 0, height - image.shape[0], 0, width - image.shape[1]
        padded = cv2.copyMakeBorder(image, *borders, cv2.BORDER_CONSTANT, value=(GREY,) * 3)
        boxes, scores = (
            each[0] for each in self._layout.split(self._graph(as_input(padded[None])))
        )
        if (scores >= max(conf, LOWEST_CONFIDENCE)).sum() > 2 * MOST_CANDIDATES:
            scores = scores * (scores > scores.flatten().topk(2 * MOST_CANDIDATES).values[-1])
        return sv.xcycwh_to_xyxy(boxes.float().numpy()), scores.float().clip(0, 1).logit().numpy()


def _layout(graph: OnnxGraph) -> Layout:
    metadata, classes = graph.metadata, len(graph.classes)
    described = f"{metadata.get('head')} {metadata.get('description')}".lower().replace("-", "")
    queries, rotated = "rtdetr" in described, metadata.get("task") == "obb"
    with_nms = graph.stated("end2end") or graph.stated("args", "{}").get("nms")
    shape = graph(graph.blank()).shape
    if len(shape) == 3 and shape[0] == 1:
        # Until it was given a "head" too, RT-DETR scored every class.
        if shape[2] >= 6 and (with_nms or (shape[2] == 6 and (not queries or "head" in metadata))):
            return Layout(classes, graph.channels, rotated, True, queries, ranked=True)
        extras = metadata.get("task") in ("segment", "pose")
        length, needed = shape[2 if queries else 1], 4 + classes + rotated
        if length == needed or (extras and length > needed):
            return Layout(classes, graph.channels, rotated, queries=queries)
    raise InputError(
        f"{graph.name}: gives {tuple(shape)}, which is none of Ultralytics' layouts for boxes of "
        f"{classes} classes"
    )
