"""The anchor behind a detection, and the best anchor where there is none."""

from dataclasses import dataclass

import numpy as np
import supervision as sv

from uavdemo.explain.forward import Cell, Forward
from uavdemo.inference.nms import second_guess_score

SAME_OBJECT = 0.5  # the IoU at which a box counts as an object's, as in mAP50
PASS_SCORE = "pass score"  # in a detection's data: its score before the passes were merged


@dataclass(frozen=True)
class Candidate:
    """One anchor's claim that its box holds an object of one class."""

    tile: int  # which of the picture's passes
    cell: Cell
    box: np.ndarray  # xyxy, in the picture's pixels
    class_id: int
    scores: np.ndarray  # for every class

    @classmethod
    def at(cls, forward: Forward, tile: int, anchor: int, class_id: int) -> "Candidate":
        box, scores = forward.boxes[anchor].copy(), forward.scores[anchor].copy()
        return cls(tile, forward.cell(int(anchor)), box, int(class_id), scores)

    @property
    def score(self) -> float:
        return float(self.scores[self.class_id])


def overlaps(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The IoU of one box with each of N."""
    return sv.box_iou_batch(box[None], boxes)[0]


def holding(boxes: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Which of the boxes hold the point."""
    return np.all((boxes[:, :2] <= point) & (point < boxes[:, 2:]), axis=1)


def behind(found: sv.Detections, forward: Forward, tile: int) -> list[Candidate]:
    """The anchor that gave each detection: the most alike, since fast runtimes round a little."""
    sought, classes = np.asarray(found.data[PASS_SCORE]), np.asarray(found.class_id)
    least = min(sought.min() / 2, forward.top_scores.max())
    likely = np.flatnonzero(forward.top_scores >= least)
    boxes, scores = forward.boxes[likely], forward.scores[likely]
    candidates = []
    for box, score, class_id in zip(found.xyxy, sought, classes, strict=True):
        own = scores[:, class_id]
        gap = np.minimum(np.abs(own - score), np.abs(second_guess_score(own) - score))
        likeness = overlaps(box, boxes) - gap
        candidates.append(Candidate.at(forward, tile, likely[likeness.argmax()], class_id))
    return candidates


def best_at(place: np.ndarray, class_id: int | None, forward: Forward, tile: int) -> Candidate:
    """The surest anchor whose box fits a place, which is a box or a point.

    If none fits, the surest of those that lie in the place or nearest to it.
    """
    is_box = len(place) == 4
    if is_box:
        fitting = overlaps(place, forward.boxes) >= SAME_OBJECT
    else:
        fitting = holding(forward.boxes, place)
    if not fitting.any():
        distances = np.abs(forward.centres - forward.centres.clip(place[:2], place[-2:])).sum(1)
        fitting = distances == distances.min()
    anchors = np.flatnonzero(fitting)
    scores = forward.top_scores if class_id is None else forward.scores[:, class_id]
    anchor = anchors[scores[anchors].argmax()]
    chosen = forward.scores[anchor].argmax() if class_id is None else class_id
    return Candidate.at(forward, tile, anchor, int(chosen))
