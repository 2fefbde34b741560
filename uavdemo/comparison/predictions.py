"""Boxes that are known already, to be scored or to take the place of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import supervision as sv

from uavdemo.data.archive import Unpacking
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.numbering import Numbering
from uavdemo.data.predictions import read_predictions
from uavdemo.metrics.results import Run

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector


@dataclass(eq=False)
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

    def on(self, picture: Path) -> "Detector":
        from uavdemo.comparison.replay import Replay  # scoring a file needs no detector

        found = self.detections.get(picture)
        found = make_detections([], [], [], []) if found is None else found
        return Replay(self.name, self.classes, found)


def detectors_on(models: Sequence["Detector | Predictions"], picture: Path) -> list["Detector"]:
    return [each.on(picture) if isinstance(each, Predictions) else each for each in models]


def unlabelled(pictures: Sequence[Path]) -> Dataset:
    """What a prediction file is read against without labels. It must then name its classes."""
    nothing = make_detections([], [], [])
    return Dataset("the pictures", "none", [], dict.fromkeys(pictures, nothing))
