"""A user's own Ultralytics `.pt` as a Detector, to hold against the papers' models."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from uavdemo.errors import InputError
from uavdemo.files import digest
from uavdemo.inference.dense import DenseDetector
from uavdemo.inference.graph import as_input
from uavdemo.models.card import LARGEST_INPUT
from uavdemo.models.network import count_parameters
from uavdemo.yolo_parts import ultralytics

_TASKS = ("detect", "segment", "pose")  # all give upright boxes


class UltralyticsDetector(DenseDetector):
    """The bare module between our own resizing, tiling and NMS. It has no `network` of ours."""

    runtime_name, device, precision = "torch float32", "cpu", "float32"

    def __init__(self, path: Path) -> None:
        module, settings = _read(path)
        size = int(np.clip(np.max(settings.get("imgsz", 640)), 32, LARGEST_INPUT))
        super().__init__(_name(path), list(module.names.values()), size)
        self._module = module.fuse(verbose=False)
        self.parameters, self.weights_digest = count_parameters(self._module), digest(path)
        self._running = threading.Lock()  # the head keeps the anchors of its last input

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


def _name(path: Path) -> str:
    # Every run's weights are called best.pt; the run's folder tells them apart.
    run = path.absolute().parent.parent.name if path.parent.name == "weights" else ""
    return f"{run}-{path.stem}" if run else path.stem
