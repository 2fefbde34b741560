"""Evidence for a map: the object's score as its hottest pixels are removed, or put back.

Each step is a pass of the detector itself over the whole picture, or the object's tile of a large
one. What is removed is blurred away, which is a filler that no method uses.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from uavdemo.boxes import resize
from uavdemo.explain.geometry import SAME_OBJECT, area, centre, grown, overlaps, sides, slices
from uavdemo.explain.heat import Heat
from uavdemo.explain.passes import Passes, Target

SHARES = (0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)  # pixels, as a share of the box's area
BLUR = 0.5  # the blur's standard deviation, as a share of the box's longer side
BLURRED_SIDE = 8  # the pixels along that side at which the blur is computed
FAINTEST = 0.01  # a box that scores less than this share of the object's score counts as gone


def hottest_first(heat: Heat, target: Target) -> np.ndarray:
    """N×2 pixels (x, y) of the target's pass, even if they are far from the object."""
    region = target.tile.region
    values = heat.draw(region, (region[2] - region[0], region[3] - region[1]))
    ys, xs = np.nonzero(values)
    warmth, most = values[ys, xs], _counts(target)[-1]
    hottest = np.argpartition(-warmth, most)[:most] if len(xs) > most else np.arange(len(xs))
    order = hottest[np.argsort(-warmth[hottest], kind="stable")]
    return np.column_stack([xs[order], ys[order]])


def blob(target: Target) -> np.ndarray:
    """From the box's centre outwards: what one could do without any explanation."""
    points, box = _around(target), _in_pass(target)
    offsets = (points + 0.5 - centre(box)) / np.maximum(sides(box), 1)
    return points[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]


def scattered(target: Target) -> np.ndarray:
    """At random, from a box of twice the width and height."""
    return np.random.default_rng(0).permutation(_around(target))


class Judge:
    """For some targets of one pass. They are altered together, so they must lie well apart."""

    def __init__(self, passes: Passes, targets: Sequence[Target]) -> None:
        self._passes, self.targets, self._tile = passes, targets, targets[0].tile
        self._pixels = self._tile.crop(passes.image)
        self._fillers = [_blurred(self._pixels, each) for each in targets]

    def deletion(self, orders: Sequence[np.ndarray]) -> np.ndarray:
        """Each target's score at each of SHARES, as its pixels are filled in its order."""
        steps = [np.array([each.score for each in self.targets])]
        canvas = self._pixels.copy()
        for step in range(1, len(SHARES)):
            for target, order, filler in zip(self.targets, orders, self._fillers, strict=True):
                xs, ys = order[: _counts(target)[step]].T
                canvas[ys, xs] = filler[ys, xs]
            steps.append(self._scores(canvas))
        return np.transpose(steps)

    def insertion(self, orders: Sequence[np.ndarray]) -> np.ndarray:
        """The same as pixels return, once a box of twice the width and height has been filled."""
        canvas, steps = self._pixels.copy(), []
        for target, filler in zip(self.targets, self._fillers, strict=True):
            canvas[slices(_doubled(target))] = filler[slices(_doubled(target))]
        for step in range(len(SHARES)):
            for target, order in zip(self.targets, orders, strict=True):
                xs, ys = order[: _counts(target)[step]].T
                canvas[ys, xs] = self._pixels[ys, xs]
            steps.append(self._scores(canvas))
        return np.transpose(steps)

    def _scores(self, pixels: np.ndarray) -> np.ndarray:
        """Each target's class's best score on any box that still fits it."""
        conf = FAINTEST * min(each.score for each in self.targets)
        found = self._passes.run(pixels, conf, self._tile.long_side, self.targets[0].before_nms)
        scores = []
        for target in self.targets:
            fits = overlaps(_in_pass(target), found.xyxy) >= SAME_OBJECT
            fits &= found.class_id == target.class_id
            scores.append(np.asarray(found.confidence)[fits].max(initial=0))
        return np.array(scores)


def mean_share(curve: np.ndarray, target: Target) -> float:
    """The area under a curve, as a share of the object's score."""
    return float(np.trapezoid(curve, SHARES) / SHARES[-1] / target.score)


def _blurred(pixels: np.ndarray, target: Target) -> np.ndarray:
    height, width = pixels.shape[:2]
    shrink = max(sides(target.box).max() / BLURRED_SIDE, 1)
    small = resize(pixels, math.ceil(width / shrink), math.ceil(height / shrink))
    return resize(cv2.GaussianBlur(small, (0, 0), BLUR * BLURRED_SIDE), width, height)


def _counts(target: Target) -> np.ndarray:
    return np.ceil(np.multiply(SHARES, max(area(target.box), 1))).astype(int)


def _in_pass(target: Target) -> np.ndarray:
    return np.subtract(target.box, target.tile.region[:2] * 2)


def _doubled(target: Target) -> np.ndarray:
    return grown(_in_pass(target), sides(target.box) / 2, sides(target.tile.region))


def _around(target: Target) -> np.ndarray:
    left, top, right, bottom = _doubled(target)
    return np.mgrid[left:right, top:bottom].reshape(2, -1).T
