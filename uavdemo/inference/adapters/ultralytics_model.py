"""A user's own Ultralytics `.pt`."""

import copy
import inspect
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv
import torch
from torch import Tensor, nn

from uavdemo.boxes import SIDE_MULTIPLE
from uavdemo.errors import InputError
from uavdemo.files import digest
from uavdemo.hardware import choose_device, device_lock
from uavdemo.inference.adapters import foreign
from uavdemo.inference.adapters.checked_runtime import CheckedRuntime
from uavdemo.inference.adapters.ultralytics_checkpoint import read_checkpoint
from uavdemo.inference.adapters.yolo_layout import Frame, Layout
from uavdemo.inference.adapters.yolo_model import YoloDetector
from uavdemo.inference.differentiable import Differentiable, RawScores, feature_levels, to_logits
from uavdemo.inference.graph import Likely, as_input
from uavdemo.inference.runtimes import sparing_cores
from uavdemo.models.card import EMBEDDED_CARD, LARGEST_INPUT, Training, parse_card
from uavdemo.models.names import model_name, origin_of
from uavdemo.models.network import count_parameters
from uavdemo.yolo_parts import ultralytics

_LARGEST_PROBE = 640  # and otherwise at its own size, which some layers are built for


class UltralyticsDetector(YoloDetector):
    def __init__(self, path: Path, runtime: str | None = None, trust: bool = False) -> None:
        model, settings, own_code, read = read_checkpoint(path, trust)
        card = settings.get(EMBEDDED_CARD)
        self._training = parse_card(str(card), path).training if card else None
        self.origin, self.weights_digest = origin_of(path), read
        self._running = device_lock(choose_device().type)
        with self._running, foreign.blamed_on(path, "cannot be run"):
            classes = _classes(model.names)
            size = int(np.clip(np.max(settings.get("imgsz") or 640), 32, LARGEST_INPUT))
            # Code of its own can change with no trace in any file that we know of.
            self._source = None if own_code else self.weights_digest + _code_digest(model)
            self._stride = max(int(max(getattr(model, "stride", [0]))), SIDE_MULTIPLE)
            self._probe_side = self._square(min(size, _LARGEST_PROBE))
            layout = _prepare(model, len(classes), settings, self._probe_side, path)
            self._network = BareYolo(model, layout, self._source)
            super().__init__(model_name(path), classes, size, layout)
            self.parameters = count_parameters(model)
        with self._running:
            self._runtime = CheckedRuntime(self._network, runtime, self.frame(16, 9, size))
        self.runtime_name = self._runtime.name
        self.device, self.precision = self._runtime.device, self._runtime.precision

    @property
    def training(self) -> Training | None:
        return self._training

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._runtime.notes)

    def frame(self, width: int, height: int, size: int) -> Frame:
        if self.layout.queries:
            square = (self._square(size),) * 2
            return Frame((width, height), square, square)
        return Frame.around(width, height, size, self._stride)

    def prepare(self, width: int, height: int, size: int | None = None) -> None:
        for each in reversed(self.passes(width, height, size)):
            columns, rows = self.frame(*each.sides, each.long_side).padded
            with self._running, torch.no_grad(), foreign.blamed_on(self.name):
                self._runtime.prepare((1, rows, columns, 3))

    def count_gflops(self, side: int) -> float | None:
        with self._running:
            network = copy.deepcopy(self._network).to(self.device)
            blank = torch.zeros(1, 3, self._square(side), self._square(side), device=self.device)
            return foreign.measure_gflops(lambda: network(blank))

    def differentiable(self) -> Differentiable:
        return self._differentiable

    @cached_property
    def _differentiable(self) -> Differentiable:
        network = copy.deepcopy(self._network)

        def run(image: np.ndarray, size: int) -> RawScores:
            frame = self.frame(image.shape[1], image.shape[0], size)
            with torch.enable_grad(), foreign.blamed_on(self.name):
                boxes, scores = network(as_input(frame.apply(image)).requires_grad_())
                xyxy = frame.to_picture(self.layout.corners(boxes[0].detach(), frame).numpy())
                extent = frame.to_picture(np.array([0, 0, *frame.padded]))
                return RawScores(xyxy, to_logits(scores[0]), tuple(extent.tolist()))

        with foreign.blamed_on(self.name, "gives no gradients on the CPU"):
            return Differentiable(_named_layers(network, self._probe_side), run)

    @cached_property
    def _identity(self) -> str | None:
        return self._source

    def _square(self, side: int) -> int:
        return Frame.around(1, 1, side, self._stride).padded[0]

    def _pass(self, image: np.ndarray, conf: float, size: int, nms: bool) -> sv.Detections:
        with sparing_cores(self._runtime):
            return super()._pass(image, conf, size, nms)

    def _run(self, pixels: np.ndarray, least: float) -> Likely:
        with self._running:
            return self._runtime(pixels, least)


