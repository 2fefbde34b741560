"""The torch side of a user's Ultralytics `.pt`."""

import copy
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uavdemo.boxes import SIDE_MULTIPLE
from uavdemo.errors import InputError
from uavdemo.hardware import choose_device, device_lock
from uavdemo.inference.adapters.foreign import blamed_on, measure_gflops
from uavdemo.inference.adapters.ultralytics_checkpoint import read_checkpoint
from uavdemo.inference.adapters.yolo_layout import Frame, Layout
from uavdemo.inference.differentiable import Differentiable, RawScores, feature_levels, to_logits
from uavdemo.inference.graph import FromBytes, as_input, pick_likely
from uavdemo.inference.likely import Likely
from uavdemo.inference.torch_runtimes import SHAPES_KEPT, CudaGraph
from uavdemo.models.card import EMBEDDED_CARD, LARGEST_INPUT
from uavdemo.models.network import count_parameters
from uavdemo.yolo_parts import ultralytics

_LARGEST_PROBE = 640  # and otherwise at its own size, which some layers are built for


class BareYolo(nn.Module):
    """RGB pictures in [0, 1] to the boxes and scores of `Layout.split`."""

    def __init__(self, content: bytes, path: Path, trust: bool) -> None:
        """From what was read at `path`."""
        super().__init__()
        model, settings, self.has_own_code = read_checkpoint(path, trust, content)
        with device_lock(choose_device().type), blamed_on(path, "cannot be run"):
            classes = _classes(model.names)
            size = int(np.clip(np.max(settings.get("imgsz") or 640), 32, LARGEST_INPUT))
            stride = max(int(max(getattr(model, "stride", [0]))), SIDE_MULTIPLE)
            self.probe_side = Frame.around(1, 1, min(size, _LARGEST_PROBE), stride).padded[0]
            self.layout = _prepare(model, len(classes), settings, self.probe_side, path)
        self.model = model
        self.facts = {
            "classes": classes,
            "size": size,
            "stride": stride,
            "layout": asdict(self.layout),
            "parameters": count_parameters(model),
            "card": str(settings.get(EMBEDDED_CARD) or ""),
        }
        self.eval()

    @property
    def head(self) -> Any:
        return self.model.model[-1]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.layout.split(_first_tensor(self.model(self.layout.to_channels(pictures))))


def differentiable(
    network: BareYolo, frame_for: Callable[[int, int, int], Frame], name: str
) -> Differentiable:
    network = copy.deepcopy(network)

    def run(image: np.ndarray, size: int) -> RawScores:
        frame = frame_for(image.shape[1], image.shape[0], size)
        with torch.enable_grad(), blamed_on(name):
            boxes, scores = network(as_input(frame.apply(image)).requires_grad_())
            xyxy = frame.to_picture(network.layout.corners(boxes[0].numpy(force=True), frame))
            extent = frame.to_picture(np.array([0, 0, *frame.padded]))
            return RawScores(xyxy, to_logits(scores[0]), tuple(extent.tolist()))

    with blamed_on(name, "gives no gradients on the CPU"):
        return Differentiable(_named_layers(network), run)


def count_gflops(network: BareYolo, side: int, device: str | None) -> float | None:
    network, blank = copy.deepcopy(network).to(device), torch.zeros(1, 3, side, side, device=device)
    return measure_gflops(lambda: network(blank))


class YoloCudaRuntime:
    name, device, precision = "CUDA graph float16", "cuda", "float16"

    def __init__(self, network: BareYolo) -> None:
        self._network = network
        self._for_shape = lru_cache(SHAPES_KEPT)(self._graph)

    def __call__(self, pixels: np.ndarray, least: float) -> Likely:
        return pick_likely(*self._for_shape(pixels.shape)(pixels), least)

    def prepare(self, shape: tuple[int, ...]) -> None:
        self._for_shape(shape).prepare()

    def _graph(self, shape: tuple[int, ...]) -> CudaGraph:
        """With a copy of its own, since a head keeps the anchors of the last shape only."""
        return CudaGraph(in_half_precision(self._network, "cuda"), shape)


def in_half_precision(network: BareYolo, device: str) -> nn.Module:
    """But for the head, whose coordinates float16 would round to whole pixels."""
    module: Any = FromBytes(network).to(device, torch.float16)
    head = module.network.head
    head.shape = None
    head.float().register_forward_pre_hook(_in_float32)
    return module


def _in_float32(_: nn.Module, inputs: tuple[list[Tensor]]) -> tuple[list[Tensor]]:
    return ([features.float() for features in inputs[0]],)


def _classes(names: dict | list) -> list[str]:
    if isinstance(names, dict):
        return [str(names[key]) for key in sorted(names, key=int)]
    return [str(name) for name in names]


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


def _named_layers(network: BareYolo) -> dict[str, list[nn.Module]]:
    *body, head = network.model.model
    depth = len(getattr(network.model, "yaml", {}).get("backbone", body))
    sources = head.f if isinstance(head.f, list) else [head.f]
    layers = {"head input": [body[number] for number in sources]}
    for part, modules in (("neck", body[depth:]), ("backbone", body[:depth])):
        levels = feature_levels(modules, network, network.probe_side)
        layers |= {f"{part} P{level}": [module] for level, module in levels.items()}
    return layers
