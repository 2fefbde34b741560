"""Small questions about xyxy boxes."""

from collections.abc import Sequence

import numpy as np
import supervision as sv
from numpy.typing import ArrayLike

SAME_OBJECT = 0.5  # the IoU at which a box fits an object, as in mAP50
SAME_BOX = 0.99  # the IoU of one box with itself, from another run


def overlaps(box: ArrayLike, boxes: ArrayLike) -> np.ndarray:
    """The IoU of one box with each of N."""
    return sv.box_iou_batch(np.reshape(box, (1, 4)), np.reshape(boxes, (-1, 4)))[0]


def holding(boxes: ArrayLike, point: ArrayLike) -> np.ndarray:
    """Which of the boxes hold the point."""
    corners = np.reshape(boxes, (-1, 4))
    return np.all((corners[:, :2] <= point) & (np.asarray(point) < corners[:, 2:]), axis=1)


def sides(box: ArrayLike) -> np.ndarray:
    """Width and height."""
    return np.diff(np.reshape(box, (2, 2)), axis=0)[0]


def area(box: ArrayLike) -> float:
    return float(sides(box).prod())


def centre(box: ArrayLike) -> np.ndarray:
    return np.reshape(box, (2, 2)).mean(axis=0)


def grown(box: ArrayLike, margin: ArrayLike, size: ArrayLike) -> np.ndarray:
    """The whole pixels of the box and a margin around it, within a picture of this size."""
    low, high = np.reshape(box, (2, 2))
    corners = np.clip([np.floor(low - margin), np.ceil(high + margin)], 0, size)
    return corners.ravel().astype(int)


def slices(region: np.ndarray | Sequence[int]) -> tuple[slice, slice]:
    """The rows and columns of a box of whole pixels."""
    left, top, right, bottom = region
    return slice(top, bottom), slice(left, right)
