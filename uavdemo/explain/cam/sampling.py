"""Where a DCNv4 head looked for one object."""

from typing import Any

import numpy as np
import torch

from uavdemo.explain.cam.forward import Cell, Forward
from uavdemo.layers.dcnv4 import tap_points


@torch.no_grad()
def sampling_points(forward: Forward, cell: Cell) -> np.ndarray:
    """9×3: each tap's x and y in the picture, and its weight, which may be negative.

    These are the taps on the cell's own level.
    """
    head = forward.network.head
    block: Any = head.refine
    top, left = max(cell.row - 1, 0), max(cell.column - 1, 0)  # offsets come from 3×3 cells
    around = forward.neck[cell.level][..., top : cell.row + 2, left : cell.column + 2]
    control = block.spatial.control("mid", block.inputs[head.levels.index(cell.level)](around))
    right, down, weights = tap_points(control[0, cell.row - top, cell.column - left])
    cells = torch.stack([cell.column + right, cell.row + down], 1).numpy()
    return np.column_stack([forward.to_picture((cells + 0.5) * 2**cell.level), weights.numpy()])
