"""Thin boxes and one line of legend: a label on each box would bury objects this small."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from uavdemo.comparison.colours import class_colour
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.outlines import Entry, Panel

_BAR_COLOUR = (24, 24, 27)


def draw_classes(
    image: np.ndarray, comparison: Comparison, model: str, classes: Sequence[str]
) -> np.ndarray:
    """Draw on `image` itself, with the count of each class in its top left corner."""
    found = comparison.found(model)
    ids = np.asarray(found.class_id).tolist() if len(found) else []
    for box, index in zip(found.xyxy, ids, strict=True):
        _draw_box(image, box, class_colour(index))
    counts = [(f"{classes[i]} {n}", class_colour(i)) for i, n in sorted(Counter(ids).items())]
    _write_legend(image, [(_title(comparison, model), None), *counts])
    return image


def side_by_side(
    image: np.ndarray,
    comparison: Comparison,
    view: Callable[[Comparison, str], Panel],
    max_side: int,
) -> np.ndarray:
    """A panel of at most `max_side` for each model, under its legend."""
    scale = min(1, max_side / max(image.shape[:2]))
    image = shrunk(image, max_side)
    height, width = image.shape[:2]
    bar = _legend_height(width)
    sheet = np.empty((bar + height, len(comparison.models) * width, 3), np.uint8)
    sheet[:bar] = _BAR_COLOUR
    for side, model in enumerate(comparison.models):
        canvas, panel = sheet[:, side * width : (side + 1) * width], view(comparison, model)
        canvas[bar:] = image
        for each in panel.outlines:
            _draw_box(canvas[bar:], np.multiply(each.box, scale), each.colour, each.bold)
        _write_legend(canvas, [(_title(comparison, model), None), *panel.legend])
    return sheet


def shrunk(image: np.ndarray, max_side: int) -> np.ndarray:
    """The picture with no side over `max_side`; the same array if it is small enough."""
    height, width = image.shape[:2]
    scale = max_side / max(height, width)
    if scale >= 1:
        return image
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _title(comparison: Comparison, model: str) -> str:
    return f"{model}, {comparison.size_of(model)}, confidence {comparison.thresholds[model]:g}"


def _draw_box(image: np.ndarray, box: np.ndarray, colour: str, bold: bool = False) -> None:
    """The line runs outside the box, so that it hides none of the object."""
    width = 1 + bold + (max(image.shape[:2]) > 3000)
    x1, y1, x2, y2 = (round(edge) for edge in box.tolist())
    for gap in range(width):
        corners = (x1 - 1 - gap, y1 - 1 - gap), (x2 + gap, y2 + gap)
        cv2.rectangle(image, *corners, ImageColor.getrgb(colour))


def _legend_height(width: int) -> int:
    return 2 * min(max(8, width // 100), 48)


def _write_legend(image: np.ndarray, entries: Iterable[Entry]) -> None:
    left, height = 0, _legend_height(image.shape[1])
    for text, colour in entries:
        tag = _tag(text[:80], colour, height)[: image.shape[0], : image.shape[1] - left]
        image[: tag.shape[0], left : left + tag.shape[1]] = tag
        left += tag.shape[1]


@lru_cache(maxsize=256)
def _tag(text: str, colour: str | None, height: int) -> np.ndarray:
    font, half = _font(round(height * 0.6)), height // 2
    indent = half + (half + half // 2 if colour else 0)
    text = " ".join(text.split())
    tag = Image.new("RGB", (indent + round(font.getlength(text)) + half, height), _BAR_COLOUR)
    draw = ImageDraw.Draw(tag)
    if colour:
        draw.rectangle((half, half // 2, height, height - half // 2), colour)
    draw.text((indent, half), text, "white", font, anchor="lm")
    return np.asarray(tag)


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
