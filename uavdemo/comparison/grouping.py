"""Which boxes are one object. No threshold and no class filter has a say in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uavdemo.metrics.overlap import overlapping

# Looser than the 0.5 of scoring: on a 10 px object, two right boxes can differ by that much.
SAME_CLASS_IOU = 0.35
# Stricter, or a rider and the motorbike under them would be a dispute.
OTHER_CLASS_IOU = 0.5
OTHER_CLASS_WEIGHT = 0.5
# One model's boxes on neighbours in a crowd overlap too, so within a model it takes more.
SECOND_GUESS_IOU = 0.8
LONE_GUESS_IOU = 0.6  # for a box that no other model has a partner for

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
    """Every box in exactly one group, which holds at most one label and all the hits on it."""
    owners = np.concatenate([np.full(len(side.xyxy), at) for at, side in enumerate(sides)])
    starts = np.searchsorted(owners, range(len(sides)))
    xyxy, classes, scores, labels = (
        np.concatenate([getattr(side, column) for side in sides])
        for column in ("xyxy", "classes", "scores", "labels")
    )
    pairs, ious = overlapping(xyxy, xyxy, SAME_CLASS_IOU)
    same_class = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    same_side = owners[pairs[:, 0]] == owners[pairs[:, 1]]
    # Weighed by the scores, so that a faint box never takes a sure one's partner.
    affinity = ious * np.sqrt(scores[pairs].prod(axis=1))
    affinity *= np.where(same_class, 1, OTHER_CLASS_WEIGHT)
    order = np.lexsort((pairs[:, 1], pairs[:, 0], -affinity))
    order = order[pairs[order, 0] < pairs[order, 1]]

    def likeliest(wanted: np.ndarray) -> list[list[int]]:
        return pairs[order[wanted[order]]].tolist()

    groups = _Groups(owners.tolist(), labels.tolist())
    for a, b in likeliest(same_side & (ious >= SECOND_GUESS_IOU)):
        groups.join(a, b)
    groups.join_by_label()
    for a, b in likeliest(~same_side & (same_class | (ious >= OTHER_CLASS_IOU))):
        if groups.sides(a).isdisjoint(groups.sides(b)):
            groups.join(a, b)
    # What found no partner, and lies on an object that its model has boxed, is a second box.
    for a, b in likeliest(same_class | (ious >= LONE_GUESS_IOU)):
        if min(len(groups.sides(a)), len(groups.sides(b))) == 1:
            groups.join(a, b)

    grouped: list[Group] = []
    for members in groups.all():
        grouped.append({})
        for box in sorted(members, key=lambda box: (-scores[box], box)):
            grouped[-1].setdefault(int(owners[box]), []).append(box - int(starts[owners[box]]))
    return grouped


class _Groups:
    """Disjoint sets of boxes. Two labels never come into one."""

    def __init__(self, owners: list[int], labels: list[int]) -> None:
        self._labels = labels
        self._root = list(range(len(owners)))
        self._members = {box: [box] for box in self._root}
        self._sides = [{owner} for owner in owners]
        self._label = list(labels)

    def sides(self, box: int) -> set[int]:
        return self._sides[self._root[box]]

    def join(self, a: int, b: int) -> None:
        roots = {self._root[a], self._root[b]}
        labels = {self._label[root] for root in roots if self._label[root] >= 0}
        if len(roots) == 1 or len(labels) > 1:
            return
        small, large = sorted(roots, key=lambda root: (len(self._members[root]), root))
        for box in self._members[small]:
            self._root[box] = large
        self._members[large] += self._members.pop(small)
        self._sides[large] |= self._sides[small]
        self._label[large] = max(labels, default=-1)

    def join_by_label(self) -> None:
        first: dict[int, int] = {}
        for box, label in enumerate(self._labels):
            if label >= 0:
                self.join(first.setdefault(label, box), box)

    def all(self) -> list[list[int]]:
        return sorted(self._members.values(), key=min)
