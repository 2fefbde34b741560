"""Telling YOLO's pose rows from its outlines. Both are a class and a long run of fractions."""

from collections.abc import Sequence

import numpy as np

_MARGIN = 0.25  # of a box's size, by which its keypoints may lie outside it
_MOST = 0.8


def are_poses(shapes: Sequence[Sequence[float]]) -> bool | None:
    """Whether all are a box and its keypoints. None if they could as well be outlines."""
    if len(set(map(len, shapes))) != 1 or len(shapes[0]) <= 4:
        return False
    table = np.array(shapes)
    if table.shape[1] == 8 and _are_parallelograms(table):  # oriented boxes
        return False
    if _keypoints_fit(table, 2):
        return None if _could_be_outlines(table) else True
    return _keypoints_fit(table, 3)


def _are_parallelograms(table: np.ndarray) -> bool:
    return np.allclose(table[:, 0:2] + table[:, 4:6], table[:, 2:4] + table[:, 6:8], atol=1e-3)


def _keypoints_fit(table: np.ndarray, numbers_each: int) -> bool:
    if (table.shape[1] - 4) % numbers_each:
        return False
    centre, size = table[:, None, 0:2], table[:, None, 2:4]
    points = table[:, 4:].reshape(len(table), -1, numbers_each)[..., :2]
    unseen = (points == 0).all(axis=2)
    on_box = (abs(points - centre) <= size * (0.5 + _MARGIN)).all(axis=2)
    in_picture = abs(centre - 0.5) + size / 2 <= 0.52
    return bool(in_picture.all(axis=2).mean() >= _MOST and (on_box | unseen).mean() >= _MOST)


def _could_be_outlines(table: np.ndarray) -> bool:
    """In a pose the second pair is a size, which seldom lies near the object as a point would."""
    points = table.reshape(len(table), -1, 2)
    others = np.delete(points, 1, axis=1)
    low, high = others.min(axis=1), others.max(axis=1)
    return bool((abs(points[:, 1] - (low + high) / 2) <= 1.5 * (high - low)).all())
