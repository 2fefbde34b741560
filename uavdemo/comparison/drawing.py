"""Thin boxes and one line of legend: a label on each box would bury objects this small."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np
import supervision as sv
from PIL import Image, ImageColor, ImageDraw, ImageFont

from uavdemo.comparison.agreement import Agreement, Finding
from uavdemo.render.style import model_colours

# Bright enough to stand out from asphalt and grass; in the order of VisDrone's classes.
CLASS_COLOURS = (
    *("#FF4D4D", "#FF9F1C", "#B8F34A", "#22D3EE", "#FFE14D"),
    *("#A78BFA", "#FF7AC6", "#2EE6A6", "#5B8CFF", "#F5F5F5"),
)
AGREED_COLOUR, DISPUTED_COLOUR = "#F5F5F5", "#FF3DCB"
_BAR_COLOUR = (24, 24, 27)

Entry = tuple[str, str | None]  # a legend's text, and the colour of its swatch


def class_colour(index: int) -> str:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def agreement_colours(names: Sequence[str]) -> dict[Agreement, str]:
    """What only one model found has that model's colour, brightened to show on asphalt."""
    colours = {name: _brighter(colour) for name, colour in model_colours(names).items()}
    return {
        Agreement.BOTH: AGREED_COLOUR,
        Agreement.LEFT: colours[names[0]],
        Agreement.RIGHT: colours[names[1]],
        Agreement.DISPUTED: DISPUTED_COLOUR,
    }


def agreement_labels(names: Sequence[str]) -> dict[Agreement, str]:
    only = {Agreement.LEFT: f"only {names[0]}", Agreement.RIGHT: f"only {names[1]}"}
    return {agreement: only.get(agreement, agreement.value) for agreement in Agreement}


def draw_classes(image: np.ndarray, found: sv.Detections, classes: Sequence[str]) -> np.ndarray:
    """Draw on `image` itself, with the count of each class in its top left corner."""
    ids = np.asarray(found.class_id).tolist() if len(found) else []
    for box, index in zip(found.xyxy, ids, strict=True):
        _draw_box(image, box, class_colour(index))
    counts = sorted(Counter(ids).items())
    _write_legend(image, [(f"{classes[i]} {count}", class_colour(i)) for i, count in counts])
    return image


def side_by_side(
    image: np.ndarray,
    found: Sequence[sv.Detections],
    findings: Sequence[Finding],
    names: Sequence[str],
    max_side: int,
) -> np.ndarray:
    """Two panels of at most `max_side`, coloured by who found what, each under its legend."""
    scale = min(1, max_side / max(image.shape[:2]))
    image = shrunk(image, max_side)
    height, width = image.shape[:2]
    bar = _legend_height(width)
    sheet = np.empty((bar + height, 2 * width, 3), np.uint8)
    sheet[:bar] = _BAR_COLOUR
    colours, labels = agreement_colours(names), agreement_labels(names)
    tally = Counter(finding.agreement for finding in findings)
    for side, own in enumerate((Agreement.LEFT, Agreement.RIGHT)):
        panel = sheet[:, side * width : (side + 1) * width]
        panel[bar:] = image
        for finding in findings:
            if (index := (finding.left, finding.right)[side]) is not None:
                box, bold = found[side].xyxy[index] * scale, finding.agreement != Agreement.BOTH
                _draw_box(panel[bar:], box, colours[finding.agreement], bold)
        kinds = (own, Agreement.BOTH, Agreement.DISPUTED)
        entries = [(f"{labels[kind]} {tally[kind]}", colours[kind]) for kind in kinds]
        _write_legend(panel, [(f"{names[side]}: {len(found[side])} objects", None), *entries])
    return sheet


def shrunk(image: np.ndarray, max_side: int) -> np.ndarray:
    """The picture with no side over `max_side`; the same array if it is small enough."""
    height, width = image.shape[:2]
    scale = max_side / max(height, width)
    if scale >= 1:
        return image
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _brighter(colour: str) -> str:
    levels = ImageColor.getrgb(colour)
    gain = min(1.35, 255 / max(levels))
    return "#" + bytes(round(level * gain) for level in levels).hex()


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
