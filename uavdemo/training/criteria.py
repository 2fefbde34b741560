"""From a batch to its three weighted losses: ours wherever it fits, else the head's own."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torchvision.ops import box_convert

from uavdemo.layers.head import Grid, Logits
from uavdemo.models.network import Network
from uavdemo.training.box_losses import BoxLoss
from uavdemo.training.crops import Batch
from uavdemo.training.loss import detection_loss
from uavdemo.training.mimicry import Lesson
from uavdemo.training.recipe import Recipe

OWN_LOSS = "the head's own"
Forward = Callable[[Any], Any]  # the network, in mixed precision


class OurCriterion:
    capturable = True  # its shapes are fixed, so a step can be a CUDA graph

    def __init__(self, network: Any, box_loss: str, recipe: Recipe, device: torch.device) -> None:
        ours = isinstance(network, Network)
        self._grid = network.head if ours else Grid(network.stride.int().tolist()).to(device)
        self._box_loss, self._window = BoxLoss(box_loss).to(device), recipe.assigner_window
        self._gains = torch.tensor(recipe.gains, device=device)
        self.state: torch.nn.Module = self._box_loss  # WIoU's running mean

    def set_progress(self, progress: float) -> None:
        pass

    def __call__(self, forward: Forward, batch: Batch) -> Tensor:
        logits = forward(batch.pictures)
        logits, mimicry = logits if isinstance(logits, Lesson) else (logits, 0)
        if isinstance(logits, dict):  # Ultralytics' head
            logits = Logits(logits["boxes"].mT, logits["scores"].mT)
        height, width = batch.pictures.shape[2:]
        return mimicry + self._gains * detection_loss(
            logits, batch.objects, self._grid, (height, width), self._box_loss, self._window
        )


class OwnCriterion:
    """Ultralytics' loss for an end-to-end head, one without DFL, or RT-DETR's."""

    capturable = False

    def __init__(self, network: Any, recipe: Recipe) -> None:
        box, classes, dfl = recipe.gains
        network.args = SimpleNamespace(box=box, cls=classes, dfl=dfl, epochs=2)
        self._loss = network.criterion = network.init_criterion()
        self.state = torch.nn.Identity()
        # bfloat16 cannot tell anchors apart beyond cell 128.
        network.model[-1].register_forward_hook(lambda _, __, outputs: _as_float32(outputs))

    def set_progress(self, progress: float) -> None:
        if hasattr(self._loss, "o2m"):  # its weight moves to the one-to-one head over the run
            self._loss.updates = progress - 1
            self._loss.update()

    def __call__(self, forward: Forward, batch: Batch) -> Tensor:
        count, _, height, width = batch.pictures.shape
        picture, label, boxes = batch.objects.split([1, 1, 4], 1)
        boxes = box_convert(boxes, "xyxy", "cxcywh") / boxes.new_tensor([width, height] * 2)
        loss, parts = forward(
            {"img": batch.pictures, "batch_idx": picture[:, 0], "cls": label, "bboxes": boxes}
        )
        if loss.ndim:
            return loss / count
        shares = torch.stack(list(parts.values()))  # RT-DETR's sum is over all of its layers
        return loss * shares / shares.sum()


def _as_float32(outputs: Any) -> Any:
    if isinstance(outputs, dict):
        return {key: _as_float32(each) for key, each in outputs.items()}
    if isinstance(outputs, list | tuple):
        return type(outputs)(map(_as_float32, outputs))
    return (
        outputs.float() if isinstance(outputs, Tensor) and outputs.is_floating_point() else outputs
    )
