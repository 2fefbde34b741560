"""Detecting in pictures too large for one pass of the network.

A large picture is seen at several scales: in tiles at about full resolution, for its small
objects, and in ever coarser tiles up to the whole picture, for objects that a seam would cut.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import chain, combinations, pairwise, product

import numpy as np
import supervision as sv

from uavdemo.boxes import Letterbox
from uavdemo.inference.nms import NMS_IOU, second_guess_score
from uavdemo.models.limits import SECOND_GUESS_CEILING
from uavdemo.turns import turn

DetectPass = Callable[[np.ndarray, float, int], sv.Detections]
Region = tuple[int, int, int, int]  # left, top, right, bottom

ONE_PASS_SIDE = 2048  # pictures up to this long are seen whole
OVERLAP = 1 / 8  # of a tile's side; an object smaller than this is whole in some tile
MAGNIFY = 1.35  # the least for the finest tiles; with less, mosaics lose their smallest objects
LEVEL_RATIO = 4  # between the tile sides of one scale and the next
WHOLE_RATIO = 1.4  # a picture this much longer than a tile is still seen whole
EDGE = 3  # network pixels; a box this near a seam is taken to be cut
SLACK = 8  # network pixels by which two tiles may disagree about an object's centre
SAME_OBJECT_IOU = 0.5
_LIMITS = np.array([SAME_OBJECT_IOU, NMS_IOU], np.float32)  # for boxes of one class, and of two

# Which of two scales to believe. Sides are in the network pixels of the coarser one.
LEGIBLE_SIDE, PLAIN_SIDE = 12, 40
SURE = 0.4  # only what a box scores above this is evidence for its scale
COARSE_SUFFICES = 0.8  # of the finer scale's evidence
DOUBT = 0.5  # the factor on the score of a box that the other scale is the better judge of


@dataclass(frozen=True)
class Pass:
    """One run of the network, on `region` of the picture scaled to `long_side`."""

    region: Region
    long_side: int
    core: Region  # the part that this pass answers for; the cores of one level tile the picture
    level: int  # 0 is the finest scale

    @property
    def sides(self) -> tuple[int, int]:
        """The region's width and height."""
        left, top, right, bottom = self.region
        return right - left, bottom - top

    @property
    def shrink(self) -> float:
        """Picture pixels per network pixel."""
        return max(self.sides) / self.long_side

    @property
    def letterbox(self) -> Letterbox:
        return Letterbox(*self.sides, self.long_side)

    def crop(self, image: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self.region
        return image[top:bottom, left:right]

    def keeps(self, xyxy: np.ndarray, width: int, height: int) -> np.ndarray:
        """Which boxes, in the picture's pixels, are centred in the core and not cut by a seam."""
        region = np.array(self.region, np.float32)
        seams = region != (0, 0, width, height)
        cut = (seams & (np.abs(xyxy - region) < EDGE * self.shrink)).any(axis=1)
        centres, slack = (xyxy[:, :2] + xyxy[:, 2:]) / 2, SLACK * self.shrink
        inside = (centres >= np.subtract(self.core[:2], slack)) & (
            centres <= np.add(self.core[2:], slack)
        )
        return inside.all(axis=1) & ~cut


def plan_passes(width: int, height: int, input_size: int) -> list[Pass]:
    """The passes for a picture of this size, finest first; the last sees the whole picture."""
    sides, whole = list(_tile_sides(width, height, input_size)), (0, 0, width, height)
    levels = (_tiles(width, height, side, input_size, level) for level, side in enumerate(sides))
    return [*chain(*levels), Pass(whole, input_size, whole, len(sides))]


def count_passes(width: int, height: int, input_size: int) -> int:
    """Without planning them, which for millions would take minutes."""
    sides = _tile_sides(width, height, input_size)
    return 1 + sum(math.prod(_tile_counts(width, height, side)) for side in sides)


class Scan:
    """A picture's passes, run one at a time and the coarsest first."""

    def __init__(
        self,
        detect_pass: DetectPass,
        image: np.ndarray,
        conf: float,
        passes: list[Pass],
        ceiling: float = SECOND_GUESS_CEILING,
    ) -> None:
        self._detect, self._image, self._conf, self._ceiling = detect_pass, image, conf, ceiling
        self.passes = passes
        self.seconds = 0.0  # of computing, without the waits for a turn
        self._found: dict[Pass, sv.Detections] = {}
        self._waiting = deque(sorted(passes, key=lambda each: -each.level))

    @property
    def left(self) -> int:
        return len(self._waiting)

    def step(self) -> None:
        tile, (height, width) = self._waiting.popleft(), self._image.shape[:2]
        with self._timed():
            if len(self.passes) == 1:
                self._found[tile] = self._detect(self._image, self._conf, tile.long_side)
            else:
                lowest = min(self._conf, SURE)  # so that the threshold changes no box above it
                found = self._detect(tile.crop(self._image), lowest, tile.long_side)
                self._found[tile] = _own_boxes(found, tile, width, height)

    def finish(self) -> sv.Detections:
        while self.left:
            self.step()
        with self._timed():
            return self.so_far()

    def so_far(self) -> sv.Detections:
        """What the passes have found, each object once, best first. It needs one `step`."""
        whole = self._found[self.passes[-1]]
        if len(self.passes) == 1:
            return whole
        nothing = whole.select(np.zeros(len(whole), bool))
        found = [copy(self._found.get(each, nothing)) for each in self.passes]
        _doubt_wrong_scales(found, self.passes)
        sure = [each.select(_scores(each) >= self._conf) for each in found]
        merged = _merge(sure, self.passes, self._ceiling)
        return merged.select(_scores(merged) >= self._conf)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        with turn():
            started = time.perf_counter()
            yield
            self.seconds += time.perf_counter() - started


def _tile_sides(width: int, height: int, input_size: int) -> Iterator[int]:
    side = int(input_size / MAGNIFY)
    while max(width, height) > max(ONE_PASS_SIDE, side * WHOLE_RATIO):
        yield side
        side *= LEVEL_RATIO


def _tile_counts(width: int, height: int, side: int) -> list[int]:
    lengths = width, height
    return [max(1, math.ceil((length / side - OVERLAP) / (1 - OVERLAP))) for length in lengths]


def _tiles(width: int, height: int, side: int, input_size: int, level: int) -> list[Pass]:
    """Square tiles of one size, so that they all have the same shape in the network."""
    counts = _tile_counts(width, height, side)
    side = max(
        math.ceil(length / (count - (count - 1) * OVERLAP))
        for length, count in zip((width, height), counts, strict=True)
    )
    return [
        Pass((x[0], y[0], x[1], y[1]), input_size, (x[2], y[2], x[3], y[3]), level)
        for y, x in product(_spans(height, side, counts[1]), _spans(width, side, counts[0]))
    ]


def _spans(length: int, side: int, count: int) -> list[tuple[int, int, int, int]]:
    """Start and end of each tile along one axis, and of its core."""
    side = min(side, length)
    starts = sorted(set(np.linspace(0, length - side, count).round().astype(int).tolist()))
    seams = [(before + side + after) // 2 for before, after in pairwise(starts)]
    edges = [0, *seams, length]
    return [(start, start + side, edges[i], edges[i + 1]) for i, start in enumerate(starts)]


def _own_boxes(found: sv.Detections, tile: Pass, width: int, height: int) -> sv.Detections:
    found.xyxy = found.xyxy + np.array(tile.region[:2] * 2, np.float32)
    return found.select(tile.keeps(found.xyxy, width, height))


def _doubt_wrong_scales(found: list[sv.Detections], passes: list[Pass]) -> None:
    """Lower the scores of boxes that another scale is better placed to see.

    Close up, a photo of large objects is full of windows and wheels that look like small ones.
    It shows in the coarser scale finding about as much as the finer one.
    """
    shrinks = {each.level: each.shrink for each in passes}
    evidence = dict.fromkeys(shrinks, 0.0)
    for boxes, each in zip(found, passes, strict=True):
        evidence[each.level] += (_scores(boxes) - SURE).clip(0).sum()

    def suffices(level: int) -> bool:
        return level == 0 or evidence[level] > COARSE_SUFFICES * evidence[level - 1]

    for boxes, each in zip(found, passes, strict=True):
        least = 0 if suffices(each.level) else LEGIBLE_SIDE * each.shrink
        most, coarser = math.inf, each.level + 1
        if coarser in shrinks:
            most = shrinks[coarser] * (LEGIBLE_SIDE if suffices(coarser) else PLAIN_SIDE)
        sides = (boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]).max(axis=1)
        scores = _scores(boxes)
        boxes.confidence = np.where((least <= sides) & (sides <= most), scores, DOUBT * scores)


def _scores(found: sv.Detections) -> np.ndarray:
    return np.asarray(found.confidence)


def _merge(found: list[sv.Detections], passes: list[Pass], ceiling: float) -> sv.Detections:
    """Of two passes' boxes on one object the surer stays; another class stays as a second guess."""
    if not any(len(each) for each in found):
        return found[-1]
    merged = sv.Detections.merge(found)
    scores, classes = _scores(merged), np.asarray(merged.class_id)
    rivals = _rivals(found, passes)
    kept, second = np.ones(len(merged), bool), np.zeros(len(merged), bool)
    for number in np.argsort(-scores, kind="stable"):
        if kept[number] and number in rivals:
            others = np.array(rivals[number])
            kept[others[classes[others] == classes[number]]] = False
            if not second[number]:
                second[others[scores[others] <= scores[number]]] = True
    merged.confidence = np.where(second, second_guess_score(scores, ceiling), scores)
    order = np.argsort(-merged.confidence, kind="stable")
    return merged.select(order[kept[order]])


def _rivals(found: list[sv.Detections], passes: list[Pass]) -> dict[int, list[int]]:
    """For each box, numbered through all passes, the other passes' boxes on its object."""
    xyxy = np.concatenate([each.xyxy for each in found])
    classes = np.concatenate([np.asarray(each.class_id) for each in found])
    numbers = np.split(np.arange(len(xyxy)), np.cumsum([len(each) for each in found])[:-1])
    rivals: dict[int, list[int]] = {}
    for a, b in _neighbours(passes):
        if not (len(found[a]) and len(found[b])):
            continue
        ours = numbers[a][_touching(found[a].xyxy, passes[b].region)]
        theirs = numbers[b][_touching(found[b].xyxy, passes[a].region)]
        limits = np.where(classes[ours, None] == classes[theirs], *_LIMITS)
        for i, j in np.argwhere(sv.box_iou_batch(xyxy[ours], xyxy[theirs]) > limits):
            rivals.setdefault(ours[i], []).append(theirs[j])
            rivals.setdefault(theirs[j], []).append(ours[i])
    return rivals


def _neighbours(passes: list[Pass]) -> set[tuple[int, int]]:
    """The pairs of passes that overlap. A grid finds them without trying every pair."""
    side, cells = max(passes[0].sides), defaultdict(list)
    for at, each in enumerate(passes):
        left, top, right, bottom = (edge // side for edge in each.region)
        for cell in product(range(left, right + 1), range(top, bottom + 1)):
            cells[cell].append(at)
    near = {pair for members in cells.values() for pair in combinations(members, 2)}
    return {(a, b) for a, b in near if _overlap(passes[a].region, passes[b].region)}


def _overlap(a: Region, b: Region) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _touching(boxes: np.ndarray, region: Region) -> np.ndarray:
    return np.all((boxes[:, :2] < region[2:]) & (boxes[:, 2:] > region[:2]), axis=1)
