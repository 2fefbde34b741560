"""One picture's labels, and each detection's fate under the very matching that scoring uses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.metrics.class_names import ClassMap, name_key
from uavdemo.metrics.matching import NO_LABEL, partners
from uavdemo.metrics.protocols import COCO, Protocol
from uavdemo.metrics.tables import PLACE, prepare

FALSE_ALARM = NO_LABEL
IGNORED = -2
"""On a crowd, of an unlabelled class, a repeat after a merge, or dropped by the protocol."""


@dataclass(frozen=True)
class GroundTruth:
    classes: list[str]
    """After the class rules, like the classes of `objects` and `crowds`."""
    objects: sv.Detections
    """Those that count under the protocol."""
    ignored: np.ndarray
    """The regions in which the protocol drops boxes, N×4."""
    crowds: sv.Detections
    class_map: ClassMap
    protocol: Protocol

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        picture: Path,
        class_map: ClassMap | None = None,
        protocol: Protocol = COCO,
    ) -> "GroundTruth":
        """`dataset` is as it was read; the class rules are applied here."""
        class_map = class_map or ClassMap()
        dataset = class_map.relabel(dataset.subset([picture]))
        counted = prepare(dataset, {}, protocol).objects[:, PLACE].astype(int)
        regions = dataset.ignored if protocol.drops_ignored else {}
        return cls(
            dataset.classes,
            dataset.annotations[picture].select(counted),
            regions.get(picture, np.empty((0, 4))),
            dataset.crowds.get(picture, make_detections([], [], [])),
            class_map,
            protocol,
        )

    def key_of(self, model_class: str) -> str:
        """The `name_key` of the labelled class that a model's class stands for."""
        return name_key(self.class_map.rename(model_class))

    def match(self, found: sv.Detections) -> np.ndarray:
        """For each box the index of the object that it hits at IoU 0.5, FALSE_ALARM or IGNORED.

        Surer boxes choose first, so the answer holds at any confidence threshold.
        """
        key = Path()
        dataset = Dataset(
            "", "", self.classes, {key: self.objects}, {key: self.ignored}, {key: self.crowds}
        )
        places = np.flatnonzero(self.class_map.class_ids(found, self.classes) >= 0)
        tables = prepare(
            dataset, self.class_map.translate({key: found}, self.classes), self.protocol
        )
        fates = np.full(len(found), IGNORED)
        (labels,), rows = partners(tables, thresholds=1), tables.detections[:, PLACE].astype(int)
        fates[places[rows]] = np.where(labels < len(tables.objects), labels, IGNORED)
        return fates
