"""VisDrone's rule for the regions that nobody labelled."""

import numpy as np


def in_ignored(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Which xyxy boxes lie at least half inside the union of the regions."""
    if not len(regions):
        return np.zeros(len(boxes), dtype=bool)
    boxes, regions = _on_whole_pixels(boxes), _on_whole_pixels(regions)
    # The official toolkit counts a region's pixels from 1 and includes both ends.
    regions[:, :2] -= 1
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return 2 * _area_inside(boxes, regions) >= areas


def _on_whole_pixels(xyxy: np.ndarray) -> np.ndarray:
    corner = np.round(xyxy[:, :2]).clip(min=1)
    size = np.round(xyxy[:, 2:] - xyxy[:, :2]).clip(min=1)
    return np.hstack([corner, corner + size])


def _area_inside(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The regions' edges cut the plane into cells, each wholly inside the union or outside it."""
    xs, ys = np.unique(regions[:, 0::2]), np.unique(regions[:, 1::2])
    covered = _overlaps(regions[:, 1::2], ys).T @ _overlaps(regions[:, 0::2], xs) > 0
    return ((_overlaps(boxes[:, 1::2], ys) @ covered) * _overlaps(boxes[:, 0::2], xs)).sum(axis=1)


def _overlaps(spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The length that each (start, end) span shares with each interval between the edges."""
    return np.diff(edges.clip(spans[:, :1], spans[:, 1:]), axis=1)
