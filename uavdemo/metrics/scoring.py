"""Average precision, per class and overall."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uavdemo.data.dataset import Dataset
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.protocols import protocol_named
from uavdemo.metrics.results import METRICS
from uavdemo.metrics.trial import ANY_SIZE, Predictions, SizeRange, Trial, prepare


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
            for name, (ap50, ap50_95) in zip(classes, rows[1:], strict=True)
        }
        return cls(protocol, rows[0][0], rows[0][1], per_class)


def score(dataset: Dataset, predictions: Predictions, protocol: str = "coco") -> Scores:
    """Score {picture: detections}. On a picture without an entry, nothing was found.

    Classes are matched by `data["class_name"]`, or by id where the detections carry no names.
    """
    dataset = ClassMap().relabel(dataset)
    translated = ClassMap().translate(predictions, dataset.classes)
    table = ap_table(prepare(dataset, translated, protocol_named(protocol)))
    return Scores.from_table(protocol, dataset.classes, table)


def ap_table(trial: Trial, sizes: SizeRange = ANY_SIZE) -> np.ndarray:
    """(1 + classes) × METRICS: the mean, then each class. NaN where there are no objects."""
    pictures = (trial.object_counts(sizes) > 0).sum(axis=1)
    per_class = np.full((trial.class_count, len(METRICS)), np.nan)
    for index in np.flatnonzero(pictures).tolist():
        evaluator = trial.of_class(index).evaluator(sizes)
        evaluator.accumulate()
        assert evaluator.eval is not None
        per_iou = evaluator.eval["precision"][:, :, 0, 0, 0].mean(axis=1)
        per_class[index] = per_iou[0], per_iou.mean()
    # COCO adds an epsilon to precision's divisor, which would leave a perfect score just under 1.
    return trial.protocol.with_mean(per_class, pictures[:, None]).round(12)
