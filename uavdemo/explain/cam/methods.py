"""From activations and gradients to heat, by pytorch-grad-cam's formulas."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch

from uavdemo.explain.options import METHODS

GRADIENT_FREE = "EigenCAM"


@dataclass(frozen=True)
class Reading:
    """One level of a layer, as 1×C×H×W arrays."""

    activations: np.ndarray
    gradients: np.ndarray | None = None  # of the cells in `window`; elsewhere they are zero
    window: tuple[slice, slice] = (slice(None), slice(None))


@dataclass(frozen=True)
class LayerReading:
    levels: list[Reading]
    extent: tuple[float, ...]  # what each covers of the pass's pixels, as xyxy


def as_array(features: torch.Tensor) -> np.ndarray:
    return features.detach().float().numpy()


def heat_of(reading: Reading, method: str) -> np.ndarray:
    """The level's H×W cells. They are not rescaled, so that levels and tiles can be joined."""
    activations, window = reading.activations, (..., *reading.window)
    if method == GRADIENT_FREE:
        return _first_component(activations[0])
    heat = np.zeros(activations.shape[2:], np.float32)
    if METHODS[method].singles_out:  # its map is zero wherever the gradient is
        heat[window] = _apply(method, activations[window], reading.gradients)
    else:
        gradients = np.zeros_like(activations)
        gradients[window] = reading.gradients
        heat[:] = _apply(method, activations, gradients)
    return heat


def _apply(method: str, activations: np.ndarray, gradients: np.ndarray | None) -> np.ndarray:
    heat = _formula(method).get_cam_image(None, None, None, activations, gradients, False)
    return np.maximum(heat[0], 0)


@cache
def _formula(method: str) -> Any:
    """The library's class on a stand-in model with no layers, so that it hooks nothing."""
    import pytorch_grad_cam

    return getattr(pytorch_grad_cam, str(METHODS[method].formula))(torch.nn.PReLU(), [])


def _first_component(activations: np.ndarray) -> np.ndarray:
    """EigenCAM with the library's sign correction, from the C×C covariance.

    The library's own SVD builds a cells×cells matrix: 1.2 GB at stride 8, and 20 GB at stride 4.
    """
    cells = torch.from_numpy(activations).flatten(1)
    centred = cells - cells.mean(1, keepdim=True)
    direction = torch.linalg.eigh((centred @ centred.T).double()).eigenvectors[:, -1]
    projection = (direction.float() @ centred).reshape(activations.shape[1:]).numpy()
    strongest = projection.flat[np.abs(projection).argmax()]
    return np.maximum(projection / (strongest or 1), 0)
