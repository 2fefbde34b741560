"""Judging each box in one picture against its labels: hit, false alarm, or neither."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.comparison.agreement import class_keys
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.metrics.class_names import ClassMap, name_key
from uavdemo.metrics.ignored import in_ignored
from uavdemo.metrics.overlap import overlapping

HIT_IOU = 0.5
FALSE_ALARM, NOT_JUDGED = -1, -2


@dataclass(frozen=True)
class Truth:
    """What is known about one picture."""

    classes: list[str]
    objects: sv.Detections  # those that count, so none inside an ignored region
    ignored: np.ndarray
    crowds: sv.Detections
    class_map: ClassMap  # renames a model's classes to those of the labels

    @classmethod
    def of(cls, dataset: Dataset, picture: Path, class_map: ClassMap | None = None) -> "Truth":
        objects = dataset.annotations[picture]
        ignored = dataset.ignored.get(picture, np.empty((0, 4)))
        crowds = dataset.crowds.get(picture, make_detections([], [], []))
        counted = objects.select(~in_ignored(objects.xyxy, ignored))
        return cls(dataset.classes, counted, ignored, crowds, class_map or ClassMap())

    def key_of(self, model_class: str) -> str:
        return name_key(self.class_map.rename(model_class))

    def judge(self, found: sv.Detections) -> np.ndarray:
        """For each box the index of the object that it hits, or FALSE_ALARM, or NOT_JUDGED.

        Surer boxes choose first, so the verdicts hold at any confidence threshold.
        """
        keys = np.array([self.key_of(name) for name in found.data.get("class_name", [])], str)
        judged = np.isin(keys, [name_key(name) for name in self.classes])
        judged &= ~in_ignored(found.xyxy, self.ignored)
        verdicts = np.where(judged, FALSE_ALARM, NOT_JUDGED)
        pairs, ious = overlapping(found.xyxy, self.objects.xyxy, HIT_IOU)
        same = keys[pairs[:, 0]] == class_keys(self.objects)[pairs[:, 1]]
        order = np.lexsort((-ious, pairs[:, 0], -np.asarray(found.confidence)[pairs[:, 0]]))
        taken = set()
        for box, target in pairs[order[same[order]]].tolist():
            if verdicts[box] == FALSE_ALARM and target not in taken:
                verdicts[box] = target
                taken.add(target)
        verdicts[(verdicts == FALSE_ALARM) & self._in_crowd(found, keys)] = NOT_JUDGED
        return verdicts

    def _in_crowd(self, found: sv.Detections, keys: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(found), bool)
        crowd_keys = class_keys(self.crowds)
        for key in set(crowd_keys):
            inside |= (keys == key) & in_ignored(found.xyxy, self.crowds.xyxy[crowd_keys == key])
        return inside
