"""Each detection's fate, from which AP, curves, tallies and the bootstrap are drawn."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from uavdemo.metrics.subsets import Subset
from uavdemo.metrics.tables import CLASS, LOOSEST_IOU, PICTURE, SCORE, BoxTables

IOU_THRESHOLDS = 10
NO_LABEL = -1
_LEAST_IOUS = np.linspace(LOOSEST_IOU, 0.95, IOU_THRESHOLDS)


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


def partners(
    tables: BoxTables, counted: np.ndarray | None = None, thresholds: int = IOU_THRESHOLDS
) -> np.ndarray:
    """Thresholds × detections: the label that each matches by COCO's rule, or NO_LABEL.

    The surest choose first. Each takes the free label that it overlaps most, and a crowd or an
    object that is not `counted` only for want of any other. A crowd stays free.
    """
    found, labels, ious = tables.pairs
    order = np.lexsort((-labels, -ious, ~_counts(tables, counted)[labels], found))
    found, labels, ious = found[order], labels[order], ious[order]
    table = np.full((thresholds, len(tables.detections)), NO_LABEL)
    for row, least in zip(table, _LEAST_IOUS, strict=False):
        close = ious >= least
        found, labels, ious = found[close], labels[close], ious[close]
        _choose(row, found, labels, len(tables.objects))
    return table


def _choose(row: np.ndarray, found: np.ndarray, labels: np.ndarray, objects: int) -> None:
    """Fills `row` from pairs that are in the order of choosing."""
    # Most objects are wanted only by detections with no other choice, and go to the surest.
    contested = np.isin(labels, labels[np.bincount(found)[found] > 1]) | (labels >= objects)
    surest = np.full(objects, len(row))
    np.minimum.at(surest, labels[~contested], found[~contested])
    won = np.flatnonzero(surest < len(row))
    row[surest[won]] = won
    chosen, taken = dict[int, int](), set[int]()
    for detection, label in zip(found[contested].tolist(), labels[contested].tolist(), strict=True):
        if detection not in chosen and (label >= objects or label not in taken):
            chosen[detection] = label
            taken.add(label)
    row[list(chosen)] = list(chosen.values())


def _counts(tables: BoxTables, counted: np.ndarray | None) -> np.ndarray:
    """For each label, and last for NO_LABEL, whether a match with it is a hit."""
    counts = np.zeros(len(tables.objects) + len(tables.crowds) + 1, bool)
    counts[: len(tables.objects)] = True if counted is None else counted
    return counts


def match(tables: BoxTables, subset: Subset | None = None) -> list[Matches]:
    """For each class."""
    counted = subset.objects if subset else None
    labels = partners(tables, counted)
    hit = _counts(tables, counted)[labels]
    false = (labels == NO_LABEL) & (subset.detections if subset else True)
    edges = np.searchsorted(tables.detections[:, CLASS], np.arange(tables.class_count + 1))
    parts = (slice(*ends) for ends in pairwise(edges))
    return [Matches(tables.detections[part], hit[:, part], false[:, part]) for part in parts]
