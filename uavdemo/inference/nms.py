"""From a network's logits to its detections."""

import math
from typing import Any, cast

import cv2
import numpy as np
from scipy.special import expit

from uavdemo.models.limits import LOWEST_CONFIDENCE, SECOND_GUESS_CEILING

NMS_IOU = 0.6  # boxes that overlap by more are of one object
_KNEE = 0.9  # the share of the ceiling up to which a second guess keeps its score

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # some detections' boxes, scores and classes


def logit_threshold(confidence: float) -> float:
    confidence = min(max(confidence, LOWEST_CONFIDENCE), 1 - 1e-7)
    return math.log(confidence / (1 - confidence))


def above(boxes: np.ndarray, class_logits: np.ndarray, confidence: float) -> Rows:
    """The box, score and class of each class at each anchor that reaches `confidence`."""
    anchors, classes = (class_logits >= logit_threshold(confidence)).nonzero()
    return boxes[anchors], expit(class_logits[anchors, classes]), classes


def second_guess_score(scores: np.ndarray, ceiling: float = SECOND_GUESS_CEILING) -> np.ndarray:
    """Scores squeezed under `ceiling`, in the same order. Most are low already, and stay."""
    excess = (scores - _KNEE * ceiling).clip(0)
    return scores.clip(None, _KNEE * ceiling) + excess * ((1 - _KNEE) * ceiling)


def nms(xyxy: np.ndarray, scores: np.ndarray, iou: float) -> np.ndarray:
    """The rows that no surer survivor overlaps by more than `iou`. Scores must be above zero."""
    xywh = np.where(np.isfinite(xyxy), xyxy, 0).astype(np.float64)  # a NaN would overlap them all
    xywh[:, 2:] -= xywh[:, :2]
    return np.asarray(cv2.dnn.NMSBoxes(cast(Any, xywh), cast(Any, scores), 0, iou), np.int64)


def nms_by_class(
    xyxy: np.ndarray, scores: np.ndarray, classes: np.ndarray, iou: float
) -> np.ndarray:
    """As `nms` within each class. The rows stay in order."""
    order, kept = np.argsort(classes, kind="stable"), np.zeros(len(classes), bool)
    for rows in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        kept[rows[nms(xyxy[rows], scores[rows], iou)]] = True
    return np.flatnonzero(kept)


def suppress(
    boxes: np.ndarray,
    class_logits: np.ndarray,
    confidence: float,
    ceiling: float = SECOND_GUESS_CEILING,
) -> Rows:
    """What survives NMS within each class, best first. There is no cap.

    An object's second guess ("or a van") scores under `ceiling`: AP gains from it, and at any usual
    threshold the object has one box.
    """
    boxes, scores, classes = above(boxes, class_logits, confidence)
    kept = nms_by_class(boxes, scores, classes, NMS_IOU)
    boxes, scores, classes = boxes[kept], scores[kept], classes[kept]
    marked = second_guess_score(scores, ceiling)
    high = np.flatnonzero(marked < scores)
    first = high[nms(boxes[high], scores[high], NMS_IOU)]
    marked[first] = scores[first]
    return best_first((boxes, marked, classes), confidence)


def best_first(rows: Rows, confidence: float) -> Rows:
    """Those that reach `confidence`."""
    boxes, scores, classes = rows
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= max(confidence, LOWEST_CONFIDENCE)]
    return boxes[order], scores[order], classes[order]
