"""The two sets of rules by which a detector is scored."""

from dataclasses import dataclass

import numpy as np

from uavdemo.errors import InputError

MAX_DETECTIONS = 500


@dataclass(frozen=True)
class Protocol:
    """Both protocols match boxes alike, at IoU 0.50 to 0.95. These are their differences."""

    name: str
    title: str
    drops_ignored: bool
    """Whether objects and detections inside ignored regions are removed first."""
    caps_whole_picture: bool
    """Whether MAX_DETECTIONS holds for a picture, rather than for each class in it."""
    recall_steps: int | None
    """Precision is sampled at the ends of this many steps of recall; None takes the whole area."""
    weights_by_pictures: bool
    """Whether a class counts in the mean once for each picture that contains it."""

    def recall_points(self, objects: int) -> np.ndarray:
        """The recalls at which the mean of the interpolated precision is this protocol's AP."""
        if self.recall_steps:
            return np.linspace(0, 1, self.recall_steps + 1)
        # Recall rises by one object at a time, so one sample per object gives the exact area.
        return (np.arange(objects) + 0.5) / objects

    def with_mean(self, per_class: np.ndarray, pictures: np.ndarray) -> np.ndarray:
        """Put the mean over classes (axis 0) first, given how many pictures hold each class."""
        weights = pictures if self.weights_by_pictures else pictures > 0
        with np.errstate(invalid="ignore"):  # no objects at all give NaN
            mean = (np.nan_to_num(per_class) * weights).sum(0) / weights.sum(0)
        return np.concatenate([mean[None], per_class])


COCO = Protocol(
    "coco",
    f"COCO protocol, {MAX_DETECTIONS} detections",
    drops_ignored=False,
    caps_whole_picture=False,
    recall_steps=100,
    weights_by_pictures=False,
)
VISDRONE = Protocol(
    "visdrone",
    f"VisDrone protocol, {MAX_DETECTIONS} detections",
    drops_ignored=True,
    caps_whole_picture=True,
    recall_steps=None,
    weights_by_pictures=True,
)
PROTOCOLS = {protocol.name: protocol for protocol in (COCO, VISDRONE)}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"unknown protocol {name!r}; choose {' or '.join(PROTOCOLS)}")
    return PROTOCOLS[name]
