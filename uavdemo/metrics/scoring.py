"""Average precision, per class and overall."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv

from uavdemo.data.dataset import Dataset
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.matching import IOU_THRESHOLDS, Matches, match
from uavdemo.metrics.protocols import Protocol, protocol_named
from uavdemo.metrics.results import METRICS
from uavdemo.metrics.tables import prepare

_IOU_75 = 5  # the place of 0.75 among the thresholds


@dataclass(frozen=True)
class Scores:
    """Fractions. None stands for a class, or a whole dataset, without objects."""

    protocol: str
    map50: float | None
    map50_95: float | None
    per_class: dict[str, dict[str, float | None]]
    """{class: {"ap50": …, "ap50_95": …}}"""

    @classmethod
    def from_table(cls, protocol: str, classes: Sequence[str], table: np.ndarray) -> "Scores":
        rows: list[Any] = np.where(np.isnan(table), np.array(None), table).tolist()
        per_class = {
            name: {"ap50": ap50, "ap50_95": ap50_95}
            for name, (ap50, ap50_95, _) in zip(classes, rows[1:], strict=True)
        }
        return cls(protocol, rows[0][0], rows[0][1], per_class)


def score(
    dataset: Dataset, predictions: Mapping[Path, sv.Detections], protocol: str = "coco"
) -> Scores:
    """Score {picture: detections}. On a picture without an entry, nothing was found.

    Classes are matched by `data["class_name"]`, or by id where the detections carry no names.
    """
    dataset = ClassMap().relabel(dataset)
    translated = ClassMap().translate(predictions, dataset.classes)
    tables = prepare(dataset, translated, protocol_named(protocol))
    table = ap_table(match(tables), tables.count(tables.objects), tables.protocol)
    return Scores.from_table(protocol, dataset.classes, table)


def ap_table(matches: Sequence[Matches], objects: np.ndarray, protocol: Protocol) -> np.ndarray:
    """(1 + classes) × METRICS: the mean, then each class. `objects` is classes × pictures."""
    per_class = np.full((len(matches), len(METRICS)), np.nan)
    for index in np.flatnonzero(objects.any(axis=1)).tolist():
        count = objects[index].sum()
        recalls = protocol.recall_points(count)
        aps = [
            matches[index].precision(count, recalls, iou).mean() for iou in range(IOU_THRESHOLDS)
        ]
        per_class[index] = aps[0], np.mean(aps), aps[_IOU_75]
    return protocol.with_mean(per_class, (objects > 0).sum(axis=1, keepdims=True))
