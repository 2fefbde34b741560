"""Turned boxes and outlines as the upright boxes around them."""

import math
from collections.abc import Sequence


def bounds(points: Sequence[float]) -> list[float]:
    """Of x1, y1, x2, y2 and so on."""
    xs, ys = points[0::2], points[1::2]
    return [min(xs), min(ys), max(xs), max(ys)]


def centred(x: float, y: float, width: float, height: float, radians: float = 0) -> list[float]:
    """The bounds of a box that is turned about its centre."""
    if radians:
        cos, sin = abs(math.cos(radians)), abs(math.sin(radians))
        width, height = width * cos + height * sin, width * sin + height * cos
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]


def turned(xyxy: Sequence[float], degrees: float) -> list[float]:
    x1, y1, x2, y2 = xyxy
    if not degrees:
        return [x1, y1, x2, y2]
    return centred((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, math.radians(degrees))
