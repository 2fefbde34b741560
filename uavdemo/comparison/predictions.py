"""Boxes that are known already, to be scored or to take the place of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.data.archive import Unpacking
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.numbering import Numbering
from uavdemo.data.predictions import read_predictions
from uavdemo.inference.base import Detector
from uavdemo.metrics.results import Run


@dataclass(frozen=True, eq=False)
class Predictions:
    """Those in another tool's files, or those of a model that we ran."""

    name: str
    classes: Sequence[str]
    detections: Mapping[Path, sv.Detections]
    notes: tuple[str, ...] = ()
    run: Run | None = None  # None for a file
    training = None

    @classmethod
    def read(
        cls,
        path: Path,
        dataset: Dataset,
        unpacking: Unpacking | None = None,
        numbering: Numbering | None = None,
        name: str | None = None,
    ) -> "Predictions":
        files = read_predictions(path, dataset, unpacking, numbering)
        return cls(name or path.stem, files.classes, files.detections, files.notes)

    def on(self, picture: Path) -> Detector:
        found = self.detections.get(picture)
        found = make_detections([], [], [], []) if found is None else found
        return Replay(self.name, self.classes, found)


class Replay(Detector):
    """Gives one picture's stored boxes. Nobody knows at which size they were found."""

    runtime_name = "prediction file"

    def __init__(self, name: str, classes: Sequence[str], found: sv.Detections) -> None:
        super().__init__(name, classes, input_size=None)
        self._found = found

    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._found.select(np.asarray(self._found.confidence) >= conf)


def detectors_on(models: Sequence[Detector | Predictions], picture: Path) -> list[Detector]:
    return [each.on(picture) if isinstance(each, Predictions) else each for each in models]


def unlabelled(pictures: Sequence[Path]) -> Dataset:
    """What a prediction file is read against without labels. It must then name its classes."""
    nothing = make_detections([], [], [])
    return Dataset("the pictures", "none", [], dict.fromkeys(pictures, nothing))
