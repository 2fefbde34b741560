"""Choosing among the ways in which a file's numbers could be meant."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import supervision as sv

K = TypeVar("K")
Reading = Mapping[str, Hashable]
"""What each number that the file uses would stand for. One that has no meaning is absent."""

ENOUGH = 10  # boxes that overrule a convention, or choose between two
CLEARLY = 3  # times the support of the other reading
_SUREST = 300  # of a picture's boxes
_IOU = 0.5


def surest_on_labels(labels: np.ndarray, boxes: np.ndarray, scores: list[float]) -> np.ndarray:
    """For each label the index of the surest box that lies on it, or -1."""
    if not len(labels) or not len(boxes):
        return np.full(len(labels), -1)
    order = np.argsort(np.negative(scores), kind="stable")[:_SUREST]
    hits = sv.box_iou_batch(labels, boxes[order]) >= _IOU
    return np.where(hits.any(axis=1), order[hits.argmax(axis=1)], -1)


def settle(
    readings: Mapping[K, Reading],
    usual: Sequence[K],
    complete: Sequence[K],
    support: Counter[tuple[str, Hashable]],
) -> list[K]:
    """The readings that remain possible: one, if the evidence is clear.

    `usual` are those that convention expects, and `complete` those that give every number a
    meaning. `support` counts the boxes that lie on labels if a number has a certain meaning.
    A usual, complete reading stands unless the boxes speak against it.
    """

    def beats(one: K, other: K, least: int = 1) -> bool:
        ours, theirs = readings[one].items(), readings[other].items()
        gained, lost = (sum(support[p] for p in a - b) for a, b in ((ours, theirs), (theirs, ours)))
        return gained >= max(least, CLEARLY * lost)

    def distinct(keys: Sequence[K]) -> list[K]:
        return [
            k for at, k in enumerate(keys) if all(readings[k] != readings[o] for o in keys[:at])
        ]

    likely = [key for key in usual if key in complete] or [*usual, *complete] or list(readings)
    rivals = distinct([*likely, *(k for k in readings if any(beats(k, each) for each in likely))])
    for key in rivals:
        alone = key in complete and len(distinct(complete)) == 1
        if all(beats(key, other, 1 if alone else ENOUGH) for other in rivals if other != key):
            return [key]
    return rivals