class BareYolo(nn.Module):
    """RGB pictures in [0, 1] to the boxes and scores of `Layout.split`."""

    def __init__(self, model: Any, layout: Layout, source: str | None) -> None:
        super().__init__()
        self.model, self.layout, self.source = model, layout, source
        self.eval()

    @property
    def head(self) -> Any:
        return self.model.model[-1]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.layout.split(_first_tensor(self.model(self.layout.to_channels(pictures))))


def _classes(names: dict | list) -> list[str]:
    if isinstance(names, dict):
        return [str(names[key]) for key in sorted(names, key=int)]
    return [str(name) for name in names]


def _code_digest(model: nn.Module) -> str:
    """Researchers edit their copy of Ultralytics in place."""
    files = {inspect.getfile(type(module)) for module in model.modules()}
    return "".join(digest(Path(file)) for file in sorted(files))


@torch.no_grad()
def _prepare(model: Any, classes: int, settings: dict[str, Any], side: int, path: Path) -> Layout:
    """Fuse the model, have it answer for every anchor, and find out how it lays that out."""
    head, stock = model.model[-1], ultralytics.nn.modules
    first = next(each for each in model.modules() if isinstance(each, nn.Conv2d))
    channels = getattr(model, "yaml", {}).get("channels", 1 if first.in_channels == 1 else 3)
    if channels not in (1, 3):
        raise InputError(f"{path}: takes pictures of {channels} channels; only 1 or 3 can be given")
    rotated = isinstance(head, stock.OBB) or settings.get("task") == "obb"
    queries = isinstance(head, stock.RTDETRDecoder)
    if isinstance(head, stock.Detect):
        if head.cv2 is not None:
            head.end2end = False  # as `predict` does, wherever there is a head for NMS
        vars(head)["postprocess"] = _all_anchors
    elif queries:
        vars(head)["postprocess"] = _all_queries
    head.export, head.shape = False, None
    model.fuse(verbose=False).requires_grad_(False)

    layout = Layout(classes, channels, rotated, getattr(head, "end2end", False), queries)
    device = choose_device()  # some layers run nowhere but on a GPU
    blank = torch.zeros(1, channels, side, side, device=device)
    output = _first_tensor(copy.deepcopy(model).to(device)(blank))
    if output.ndim == 3 and not queries and output.shape[2] == 6 + layout.rotated:
        return replace(layout, end_to_end=True, ranked=True)
    extras = rotated + getattr(head, "nm", 0) + getattr(head, "nk", 0)  # angle, masks, keypoints
    if output.ndim != 3 or output.shape[2 if queries else 1] != 4 + classes + extras:
        raise InputError(
            f"{path}: its {type(head).__name__} gives {tuple(output.shape)}, which is not boxes "
            f"with scores for its {classes} class names"
        )
    return layout


# These two stand in for a head's own choice of its best 300.
def _all_anchors(rows: Tensor) -> Tensor:
    return rows.transpose(1, 2)


def _all_queries(boxes: Tensor, scores: Tensor) -> Tensor:
    return torch.cat([boxes, scores], 2)


def _first_tensor(output: Any) -> Tensor:
    while isinstance(output, tuple | list):
        output = output[0]
    return output


def _named_layers(network: BareYolo, side: int) -> dict[str, list[nn.Module]]:
    *body, head = network.model.model
    depth = len(getattr(network.model, "yaml", {}).get("backbone", body))
    sources = head.f if isinstance(head.f, list) else [head.f]
    layers = {"head input": [body[number] for number in sources]}
    for part, modules in (("neck", body[depth:]), ("backbone", body[:depth])):
        levels = feature_levels(modules, network, side)
        layers |= {f"{part} P{level}": [module] for level, module in levels.items()}
    return layers
