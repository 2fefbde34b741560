"""Evidence for a map: how fast the object's score falls as its hottest pixels are removed."""

import numpy as np
import torch

from uavdemo.explain.candidates import SAME_OBJECT, Candidate, overlaps
from uavdemo.explain.context import ReplayedAverages
from uavdemo.explain.forward import Forward
from uavdemo.explain.heat import Heat
from uavdemo.explain.memory import large_computation
from uavdemo.inference.graph import as_input

REMOVED = (0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)  # pixels, as a share of the box's area
CONTEXT = 96  # network pixels that are seen on each side of the box, at least
GRID = 64  # a window starts on this grid, so that anchors and PPA's patches stay where they were
BATCH_PIXELS = 500_000


class Deletion:
    """Removes pixels of the network's input, and scores the object again.

    Only a window around the object is run again, so that three curves cost about one pass.
    """

    def __init__(self, forward: Forward, target: Candidate) -> None:
        self._forward, self._class_id = forward, target.class_id
        self._box = corners = forward.to_network(target.box.reshape(2, 2))
        area = max(np.prod(corners[1] - corners[0]), 1)
        self._counts = np.ceil(np.multiply(REMOVED[1:], area)).astype(int)
        reach = np.floor((corners[0] - CONTEXT) / GRID), np.ceil((corners[1] + CONTEXT) / GRID)
        limits = forward.letterbox.input_shape[::-1]
        self._start, end = np.multiply(reach, GRID).clip(0, limits).astype(int)
        self._window = forward.pixels[self._start[1] : end[1], self._start[0] : end[0]]
        self._ground = np.median(self._window, axis=(0, 1)).astype(np.uint8)
        self.intact = self._scores(self._window[None])[0]

    def of_heat(self, heat: Heat) -> np.ndarray:
        """The hottest pixels of the whole pass go first, even if they are far from the object."""
        values = heat.draw(self._forward.tile.region, self._forward.letterbox.resized)
        ys, xs = np.nonzero(values)
        warmth, most = values[ys, xs], self._counts[-1]
        hottest = np.argpartition(-warmth, most)[:most] if len(xs) > most else np.arange(len(xs))
        order = hottest[np.argsort(-warmth[hottest], kind="stable")]
        return self._curve(np.column_stack([xs[order], ys[order]]))

    def of_blob(self) -> np.ndarray:
        """From the box's centre outwards: what one could do without any explanation."""
        points, offsets = self._surroundings()
        return self._curve(points[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")])

    def of_random(self) -> np.ndarray:
        """At random, from a box of twice the width and height."""
        points, _ = self._surroundings()
        return self._curve(np.random.default_rng(0).permutation(points))

    def _surroundings(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels of the doubled box, and their offsets from its centre in box sides."""
        centre, sides = self._box.mean(axis=0), np.maximum(self._box[1] - self._box[0], 1)
        limits = self._forward.letterbox.resized
        (left, top), (right, bottom) = np.rint([centre - sides, centre + sides]).clip(0, limits)
        points = np.mgrid[int(left) : int(right), int(top) : int(bottom)].reshape(2, -1).T
        return points, (points + 0.5 - centre) / sides

    def _curve(self, order: np.ndarray) -> np.ndarray:
        """The score at each step of REMOVED, for pixels (x, y) in the order in which they go."""
        order = order - self._start
        inside = ((order >= 0) & (order < self._window.shape[1::-1])).all(axis=1)
        steps = [int(inside[:count].sum()) for count in self._counts]
        scores, (xs, ys) = {0: self.intact}, order[inside].T
        if fresh := sorted(set(steps) - {0}):
            windows = np.repeat(self._window[None], len(fresh), axis=0)
            for window, count in zip(windows, fresh, strict=True):
                window[ys[:count], xs[:count]] = self._ground
            scores.update(zip(fresh, self._scores(windows), strict=True))
        return np.array([scores[count] for count in (0, *steps)])

    @torch.no_grad()
    def _scores(self, windows: np.ndarray) -> list[float]:
        """The class's best score on any box that still fits the object, from whichever anchor."""
        forward, network = self._forward, self._forward.network
        height, width = windows.shape[1:3]
        anchors, box = network.head.anchors(height, width), (self._box - self._start).ravel()
        limits = np.tile(forward.letterbox.resized - self._start, 2)
        batch, scores = max(BATCH_PIXELS // (height * width), 1), []
        for first in range(0, len(windows), batch):
            with large_computation(), forward.precision(), ReplayedAverages(forward.averages):
                logits = network(as_input(windows[first : first + batch]))
            for box_logits, class_logits in zip(*logits, strict=True):
                boxes = network.head.decode(box_logits, anchors).numpy()
                fits = overlaps(box, boxes.clip(np.tile(-self._start, 2), limits)) >= SAME_OBJECT
                chances = class_logits[:, self._class_id].float().sigmoid().numpy()
                scores.append(float(chances[fits].max(initial=0)))
        return scores


def score_left(curve: np.ndarray) -> float:
    """The area under a curve, as a share of its first score. Lower is better evidence."""
    return float(np.trapezoid(curve, REMOVED) / REMOVED[-1] / curve[0])
