"""The default map of one object: which of its parts the detector cannot do without.

As in RISE, copies of the object are masked at random and the scores are regressed on the masks.
Here that is done in rounds. Each draws its masks around the map so far, so that later rounds try
the parts that matter together, which a single round cannot tell from their sum.
"""

import math
from itertools import cycle, islice

import cv2
import numpy as np

from uavdemo.boxes import resize
from uavdemo.explain.geometry import area
from uavdemo.explain.heat import Grid, Heat
from uavdemo.explain.mosaic import Mosaic
from uavdemo.explain.passes import Passes, Target

CELLS, LEAST_CELL = 7, 3  # along each side of the patch; a cell's least side in input pixels
ROUNDS, COPIES, LEAST_COPIES = 9, 100, 24  # copies in a round: as a rule, and at the least
MOST_PASSES = 12
# A copy hides its mask's hottest part, or all but that. The part is a share of the box's area.
TRIALS = ((0.15, "hide"), (0.3, "hide"), (0.45, "hide"), (0.6, "keep"))
KEEPING_WEIGHT = 0.4  # of a trial that keeps, against one that hides
NOISE = 1.7  # of a mask around the map, in steps of one round
RIDGE = 0.3
PRIOR = 1.0  # the first masks favour the centre by this many steps
SHOWN = 1.25  # the share of the box's area that is left warm
INPAINTED_SIDE = 48
GROUND = 48  # input pixels around the patch that give the flat fillers their colours


def occlusion(passes: Passes, target: Target) -> Heat:
    mosaic = Mosaic(passes, target)
    per_round = min(max(round(COPIES / mosaic.copies), 1), 2)
    per_round = min(max(per_round, math.ceil(LEAST_COPIES / mosaic.copies)), MOST_PASSES)
    copies = per_round * mosaic.copies
    search = _Search(mosaic, copies)
    rounds = min(ROUNDS, MOST_PASSES // per_round)
    learnt = [search.step(filler) for filler in islice(cycle(_fillers(mosaic)), rounds)]
    if not any(learnt):
        return Heat(passes.size)

    field = search.fields(search.cells[None])[0]
    warm = (field - search.level(field[None], SHOWN)[0]).clip(0)
    scale = target.tile.letterbox.scale
    corners = mosaic.region / scale + target.tile.region[:2] * 2
    left, top, right, bottom = corners.tolist()
    region = math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)
    grid = Grid(warm**2, region, (left, top), (1 / scale[0], 1 / scale[1]))
    return Heat(passes.size, (grid,) if warm.any() else ())


class _Search:
    """`cells` is the map so far. Smoothly enlarged, it is a field over the patch's pixels."""

    def __init__(self, mosaic: Mosaic, copies: int) -> None:
        self._mosaic = mosaic
        self._chance = np.random.default_rng(0)
        self._trials = np.arange(copies) % len(TRIALS)
        most = np.clip(math.isqrt(copies), 3, CELLS)
        shape = np.clip(np.array(mosaic.patch.shape[:2]) // LEAST_CELL, 1, most)
        self._down, self._across = map(_enlarger, shape, mosaic.patch.shape[:2])
        ys, xs = (np.linspace(-1, 1, count) ** 2 for count in shape)
        self.cells = PRIOR * _standardised(
            -np.add.outer(ys, xs)
        )  # the first masks favour the centre

    def step(self, filler: np.ndarray) -> bool:
        """One round. False if no mask made any difference."""
        noise = self._chance.standard_normal((len(self._trials), *self.cells.shape), np.float32)
        fields = self.fields(self.cells + NOISE * noise)
        hot, hides = np.empty(fields.shape, bool), np.empty(len(fields), bool)
        for trial, (share, action) in enumerate(TRIALS):
            own = self._trials == trial
            hot[own], hides[own] = fields[own] > self.level(fields[own], share), action == "hide"
        hidden = hot == hides[:, None, None]
        scores = self._mosaic.scores(np.where(hidden[..., None], filler, self._mosaic.patch))

        down, across = (each / each.sum(axis=0) for each in (self._down, self._across))
        cover = self._centred((down.T @ hot.astype(np.float32) @ across).reshape(len(hot), -1))
        merit = self._centred(scores * np.where(hides, -1, KEEPING_WEIGHT))
        if np.abs(merit).max() < 1e-6 or not cover.any():
            return False
        gram = cover.T @ cover
        ridge = RIDGE * gram.diagonal().mean() * np.eye(len(gram))
        effects = np.linalg.solve(gram + ridge, cover.T @ merit)
        self.cells += _standardised(effects).reshape(self.cells.shape)
        return True

    def fields(self, cells: np.ndarray) -> np.ndarray:
        return self._down @ cells @ self._across.T

    def level(self, fields: np.ndarray, share: float) -> np.ndarray:
        """N×1×1: the value that each field exceeds on this share of the box's area."""
        values = fields.reshape(len(fields), math.prod(fields.shape[1:]))
        place = max(values.shape[1] - math.ceil(share * area(self._mosaic.box)) - 1, 0)
        return np.partition(values, place, axis=1)[:, place, None, None]

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Within each kind of trial, since only copies of one kind can be compared."""
        for trial in set(self._trials):
            values[self._trials == trial] -= values[self._trials == trial].mean(axis=0)
        return values


def _fillers(mosaic: Mosaic) -> list[np.ndarray]:
    """Rounds take turns with them. A map made with one alone leans on that filler's quirks."""
    around, _ = mosaic.surroundings(GROUND)
    colours = around[::4, ::4].reshape(-1, 3)
    ranked = colours[colours.sum(axis=1).argsort()]
    darker, lighter = (
        np.median(half, axis=0)
        for half in (ranked[: len(ranked) // 2 + 1], ranked[len(ranked) // 2 :])
    )
    return [darker.astype(np.uint8), lighter.astype(np.uint8), _inpainted(mosaic)]


def _inpainted(mosaic: Mosaic) -> np.ndarray:
    """The patch as it might look without the object: its surroundings, continued inwards."""
    height, width = mosaic.patch.shape[:2]
    shrink = max(max(height, width) / INPAINTED_SIDE, 1)
    around, inner = mosaic.surroundings(math.ceil(4 * shrink))
    unknown = np.zeros(around.shape[:2], np.uint8)
    unknown[inner] = 255
    rows, columns = around.shape[:2]
    small = math.ceil(columns / shrink), math.ceil(rows / shrink)
    # The border gives a patch that fills the picture something to continue.
    known = np.pad(resize(around, *small), ((1, 1), (1, 1), (0, 0)), "edge")
    filled = cv2.inpaint(known, np.pad(resize(unknown, *small), 1), 3, cv2.INPAINT_TELEA)
    return resize(filled[1:-1, 1:-1], columns, rows)[inner]


def _enlarger(cells: int, pixels: int) -> np.ndarray:
    """The pixels×cells matrix of bilinear steps between the cells' centres."""
    return cv2.resize(np.eye(cells, dtype=np.float32), (cells, pixels))


def _standardised(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)
