"""The network as the runtimes see it: bytes in, and ready to be traced."""

import copy
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uavdemo.inference.likely import Likely


def as_input(pixels: np.ndarray | Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """N×H×W×3 uint8 as a network takes it."""
    tensor = pixels if isinstance(pixels, Tensor) else torch.from_numpy(pixels)
    return tensor.permute(0, 3, 1, 2).to(dtype) / 255


def pick_likely(boxes: Tensor, classes: Tensor, least: float) -> Likely:
    """From the outputs for one picture. Only these rows leave a GPU."""
    anchors = (classes[0].amax(1) >= least).nonzero()[:, 0]
    rows = (each[0, anchors].float().numpy(force=True) for each in (boxes, classes))
    return Likely(anchors.numpy(force=True), *rows)


class FromBytes(nn.Module):
    """N×H×W×3 uint8 to box and class logits, from a fused network."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        boxes, classes = self.network(as_input(pixels, next(self.parameters()).dtype))
        return boxes, classes


@torch.no_grad()
def trace(module: nn.Module, example: Tensor | tuple[Tensor, ...]) -> Any:
    """A trace keeps sizes symbolic, so one conversion serves every aspect ratio."""
    with warnings.catch_warnings(action="ignore"):
        return torch.jit.trace(module, example, check_trace=False)
