"""Stored boxes in the place of a detector."""

from collections.abc import Sequence

import numpy as np
import supervision as sv

from uavdemo.inference.base import Detector


class Replay(Detector):
    """Gives one picture's stored boxes. Nobody knows at which size they were found."""

    runtime_name = "prediction file"

    def __init__(self, name: str, classes: Sequence[str], found: sv.Detections) -> None:
        super().__init__(name, classes, input_size=None)
        self._found = found

    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._found.select(np.asarray(self._found.confidence) >= conf)
