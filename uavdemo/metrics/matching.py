"""Each detection's fate, from which AP, curves, tallies and the bootstrap are drawn."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from uavdemo.metrics.subsets import Subset
from uavdemo.metrics.tables import CLASS, PICTURE, SCORE, BoxTables

IOU_THRESHOLDS = 10


@dataclass(frozen=True)
class Matches:
    """One class's detections, best first. A detection on a crowd is neither a hit nor false."""

    detections: np.ndarray
    """Rows of the table."""
    hit: np.ndarray
    """IOU_THRESHOLDS × detections, from IoU 0.50 up."""
    false: np.ndarray

    @property
    def pictures(self) -> np.ndarray:
        return self.detections[:, PICTURE].astype(int)

    @property
    def scores(self) -> np.ndarray:
        return self.detections[:, SCORE]

    def shown(self, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """The hits and the false alarms at IoU 0.5."""
        sure = self.scores >= confidence
        return self.detections[self.hit[0] & sure], self.detections[self.false[0] & sure]

    def precision(self, objects: int, recalls: np.ndarray, iou: int = 0) -> np.ndarray:
        """The interpolated precision at each of the recalls."""
        false = np.searchsorted(np.flatnonzero(self.false[iou]), np.flatnonzero(self.hit[iou]))
        hits = np.arange(1, len(false) + 1)
        envelope = np.maximum.accumulate((hits / (hits + false))[::-1])[::-1]
        return np.append(envelope, 0)[np.searchsorted(hits / objects, recalls)]

    def f1(self, objects: int, confidences: np.ndarray) -> np.ndarray:
        """At IoU 0.5."""
        shown = np.searchsorted(-self.scores, -confidences, side="right")
        hits, false = (np.append(0, fate[0].cumsum())[shown] for fate in (self.hit, self.false))
        return 2 * hits / (hits + false + objects)


def match(tables: BoxTables, subset: Subset | None = None) -> list[Matches]:
    """For each class."""
    evaluator = tables.evaluator(tables.near, subset.objects if subset else None)
    entries = [entry for entry in evaluator.eval_imgs if entry and entry["dtIds"]]
    rows = tables.near[np.array([id for entry in entries for id in entry["dtIds"]], int) - 1]
    matched, excused = _flags(entries, "dtMatched"), _flags(entries, "dtIgnore")
    hit = np.zeros((IOU_THRESHOLDS, len(tables.detections)), bool)
    false = ~hit & (subset.detections if subset else True)
    hit[:, rows] = matched & ~excused
    false[:, rows] &= ~matched
    edges = np.searchsorted(tables.detections[:, CLASS], np.arange(tables.class_count + 1))
    parts = (slice(*ends) for ends in pairwise(edges))
    return [Matches(tables.detections[part], hit[:, part], false[:, part]) for part in parts]


def _flags(entries: list[dict], key: str) -> np.ndarray:
    # By way of bytes, which takes a list of bools several times faster than numpy does.
    rows = [b"".join(bytes(entry[key][iou]) for entry in entries) for iou in range(IOU_THRESHOLDS)]
    return np.array([np.frombuffer(row, dtype=bool) for row in rows])
