"""Picture in, heatmap out: `uavdemo.heatmap` beside pytorch-grad-cam used the usual way."""

import copy
import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import cv2
import numpy as np
import pytorch_grad_cam
from torch import Tensor, nn

from benchmarks.inputs import Inputs
from benchmarks.stock import OWN_MODEL, stock_file
from benchmarks.timing import Timing, median_times, time_of
from uavdemo.boxes import Letterbox
from uavdemo.data.pictures import read_image
from uavdemo.errors import InputError
from uavdemo.explain.cam.forward import refine
from uavdemo.explain.heatmap import heatmap
from uavdemo.explain.options import DEFAULT_CAM, METHODS, OCCLUSION
from uavdemo.explain.passes import forget
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import NetworkDetector, load
from uavdemo.inference.graph import as_input
from uavdemo.models.network import Network

MODELS = ("yolov8n", "spdc-yolo-n")
LIBRARY = "pytorch-grad-cam"
FIRST_TARGET, FURTHER_TARGET = 2.0, 5.0
MOST_DETECTIONS = 25  # the time that one object's default map may take
PATIENCE = 2  # seconds; a map that is quicker than this is repeated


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


def time_explaining(inputs: Inputs) -> Iterator[Timing]:
    detectors = {f"`{name}`": load(name) for name in MODELS}
    usual = next(iter(inputs.both_sizes()))
    for name, detector in detectors.items():
        assert isinstance(detector, NetworkDetector)
        for timing in _time_gradients(name, detector, inputs.image):
            yield replace(timing, size=usual)
    detectors[OWN_MODEL] = load(stock_file(MODELS[0], inputs.folder))
    for (name, detector), (size, picture) in itertools.product(
        detectors.items(), inputs.both_sizes().items()
    ):
        if size == usual or name == f"`{MODELS[0]}`":
            for timing in _time_first_maps(name, detector, read_image(picture), size == usual):
                yield replace(timing, size=size)


def _boxes(detector: Detector, image: np.ndarray) -> Iterator[np.ndarray]:
    if not len(found := detector(image)):
        raise InputError(f"{detector.name} finds nothing in the picture, so it has no heatmap")
    return itertools.cycle(found.xyxy)


def _first_map(detector: Detector, image: np.ndarray, box: np.ndarray | None, method: str) -> None:
    forget()
    heatmap(detector, image, box, method=method)


def _time_first_maps(
    name: str, detector: Detector, image: np.ndarray, usual: bool
) -> Iterator[Timing]:
    """Beside one detection, which each of them includes."""
    boxes, patience = _boxes(detector, image), PATIENCE * usual
    detecting = time_of(partial(detector, image), patience / 4)
    jobs = {
        f"{OCCLUSION} of one object": lambda: _first_map(detector, image, next(boxes), OCCLUSION)
    }
    if not usual or name == OWN_MODEL:
        jobs[f"{DEFAULT_CAM} of all"] = lambda: _first_map(detector, image, None, DEFAULT_CAM)
    for job, call in jobs.items():
        if usual:
            call()  # it compiles the model for its copies
        target = 1 / MOST_DETECTIONS if OCCLUSION in job else None
        yield Timing(f"{name}: {job}", time_of(call, patience), "Detecting", detecting, target)


def _time_gradients(name: str, detector: NetworkDetector, image: np.ndarray) -> Iterator[Timing]:
    boxes, model = _boxes(detector, image), ClassLogits(detector.network)
    size = image.shape[1], image.shape[0]
    library = getattr(pytorch_grad_cam, DEFAULT_CAM)(model, list(model.head_inputs))
    letterbox = Letterbox(*size, detector.input_size)

    def usual() -> np.ndarray:
        heat = library(as_input(letterbox.apply(image)[None]), [lambda logits: logits.max()])[0]
        width, height = letterbox.resized
        return cv2.resize(heat[:height, :width], size)

    def further(method: str = DEFAULT_CAM) -> np.ndarray:
        return heatmap(detector, image, next(boxes), method=method)

    first = partial(_first_map, detector, image, method=DEFAULT_CAM)
    jobs: dict[str, tuple[Callable[[], object], float]] = {
        "of all": (partial(first, None), FIRST_TARGET),
        "of a first object": (partial(first, next(boxes)), FIRST_TARGET),
        "of a further object": (further, FURTHER_TARGET),
    }
    times = median_times({LIBRARY: usual} | {job: call for job, (call, _) in jobs.items()}, 1)
    library.activations_and_grads.release()
    for job, (_, target) in jobs.items():
        yield Timing(f"{name}: {DEFAULT_CAM} {job}", times[job], LIBRARY, times[LIBRARY], target)
    others = [each for each in METHODS if each not in (DEFAULT_CAM, OCCLUSION)]
    with patch.object(
        logging.getLogger("uavdemo"), "disabled", True
    ):  # each warns that it is broad
        times = median_times({each: partial(further, each) for each in others}, 1)
    slowest = max(times, key=times.__getitem__)
    yield Timing(f"{name}: the same by the slowest other method, {slowest}", times[slowest])
