"""The colours of boxes: bright enough for asphalt and grass, and never two alike."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import ImageColor

from uavdemo.render.style import model_colour

# In the order of VisDrone's classes.
CLASS_COLOURS = (
    *("#FF4D4D", "#FF9F1C", "#B8F34A", "#22D3EE", "#FFE14D"),
    *("#A78BFA", "#FF7AC6", "#2EE6A6", "#5B8CFF", "#F5F5F5"),
)
AGREED_COLOUR, DISPUTED_COLOUR = "#F5F5F5", "#FF3DCB"
MATCH_COLOURS = {
    "hit": "#2EE66B",
    "false alarm": "#FF4040",
    "miss": "#FFD60A",
    "ignored": "#B4B4B4",
}
APART = 55  # in CIELAB; thin lines on a photo need far more than patches do
_SPARE_COLOURS = ("#FFB000", "#0099F0", "#00D59B", "#FFF200", "#FF4D2E", "#7C5CFF", "#7CFC00")


def class_colour(index: int) -> str:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def box_colours(models: Sequence[str]) -> list[str]:
    """Each model's usual colour, unless that is too like one that is taken."""
    taken = [AGREED_COLOUR, DISPUTED_COLOUR]

    def room(colour: str) -> float:
        return min(APART, *(distance(colour, other) for other in taken))

    for model in models:
        taken.append(max([_brighter(model_colour(model)), *_SPARE_COLOURS], key=room))
    return taken[2:]


def distance(a: str, b: str) -> float:
    rgb = np.array([[ImageColor.getrgb(a), ImageColor.getrgb(b)]], np.float32) / 255
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)[0]
    return float(np.linalg.norm(lab[0] - lab[1]))


def _brighter(colour: str) -> str:
    levels = ImageColor.getrgb(colour)
    gain = min(max(1.35, 200 / max(levels)), 255 / max(levels))
    return "#" + bytes(round(level * gain) for level in levels).hex()
