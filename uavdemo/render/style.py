"""The one colour that each model has, everywhere in the app and its reports."""

from collections.abc import Iterable
from itertools import chain, cycle

# Chosen so that every two of the eight differ clearly, also to red- and green-blind readers.
MODEL_COLOURS = {
    "yolov8n": "#0072B2",
    "spdc-yolo-n": "#E69F00",
    "yolov8s": "#00CCCC",
    "spdc-yolo-s": "#AA0000",
    "pmse-yolo-s": "#8866EE",
    "distilled-yolo-n": "#22DD77",
    "yolov8n-thermal": "#557744",
    "spdc-yolo-n-thermal": "#DD7788",
}
_PALETTE = tuple(reversed(MODEL_COLOURS.values()))
_BEYOND = ("#222222", "#999999", "#774433", "#EEAAEE")  # for a ninth model and more


def model_colours(names: Iterable[str]) -> dict[str, str]:
    """For models shown together. A shipped one always has its own; the others take the rest."""
    names = list(dict.fromkeys(names))
    taken = set(map(MODEL_COLOURS.get, names))
    free = chain((colour for colour in _PALETTE if colour not in taken), cycle(_BEYOND))
    return {name: MODEL_COLOURS.get(name) or next(free) for name in names}
