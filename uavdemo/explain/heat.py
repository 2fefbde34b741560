"""A heatmap, kept as cells and drawn at any size and on any part of the picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csr_array

from uavdemo.explain.geometry import grown, sides, slices
from uavdemo.inference.tiling import Pass, Region


@dataclass(frozen=True)
class Grid:
    """The heat of one pass, in the picture's pixels. There is none outside `region`."""

    cells: np.ndarray
    region: Region
    corner: tuple[float, float]  # where the first cell starts
    cell_size: tuple[float, float]

    @classmethod
    def of(cls, levels: Sequence[np.ndarray], extent: Sequence[float], tile: Pass) -> "Grid":
        """Maps of any strides, which each cover `extent` of the tile's pixels, padding included.

        They are added up at the finest stride, without the cells of the padding.
        """
        shape = max((cells.shape[::-1] for cells in levels), key=math.prod)
        total = np.sum([cv2.resize(cells, shape) for cells in levels], axis=0)
        cell_size = sides(extent) / shape
        inside = (np.array([(0, 0), sides(tile.region)]) - extent[:2]) / cell_size
        kept = grown(inside.round(3), 0, shape)
        left, top = kept[:2] * cell_size + extent[:2] + tile.region[:2]
        width, height = cell_size.tolist()
        return cls(total[slices(kept)], tile.region, (float(left), float(top)), (width, height))

    def paint(self, canvas: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> None:
        """Raise `canvas`, whose pixels are centred at `xs` and `ys`, to this heat."""
        rows, down = self._shares(ys, axis=1)
        columns, across = self._shares(xs, axis=0)
        part = canvas[rows, columns]
        np.maximum(part, down @ (across @ self.cells.T).T, out=part)

    def _shares(self, places: np.ndarray, axis: int) -> tuple[slice, csr_array]:
        """The places that warm cells reach along x or y, and each cell's bilinear share of them."""
        start, end, count = *self.region[axis::2], self.cells.shape[1 - axis]
        warm = np.flatnonzero(self.cells.any(axis=axis))
        in_cells = ((places - self.corner[axis]) / self.cell_size[axis] - 0.5).clip(0, count - 1)
        near = (warm[0] - 1 < in_cells) & (in_cells < warm[-1] + 1)
        reached = np.flatnonzero(near & (start <= places) & (places < end))
        span = slice(reached[0], reached[-1] + 1) if len(reached) else slice(0, 0)
        shares = 1 - np.abs(in_cells[span, None] - np.arange(count))
        return span, csr_array(shares.clip(min=0), dtype=np.float32)


@dataclass(frozen=True)
class Heat:
    """Where tiles overlap, the hotter one shows. Without grids there is nothing to show."""

    size: tuple[int, int]  # the picture's width and height
    grids: tuple[Grid, ...] = ()  # each with some heat

    @property
    def strongest(self) -> float:
        return max((float(grid.cells.max()) for grid in self.grids), default=0.0)

    @property
    def peak(self) -> np.ndarray:
        """The x and y of the hottest cell's centre."""
        grid = max(self.grids, key=lambda grid: grid.cells.max())
        row, column = np.unravel_index(grid.cells.argmax(), grid.cells.shape)
        centre = (np.array([column, row]) + 0.5) * grid.cell_size + grid.corner
        return np.minimum(centre, grid.region[2:])

    def distance_to(self, box: Sequence[float]) -> float:
        """How many pixels the peak lies outside the box."""
        return float(np.linalg.norm(self.peak - self.peak.clip(box[:2], box[2:])))

    def draw(self, window: Region, size: tuple[int, int]) -> np.ndarray:
        """A window of the picture at this width and height. The whole map's hottest cell is 1."""
        xs, ys = (
            start + (np.arange(count) + 0.5) * (end - start) / count
            for start, end, count in zip(window[:2], window[2:], size, strict=True)
        )
        canvas = np.zeros(size[::-1], np.float32)
        for grid in self.grids:
            grid.paint(canvas, xs, ys)
        canvas /= self.strongest or 1
        return canvas

    def array(self) -> np.ndarray:
        """float32, H×W, from 0 to 1."""
        canvas = self.draw((0, 0, *self.size), self.size)
        canvas /= canvas.max() or 1
        return canvas
