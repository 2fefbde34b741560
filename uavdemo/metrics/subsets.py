"""The parts of a dataset that are scored on their own, to see where a model wins."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import numpy as np

from uavdemo.metrics.tables import BOX, OCCLUSION, PICTURE, BoxTables

ALL = "all objects"
SIZES = {
    "under 8 px": (0, 8),
    "8–16 px": (8, 16),
    "16–32 px": (16, 32),
    "32–96 px": (32, 96),
    "over 96 px": (96, inf),
}
"""From and up to. A box's size is the square root of its area, in the picture's pixels."""
COCO_SIZES = {"under 32 px": (0, 32), "32–96 px": (32, 96), "over 96 px": (96, inf)}
OCCLUSIONS = ("not occluded", "partly occluded", "heavily occluded")  # VisDrone's 0, 1 and 2
DARK, CROWDED = "dark pictures", "crowded pictures"
DARK_BELOW = 85  # the mean grey level, of 255
CROWDED_FROM = 100  # labelled objects


class Subset(NamedTuple):
    objects: np.ndarray
    """Which count. A detection on any other is neither a hit nor false."""
    detections: np.ndarray
    """Which are false alarms if they match nothing."""


def by_size(tables: BoxTables, sizes: Mapping[str, tuple[float, float]]) -> dict[str, Subset]:
    areas = [table[:, BOX][:, 2:].prod(axis=1) for table in (tables.objects, tables.detections)]
    return {
        name: Subset(*((least**2 <= area) & (area < most**2) for area in areas))
        for name, (least, most) in sizes.items()
    }


def by_occlusion(tables: BoxTables) -> dict[str, Subset]:
    """None unless the labels tell levels apart: converters often write 0 for all."""
    levels, every = tables.objects[:, OCCLUSION], np.ones(len(tables.detections), bool)
    if not (levels > 0).any():
        return {}
    return {name: Subset(levels == level, every) for level, name in enumerate(OCCLUSIONS)}


def by_picture(tables: BoxTables, kinds: Mapping[str, np.ndarray]) -> dict[str, Subset]:
    """`kinds` says which pictures are of each kind."""
    pictures = [table[:, PICTURE].astype(int) for table in (tables.objects, tables.detections)]
    return {name: Subset(*(chosen[each] for each in pictures)) for name, chosen in kinds.items()}
