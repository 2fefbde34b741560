"""Finding a detector's box again among the raw outputs of its torch network."""

from collections.abc import Sequence

import numpy as np

from uavdemo.explain.geometry import overlaps
from uavdemo.explain.passes import Target
from uavdemo.inference.nms import second_guess_score


def anchors_behind(
    targets: Sequence[Target], boxes: np.ndarray, scores: np.ndarray
) -> list[tuple[int, int]]:
    """Each target's anchor and class: the most alike, since fast runtimes round a little."""
    top_scores = scores.max(axis=1)
    least = min(min(each.score for each in targets), top_scores.max()) / 4
    likely = np.flatnonzero(top_scores >= least)
    boxes, scores, logits = boxes[likely], scores[likely], []
    for target in targets:
        own = scores[:, target.class_id]
        gap = np.abs(np.array([own, second_guess_score(own)]) - target.score).min(axis=0)
        likeness = overlaps(target.box, boxes) - gap
        logits.append((int(likely[likeness.argmax()]), target.class_id))
    return logits
