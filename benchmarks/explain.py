"""Picture in, heatmap out: `uavdemo.heatmap` beside pytorch-grad-cam used the usual way."""

import copy
import itertools
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
import pytorch_grad_cam
from torch import Tensor, nn

from benchmarks.timing import Timing, median_times
from uavdemo.boxes import Letterbox
from uavdemo.errors import InputError
from uavdemo.explain.cam.forward import refine
from uavdemo.explain.heatmap import heatmap
from uavdemo.explain.options import DEFAULT_CAM, METHODS, OCCLUSION
from uavdemo.explain.passes import forget
from uavdemo.inference.detector import NetworkDetector, load
from uavdemo.inference.graph import as_input
from uavdemo.models.network import Network

MODELS = ("yolov8n", "spdc-yolo-n")
LIBRARY = "pytorch-grad-cam"
FIRST_TARGET, FURTHER_TARGET = 2.0, 5.0
MOST_DETECTIONS = 25  # the time that one object's default map may take


class ClassLogits(nn.Module):
    """A trainable copy of a network, with one output and a layer to hook at each head input."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(True)
        self.head_inputs = nn.ModuleList(_Alias() for _ in network.head.levels)

    def forward(self, pictures: Tensor) -> Tensor:
        maps = refine(self.network, self.network.neck(self.network.backbone(pictures))).values()
        hooked = [alias(each) for alias, each in zip(self.head_inputs, maps, strict=True)]
        return self.network.head.read(hooked).classes


class _Alias(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.view_as(features)


def time_explaining(image: np.ndarray) -> Iterator[Timing]:
    for name in MODELS:
        detector = load(name)
        assert isinstance(detector, NetworkDetector)
        yield from _time_model(detector, image)


def _time_model(detector: NetworkDetector, image: np.ndarray) -> Iterator[Timing]:
    name, found, size = detector.name, detector(image), (image.shape[1], image.shape[0])
    if not len(found):
        raise InputError(f"{name} finds nothing in the picture, so there is no heatmap to time")
    boxes, model = itertools.cycle(found.xyxy), ClassLogits(detector.network)
    library = getattr(pytorch_grad_cam, DEFAULT_CAM)(model, list(model.head_inputs))
    letterbox = Letterbox(*size, detector.input_size)

    def usual() -> np.ndarray:
        heat = library(as_input(letterbox.apply(image)[None]), [lambda logits: logits.max()])[0]
        width, height = letterbox.resized
        return cv2.resize(heat[:height, :width], size)

    def further(method: str = DEFAULT_CAM) -> np.ndarray:
        return heatmap(detector, image, next(boxes), method=method)

    def first(box: np.ndarray | None, method: str = DEFAULT_CAM) -> np.ndarray:
        forget()
        return heatmap(detector, image, box, method=method)

    jobs: dict[str, tuple[Callable[[], object], float]] = {
        "first map, of all detections": (partial(first, None), FIRST_TARGET),
        "first map, of one object": (partial(first, next(boxes)), FIRST_TARGET),
        "each further object": (further, FURTHER_TARGET),
    }
    times = median_times({LIBRARY: usual} | {job: call for job, (call, _) in jobs.items()}, 2)
    library.activations_and_grads.release()
    for job, (_, target) in jobs.items():
        yield Timing(f"{name}, {job}", times[job], LIBRARY, times[LIBRARY], target)
    calls: dict[str, Callable[[], object]] = {
        "detecting": partial(detector, image),
        "map": lambda: first(next(boxes), OCCLUSION),
    }
    times = median_times(calls, 2)
    limit = f"{MOST_DETECTIONS} detections"
    yield Timing(
        f"{name}, {OCCLUSION}", times["map"], limit, MOST_DETECTIONS * times["detecting"], 1
    )
    others = {
        each: partial(further, each) for each in METHODS if each not in (DEFAULT_CAM, OCCLUSION)
    }
    for method, milliseconds in median_times(dict(others), 2).items():
        yield Timing(f"{name}, a further object by {method}", milliseconds)
