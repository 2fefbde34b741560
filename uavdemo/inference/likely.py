"""What a runtime answers: the few anchors at which something may be."""

from typing import NamedTuple

import numpy as np


class Likely(NamedTuple):
    """The anchors at which some class passes a threshold, with their rows of both outputs."""

    anchors: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray


def likely_anchors(classes: np.ndarray, least: float) -> np.ndarray:
    """In order. Several times as fast as the maximum of each short row."""
    anchors = np.flatnonzero(classes >= least) // classes.shape[1]
    return anchors[np.diff(anchors, prepend=-1) > 0]
