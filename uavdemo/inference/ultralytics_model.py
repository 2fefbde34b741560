"""A user's own Ultralytics `.pt` as a Detector, to hold against the papers' models."""

import threading
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.inference.graph import as_input
from uavdemo.models.card import LARGEST_INPUT, Card, Training
from uavdemo.models.network import count_parameters
from uavdemo.yolo_parts import ultralytics

ARCHITECTURE = "ultralytics"
_TASKS = ("detect", "segment", "pose")  # all give upright boxes


class UltralyticsDetector(Detector):
    """The bare module between our own resizing, tiling and NMS. It has no `network` of ours."""

    def __init__(self, path: Path) -> None:
        module, settings = _read(path)
        self._module = module.fuse(verbose=False)
        self.parameter_count = count_parameters(self._module)
        self._running = threading.Lock()  # the head keeps the anchors of its last input
        super().__init__(_card(path, list(module.names.values()), settings), "torch float32")

    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[Tensor, Tensor]:
        stride, (rows, columns) = int(self._module.stride.max()), pixels.shape[1:3]
        pictures = functional.pad(as_input(pixels), (0, -columns % stride, 0, -rows % stride))
        with self._running:
            output = self._module(pictures)
        while not isinstance(output, Tensor):
            output = output[0]
        return output[0, :4].T, output[0, 4 : 4 + len(self.classes)].T.logit()


def _read(path: Path) -> tuple[Any, dict[str, Any]]:
    """The module, set to give xyxy and scores for every anchor, and how it was trained."""
    if not path.is_file():  # Ultralytics would look for it online
        raise InputError(f"{path}: no such file")
    try:
        # Safe loading rebuilds only Ultralytics' and torch's own classes.
        checkpoint, _ = ultralytics.nn.tasks.torch_safe_load(path.absolute(), safe_only=True)
        module = (checkpoint.get("ema") or checkpoint["model"]).float().eval()
        head, task = module.model[-1], ultralytics.nn.tasks.guess_model_task(module)
    except Exception as error:  # a broken pickle can fail in any way
        raise InputError(
            f"{path}: not an Ultralytics checkpoint, or one with layers of its own"
        ) from error
    if task not in _TASKS or not isinstance(head, ultralytics.nn.modules.Detect):
        raise InputError(
            f"{path}: a {type(head).__name__} model; only YOLO's upright boxes compare"
        )
    head.end2end, head.xyxy = False, True
    head.postprocess = lambda anchors: anchors.mT  # an end-to-end head would keep only 300
    return module, checkpoint.get("train_args") or {}


def _card(path: Path, classes: list[str], settings: dict[str, Any]) -> Card:
    # Every run's weights are called best.pt; the run's folder tells them apart.
    run = path.absolute().parent.parent.name if path.parent.name == "weights" else ""
    data = PureWindowsPath(str(settings.get("data") or "unknown data")).stem
    return Card(
        name=f"{run}-{path.stem}" if run else path.stem,
        architecture=ARCHITECTURE,
        classes=classes,
        input_size=int(np.clip(np.max(settings.get("imgsz", 640)), 32, LARGEST_INPUT)),
        # The file does not say how many pictures or pixels the model has seen.
        training=Training(data, 0, "Ultralytics", "unknown", 0, 0, 0, "unknown", "unknown"),
    )
