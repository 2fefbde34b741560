"""From a network's logits to its detections."""

import math

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import batched_nms, nms

from uavdemo.models.limits import LOWEST_CONFIDENCE

NMS_IOU = 0.6
# Boxes of two classes that overlap this much are two guesses at one object.
SECOND_GUESS_IOU = 0.8
SECOND_GUESS_SHARE = 0.5


def logit_threshold(confidence: float) -> float:
    confidence = min(max(confidence, LOWEST_CONFIDENCE), 1 - 1e-7)
    return math.log(confidence / (1 - confidence))


def above(boxes: Tensor, class_logits: Tensor, confidence: float) -> tuple[Tensor, Tensor, Tensor]:
    """The box, score and class of each class at each anchor that reaches `confidence`."""
    anchors, classes = (class_logits.float() >= logit_threshold(confidence)).nonzero().T
    return boxes[anchors], class_logits[anchors, classes].float().sigmoid(), classes


def suppress(
    boxes: Tensor, class_logits: Tensor, confidence: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Boxes, scores and classes that survive NMS within each class, best first. There is no cap.

    An object's second guess ("or a van") keeps half its score. AP gains from it, and at any usual
    threshold the object is still counted once.
    """
    boxes, scores, classes = above(boxes, class_logits, confidence)
    kept = batched_nms(boxes, scores, classes, NMS_IOU).sort().values  # so that ties break alike
    boxes, scores, classes = boxes[kept], scores[kept], classes[kept]
    shares = torch.full_like(scores, SECOND_GUESS_SHARE)
    shares[nms(boxes, scores, SECOND_GUESS_IOU)] = 1
    scores, order = (scores * shares).sort(descending=True, stable=True)
    count = int((scores >= max(confidence, LOWEST_CONFIDENCE)).sum())
    order = order[:count]
    return boxes[order].numpy(), scores[:count].numpy(), classes[order].numpy()
