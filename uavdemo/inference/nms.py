"""From a network's logits to its detections."""

import math
from typing import TypeVar

import numpy as np
from torch import Tensor
from torchvision.ops import batched_nms, nms

from uavdemo.models.limits import LOWEST_CONFIDENCE, SECOND_GUESS_CEILING

NMS_IOU = 0.6  # boxes that overlap by more are of one object
_KNEE = 0.9  # the share of the ceiling up to which a second guess keeps its score

Scores = TypeVar("Scores", Tensor, np.ndarray)
Rows = tuple[Tensor, Tensor, Tensor]  # the boxes, scores and classes of some detections


def logit_threshold(confidence: float) -> float:
    confidence = min(max(confidence, LOWEST_CONFIDENCE), 1 - 1e-7)
    return math.log(confidence / (1 - confidence))


def above(boxes: Tensor, class_logits: Tensor, confidence: float) -> Rows:
    """The box, score and class of each class at each anchor that reaches `confidence`."""
    anchors, classes = (class_logits.float() >= logit_threshold(confidence)).nonzero().T
    return boxes[anchors], class_logits[anchors, classes].float().sigmoid(), classes


def second_guess_score(scores: Scores, ceiling: float = SECOND_GUESS_CEILING) -> Scores:
    """Scores squeezed under `ceiling`, in the same order. Most are low already, and stay."""
    excess = (scores - _KNEE * ceiling).clip(0)
    return scores.clip(None, _KNEE * ceiling) + excess * ((1 - _KNEE) * ceiling)


def suppress(
    boxes: Tensor, class_logits: Tensor, confidence: float, ceiling: float = SECOND_GUESS_CEILING
) -> Rows:
    """What survives NMS within each class, best first. There is no cap.

    An object's second guess ("or a van") scores under `ceiling`: AP gains from it, and at any usual
    threshold the object has one box.
    """
    boxes, scores, classes = above(boxes, class_logits, confidence)
    kept = batched_nms(boxes, scores, classes, NMS_IOU).sort().values  # so that ties break alike
    boxes, scores, classes = boxes[kept], scores[kept], classes[kept]
    marked = second_guess_score(scores, ceiling)
    high = (marked < scores).nonzero()[:, 0]
    first = high[nms(boxes[high], scores[high], NMS_IOU)]
    marked[first] = scores[first]
    return best_first((boxes, marked, classes), confidence)


def best_first(rows: Rows, confidence: float) -> Rows:
    """Those that reach `confidence`."""
    boxes, scores, classes = rows
    order = scores.argsort(descending=True, stable=True)
    order = order[scores[order] >= max(confidence, LOWEST_CONFIDENCE)]
    return boxes[order], scores[order], classes[order]
