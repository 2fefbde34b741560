"""Which boxes are one object. No threshold and no class filter has a say in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uavdemo.errors import InputError
from uavdemo.metrics.overlap import overlapping
from uavdemo.models.limits import SECOND_GUESS_CEILING

# Looser than the 0.5 of scoring: on a 10 px object, two right boxes can differ by that much.
SAME_CLASS_IOU = 0.35
# Stricter, or a rider and the motorbike under them would be a dispute.
OTHER_CLASS_IOU = 0.5
OTHER_CLASS_WEIGHT = 0.5
# One model's boxes on neighbours in a crowd overlap too, so within a model it takes more.
SECOND_GUESS_IOU = 0.8
# For a box that no other model has a partner for.
LONE_BOX_IOU, LONE_GUESS_IOU = 0.45, 0.6
# Boxes above this are grouped first. Fainter ones then join them, and never part or unite them.
FAINT = SECOND_GUESS_CEILING
MOST_PILED = 700  # boxes on one spot

Group = dict[int, list[int]]
"""For each side that has any, the indices of its boxes on one object, surest first."""


@dataclass(frozen=True)
class Side:
    """One model's boxes, or the labels."""

    xyxy: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    """The index of the label that each box hits or is; negative for none."""


def group(sides: Sequence[Side]) -> list[Group]:
    """Every box in exactly one group, which holds at most one label and all the hits on it.

    The last side is the labels.
    """
    owners = np.concatenate([np.full(len(side.xyxy), at) for at, side in enumerate(sides)])
    starts = np.searchsorted(owners, range(len(sides)))
    xyxy, classes, scores, labels = (
        np.concatenate([getattr(side, column) for side in sides])
        for column in ("xyxy", "classes", "scores", "labels")
    )
    _check_not_piled(xyxy)
    pairs, ious = overlapping(xyxy, xyxy, SAME_CLASS_IOU)
    is_label = owners == len(sides) - 1
    same_class, same_side = (np.equal(*column[pairs.T]) for column in (classes, owners))
    with_label = is_label[pairs].any(axis=1)
    # Weighed by the scores, so that a weaker box does not take a surer one's partner.
    affinity = ious * np.sqrt(scores[pairs].prod(axis=1))
    affinity *= np.where(same_class, 1, OTHER_CLASS_WEIGHT)
    order = np.lexsort((pairs[:, 1], pairs[:, 0], -affinity))
    order = order[pairs[order, 0] < pairs[order, 1]]

    guesses = same_side & (ious >= SECOND_GUESS_IOU)
    partners = ~same_side & (same_class | (ious >= OTHER_CLASS_IOU))
    seconds = ~with_label & (ious >= np.where(same_class, LONE_BOX_IOU, LONE_GUESS_IOU))
    groups = _Groups(np.where(is_label, -1, owners).tolist(), labels.tolist())
    for active in (scores >= FAINT, scores >= 0):
        turn = order[active[pairs[order]].all(axis=1)]
        groups.join_hits(np.flatnonzero(active & (labels >= 0)).tolist())
        for wanted, allowed in (
            (guesses, None),
            (partners & ~with_label, groups.share_no_model),
            (seconds, groups.one_is_lone),
            (partners & with_label, None),
        ):
            for a, b in pairs[turn[wanted[turn]]].tolist():
                if not allowed or allowed(a, b):
                    groups.join(a, b)
        groups.settle(np.flatnonzero(active & ~is_label).tolist())

    grouped: list[Group] = []
    for members in groups.all():
        grouped.append({})
        for box in sorted(members, key=lambda box: (-scores[box], box)):
            grouped[-1].setdefault(int(owners[box]), []).append(box - int(starts[owners[box]]))
    return grouped


def _check_not_piled(xyxy: np.ndarray) -> None:
    """Boxes on one spot are each compared with each other, so a pile of them would take minutes."""
    octaves = np.log2((xyxy[:, 2:] - xyxy[:, :2]).clip(min=1)).round()
    cells = np.hstack([octaves, (xyxy[:, :2] + xyxy[:, 2:]) // 2 ** (octaves + 1)])
    piles = np.unique(cells, axis=0, return_counts=True)[1]
    if (piles**2).sum() > MOST_PILED**2 + 100 * len(xyxy):
        raise InputError(
            f"up to {piles.max():,} boxes lie on one spot, too many to compare; "
            "were they written before NMS?"
        )


class _Groups:
    """Disjoint sets of boxes. Two labels never come into one, nor do two settled groups."""

    def __init__(self, models: list[int], labels: list[int]) -> None:
        """For each box, its model and its label; negative for none."""
        self._labels = labels
        self._root = list(range(len(models)))
        self._members = {box: [box] for box in self._root}
        self._models = [{model} - {-1} for model in models]
        self._label = list(labels)
        self._settled: set[int] = set()

    def share_no_model(self, a: int, b: int) -> bool:
        return self._models[self._root[a]].isdisjoint(self._models[self._root[b]])

    def one_is_lone(self, a: int, b: int) -> bool:
        return any(len(self._models[self._root[box]]) == 1 for box in (a, b))

    def join(self, a: int, b: int) -> None:
        roots = {self._root[a], self._root[b]}
        labels = {self._label[root] for root in roots if self._label[root] >= 0}
        if len(roots) == 1 or len(labels) > 1 or roots <= self._settled:
            return
        small, large = sorted(roots, key=lambda root: (len(self._members[root]), root))
        for box in self._members[small]:
            self._root[box] = large
        self._members[large] += self._members.pop(small)
        self._models[large] |= self._models[small]
        self._label[large] = max(self._label[large], self._label[small])
        if small in self._settled:
            self._settled.add(large)

    def join_hits(self, boxes: list[int]) -> None:
        first: dict[int, int] = {}
        for box in boxes:
            self.join(first.setdefault(self._labels[box], box), box)

    def settle(self, boxes: list[int]) -> None:
        self._settled = {self._root[box] for box in boxes}

    def all(self) -> list[list[int]]:
        return sorted(self._members.values(), key=min)
