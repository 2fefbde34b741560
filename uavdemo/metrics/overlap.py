"""Finding the boxes that overlap, without comparing every box with every other."""

import numpy as np
import supervision as sv

_CHUNK = 128


def overlapping(a: np.ndarray, b: np.ndarray, least_iou: float) -> tuple[np.ndarray, np.ndarray]:
    """The N×2 index pairs into the xyxy boxes a and b with at least this IoU, and those IoUs."""
    pairs: list[np.ndarray] = [np.empty((0, 2), int)]
    ious: list[np.ndarray] = [np.empty(0)]
    a_order, b_order = np.argsort(a[:, 0]), np.argsort(b[:, 0])
    b_lefts = b[b_order, 0]
    for start in range(0, len(a), _CHUNK):
        ours = a_order[start : start + _CHUNK]
        # A box that overlaps this much starts no further left than its greatest possible width.
        lefts = a[ours, 2] - (a[ours, 2] - a[ours, 0]) / least_iou
        first, last = np.searchsorted(b_lefts, [lefts.min() - 1, a[ours, 2].max()])
        theirs = b_order[first:last]
        iou = sv.box_iou_batch(a[ours], b[theirs])
        rows, columns = np.nonzero(iou >= least_iou)
        pairs.append(np.column_stack([ours[rows], theirs[columns]]))
        ious.append(iou[rows, columns])
    return np.concatenate(pairs), np.concatenate(ious)
