"""Scoring many altered copies of one object at once.

The copies lie side by side on the picture, so that a hundred of them cost one pass of any
detector, on its own runtime and at the shape that it has already compiled.
"""

import math
from dataclasses import dataclass

import numpy as np
import supervision as sv

from uavdemo.boxes import SIDE_MULTIPLE, resize
from uavdemo.explain.geometry import centre, grown, sides, slices
from uavdemo.explain.passes import Passes, Target

RING = 0.2  # what may be altered around the box, as a share of its sides
# Input pixels around the box in each copy, if unaltered copies keep this share of the score.
MARGINS = {16: 0.5, 64: 0.15, math.inf: 0}
MOST_COPIES = 144  # in one pass; with more, their boxes cost more than the network
FAINTEST = 0.1  # a copy that scores less than this share of the object's score counts as gone
FIT = 0.35, 0.7  # between these IoUs with the object's, a box counts ever more


@dataclass(frozen=True)
class _Axis:
    """Where the copies lie along x or y."""

    start: int  # of the window that is copied
    length: int
    places: range

    @classmethod
    def around(cls, middle: float, least: float, extent: int) -> "_Axis":
        """Copies lie a multiple of the coarsest stride apart, so anchors meet them all alike."""
        length = SIDE_MULTIPLE * math.ceil(min(least, extent) / SIDE_MULTIPLE)
        start = max(min(round(middle - length / 2), extent - length), 0)
        places = range(start % SIDE_MULTIPLE, extent - length + 1, length)
        return cls(start, length, places) if len(places) > 1 else cls(0, extent, range(1))


class Mosaic:
    """In the input pixels of the target's pass. `patch` is the part that copies may alter."""

    def __init__(self, passes: Passes, target: Target) -> None:
        self._passes, self._target = passes, target
        letterbox = target.tile.letterbox
        self._pixels = resize(target.tile.crop(passes.image), *letterbox.resized)
        self.box = np.subtract(target.box, target.tile.region[:2] * 2) * letterbox.scale
        self.region = grown(self.box, RING * sides(self.box), letterbox.resized)
        self.patch = self._pixels[slices(self.region)]
        for margin, share in MARGINS.items():
            least = np.maximum(sides(self.box) + 2 * margin, sides(self.region) + margin)
            self._axes = list(map(_Axis.around, centre(self.box), least, letterbox.resized))
            if self.copies == 1 or self._intact_score() >= share * target.score:
                break

    @property
    def copies(self) -> int:
        """In one pass."""
        return min(math.prod(len(axis.places) for axis in self._axes), MOST_COPIES)

    def surroundings(self, margin: int) -> tuple[np.ndarray, tuple[slice, slice]]:
        """The patch with a margin around it, and where the patch lies in that."""
        outer = grown(self.region, margin, self._pixels.shape[1::-1])
        return self._pixels[slices(outer)], slices(self.region - np.tile(outer[:2], 2))

    def scores(self, patches: np.ndarray) -> np.ndarray:
        """For each of N patches: the class's best score, times how well its box still fits."""
        starts = range(0, len(patches), self.copies)
        return np.concatenate([self._one_pass(patches[at : at + self.copies]) for at in starts])

    def _intact_score(self) -> float:
        """Low if the model needs more context, or gives too few boxes for so many copies."""
        scores = self.scores(np.broadcast_to(self.patch, (self.copies, *self.patch.shape)))
        return float(np.quantile(scores, 0.1))

    def _one_pass(self, patches: np.ndarray) -> np.ndarray:
        (across, down), target = self._axes, self._target
        window = np.add((across.start, down.start) * 2, (0, 0, across.length, down.length))
        shifts = np.array(
            [(x - across.start, y - down.start) * 2 for y in down.places for x in across.places]
        )[: len(patches)]
        canvas = self._pixels.copy()
        copy, altered = (
            self._pixels[slices(window)].copy(),
            slices(self.region - window[[0, 1, 0, 1]]),
        )
        for place, patch in zip((window + shifts).tolist(), patches, strict=True):
            copy[altered] = patch
            canvas[slices(place)] = copy
        found = self._passes.run(
            canvas, FAINTEST * target.score, target.tile.long_side, target.before_nms
        )
        own = np.asarray(found.class_id) == target.class_id
        fits = np.interp(sv.box_iou_batch(self.box + shifts, found.xyxy[own]), FIT, (0, 1))
        return (fits * np.asarray(found.confidence)[own]).max(axis=1, initial=0)
