"""The colours of boxes: bright enough for asphalt and grass."""

from collections.abc import Sequence

from PIL import ImageColor

from uavdemo.render.style import model_colours

# In the order of VisDrone's classes.
CLASS_COLOURS = (
    *("#FF4D4D", "#FF9F1C", "#B8F34A", "#22D3EE", "#FFE14D"),
    *("#A78BFA", "#FF7AC6", "#2EE6A6", "#5B8CFF", "#F5F5F5"),
)
AGREED_COLOUR, DISPUTED_COLOUR = "#F5F5F5", "#FF3DCB"
SOME_COLOUR = "#FFB000"  # found by some of three models or more
MATCH_COLOURS = {
    "hit": "#2EE66B",
    "false alarm": "#FF4040",
    "miss": "#FFD60A",
    "ignored": "#B4B4B4",
}


def class_colour(index: int) -> str:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def box_colours(models: Sequence[str]) -> list[str]:
    """Each model's usual colour, brightened."""
    return list(map(_brighter, model_colours(models).values()))


def _brighter(colour: str) -> str:
    levels = ImageColor.getrgb(colour)
    gain = min(1.35, 255 / max(levels))
    return "#" + bytes(round(level * gain) for level in levels).hex()
