"""AP on datasets drawn again from the same pictures, with replacement."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from uavdemo.metrics.matching import Matches
from uavdemo.metrics.protocols import Protocol

_RESAMPLES_AT_ONCE = 500


def resampled_ap(
    matches: Matches, objects: np.ndarray, draws: np.ndarray, protocol: Protocol, every_iou: bool
) -> np.ndarray:
    """IoU thresholds × resamples: one class's AP, or NaN where none of the `objects` was drawn.

    A picture's matches do not depend on other pictures, so drawing it twice only doubles them.
    """
    pictures, totals = matches.pictures, objects.astype(np.float32) @ draws
    parts = [slice(at, at + _RESAMPLES_AT_ONCE) for at in range(0, len(totals), _RESAMPLES_AT_ONCE)]
    batches = [(part, np.ascontiguousarray(draws[:, part])) for part in parts]
    per_iou = np.zeros((len(matches.hit) if every_iou else 1, len(totals)), dtype=np.float32)
    for iou in range(len(per_iou)):
        hit, false = matches.hit[iou], matches.false[iou]
        if not hit.any():
            continue
        hits, claims = _steps(pictures, hit, false, len(objects))
        for part, weights in batches:
            per_iou[iou, part] = _area(hits @ weights, claims @ weights, totals[part], protocol)
    return np.where(totals > 0, per_iou, np.nan)


def _steps(
    pictures: np.ndarray, hit: np.ndarray, false: np.ndarray, picture_count: int
) -> tuple[csr_array, csr_array]:
    """The hits, and all claims, that each picture adds to each step of the curve.

    Precision peaks only where a run of hits ends, so a step is some false alarms and the run of
    hits after them. That leaves far fewer steps than detections.
    """
    counts = np.flatnonzero(hit | false)
    counts = counts[counts <= np.flatnonzero(hit)[-1]]
    pictures, hit = pictures[counts], hit[counts]
    step = np.append(0, np.cumsum(hit[:-1] & ~hit[1:]))
    ones, shape = np.ones(len(step), dtype=np.float32), (step[-1] + 1, picture_count)
    return (
        csr_array((ones[hit], (step[hit], pictures[hit])), shape),
        csr_array((ones, (step, pictures)), shape),
    )


def _area(
    hits: np.ndarray, claims: np.ndarray, totals: np.ndarray, protocol: Protocol
) -> np.ndarray:
    """AP from steps × resamples of added hits and claims, which are overwritten."""
    found, claimed = _accumulate(np.add, hits), _accumulate(np.add, claims)
    precision = np.divide(found, claimed.clip(min=1, out=claimed), out=claimed)
    envelope = _accumulate(np.maximum, precision[::-1])[::-1]
    # How much of the recall axis each step has passed: in objects, or in sampling points.
    passed, whole = found, totals.clip(min=1)
    if steps := protocol.recall_steps:
        passed *= steps
        passed /= whole
        passed, whole = np.floor(passed, out=passed), np.full_like(whole, steps + 1)
        passed += 1
    area = passed[0] * envelope[0] + np.einsum("sr,sr->r", np.diff(passed, axis=0), envelope[1:])
    return area / whole


def _accumulate(operation: np.ufunc, rows: np.ndarray) -> np.ndarray:
    """In place. Row by row is vectorised, and several times faster than `ufunc.accumulate`."""
    for previous, row in pairwise(rows):
        operation(previous, row, out=row)
    return rows
