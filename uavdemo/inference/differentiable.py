"""What gradient heatmaps need of a foreign torch model: named layers, and raw scores."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn


class RawScores(NamedTuple):
    boxes: np.ndarray  # A×4 xyxy, in the picture's pixels
    logits: Tensor  # A×classes, with a graph back to the input; their sigmoid is the score
    extent: tuple[float, ...]  # the xyxy that the feature maps cover, padding included


@dataclass(frozen=True)
class Differentiable:
    """A float32 copy on the CPU, which its user may hook. It serves one call at a time."""

    layers: dict[str, list[nn.Module]]
    """By plain name, the default first. Each module gives 1×C×H×W."""
    run: Callable[[np.ndarray, int], RawScores]
    """One pass over a picture, at a long side."""


def to_logits(scores: Tensor) -> Tensor:
    return scores.clip(1e-12, 1 - 1e-7).logit()


def feature_levels(
    modules: Iterable[nn.Module], forward: Callable[[Tensor], object], side: int
) -> dict[int, nn.Module]:
    """For each level k from 2, the last of these modules to give a feature map of stride 2^k."""
    levels: dict[int, nn.Module] = {}

    def note(module: nn.Module, _: object, output: object) -> None:
        if not (isinstance(output, Tensor) and output.ndim == 4 and output.requires_grad):
            return
        batch, _, rows, columns = output.shape
        level = math.log2(side / rows)
        if batch == 1 and rows == columns > 1 and level >= 2 and level.is_integer():
            levels[int(level)] = module

    with ExitStack() as hooks, torch.enable_grad():
        for module in modules:
            hooks.enter_context(module.register_forward_hook(note))
        forward(torch.zeros(1, 3, side, side, requires_grad=True))
    return dict(sorted(levels.items()))
