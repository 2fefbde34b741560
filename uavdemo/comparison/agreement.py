"""Where two models agree about one picture, and where they differ."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import supervision as sv

from uavdemo.metrics.class_names import name_key
from uavdemo.metrics.overlap import overlapping

# Looser than the 0.5 of scoring: on a 10 px object, two right boxes can differ by that much.
SAME_CLASS_IOU = 0.35
# Stricter, or a rider and the motorbike under them would be a dispute.
OTHER_CLASS_IOU = 0.5


class Agreement(StrEnum):
    BOTH = "both"
    LEFT = "only left"
    RIGHT = "only right"
    DISPUTED = "class disputed"


@dataclass(frozen=True)
class Finding:
    """One object, with the index of its box on each side that has one."""

    agreement: Agreement
    left: int | None
    right: int | None


def candidate_pairs(left: sv.Detections, right: sv.Detections) -> list[tuple[int, int, bool]]:
    """(left box, right box, same class) for boxes that may be one object, likeliest first.

    The order does not depend on the scores, so it holds at any confidence threshold.
    """
    pairs, ious = overlapping(left.xyxy, right.xyxy, SAME_CLASS_IOU)
    same = class_keys(left)[pairs[:, 0]] == class_keys(right)[pairs[:, 1]]
    order = np.lexsort((pairs[:, 1], pairs[:, 0], -ious, ~same))
    order = order[(same | (ious >= OTHER_CLASS_IOU))[order]]
    return list(zip(*pairs[order].T.tolist(), same[order].tolist(), strict=True))


def compare(left: sv.Detections, right: sv.Detections) -> list[Finding]:
    """Every box is in a finding. A second opinion on an agreed object is a dispute."""
    free_left, free_right = set(range(len(left))), set(range(len(right)))
    findings = []
    for i, j, same in candidate_pairs(left, right):
        if (i in free_left) + (j in free_right) >= (2 if same else 1):
            findings.append(Finding(Agreement.BOTH if same else Agreement.DISPUTED, i, j))
            free_left.discard(i)
            free_right.discard(j)
    findings += [Finding(Agreement.LEFT, i, None) for i in sorted(free_left)]
    return findings + [Finding(Agreement.RIGHT, None, j) for j in sorted(free_right)]


def class_keys(boxes: sv.Detections) -> np.ndarray:
    """Each box's class, spelled so that it can be compared between models and labels."""
    names, index = np.unique(boxes.data.get("class_name", []), return_inverse=True)
    return np.array([name_key(name) for name in names], dtype=str)[index]
