"""A model's detections beside the labels, as flat columns that a COCO evaluator takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import hotcoco
import numpy as np
import supervision as sv

from uavdemo.data.dataset import Dataset
from uavdemo.metrics.ignored import in_ignored
from uavdemo.metrics.protocols import MAX_DETECTIONS, Protocol

Predictions = Mapping[Path, sv.Detections]
SizeRange = tuple[float, float]
"""From and up to a size, which is the square root of a box's area in pixels."""
ANY_SIZE: SizeRange = (0, np.inf)

# A table has a row per box: the columns of COCO's own result arrays, then the box's place among
# its picture's boxes.
PICTURE, BOX, SCORE, CLASS, PLACE = 0, slice(1, 5), 5, 6, 7
_COLUMNS = 8


@dataclass(frozen=True)
class Trial:
    """What is left to score once a protocol has dropped what it drops."""

    protocol: Protocol
    picture_count: int
    class_count: int
    objects: np.ndarray
    crowds: np.ndarray
    detections: np.ndarray

    def of_class(self, index: int) -> "Trial":
        objects, crowds, detections = (
            table[table[:, CLASS] == index]
            for table in (self.objects, self.crowds, self.detections)
        )
        return replace(self, objects=objects, crowds=crowds, detections=detections)

    def capped_by_picture(self) -> "Trial":
        return replace(self, detections=_capped(self.detections, PICTURE))

    def object_counts(self, sizes: SizeRange = ANY_SIZE) -> np.ndarray:
        """Classes × pictures."""
        rows = self.objects[_has_size(self.objects, sizes)]
        counts = np.zeros((self.class_count, self.picture_count), dtype=np.int32)
        np.add.at(counts, (rows[:, CLASS].astype(int), rows[:, PICTURE].astype(int)), 1)
        return counts

    def evaluator(self, sizes: SizeRange = ANY_SIZE) -> hotcoco.COCOeval:
        """An evaluator that has matched the detections. Its ids are our indices."""
        labels = np.vstack([self.objects, self.crowds])
        pictures = np.union1d(labels[:, PICTURE], self.detections[:, PICTURE]).astype(int)
        classes = np.union1d(labels[:, CLASS], self.detections[:, CLASS]).astype(int)
        truth = hotcoco.COCO.from_arrays(
            [{"id": index} for index in pictures.tolist()],
            [{"id": index, "name": str(index)} for index in classes.tolist()],
            labels[:, PICTURE].astype(int),
            labels[:, CLASS].astype(int),
            labels[:, BOX],
            iscrowd=np.arange(len(labels)) >= len(self.objects),
        )
        evaluator = hotcoco.COCOeval(truth, truth.load_res(self.detections[:, :PLACE]), "bbox")
        params = evaluator.params
        params.max_dets = [MAX_DETECTIONS]
        params.area_rng, params.area_rng_lbl = [list(_area_range(sizes))], ["all"]
        params.rec_thrs = self.protocol.recall_points(max(1, _has_size(self.objects, sizes).sum()))
        evaluator.evaluate()
        return evaluator


def prepare(dataset: Dataset, predictions: Predictions, protocol: Protocol) -> Trial:
    """Apply a protocol to predictions whose class ids are the dataset's."""
    objects, crowds, detections = [], [], []
    for index, (picture, labels) in enumerate(dataset.annotations.items()):
        regions = dataset.ignored.get(picture) if protocol.drops_ignored else None
        objects.append(_table(index, labels, regions))
        crowds.append(_table(index, dataset.crowds.get(picture), regions))
        found = _table(index, predictions.get(picture), regions)
        detections.append(_capped(found, PICTURE if protocol.caps_whole_picture else CLASS))
    tables = (np.vstack([np.empty((0, _COLUMNS)), *rows]) for rows in (objects, crowds, detections))
    return Trial(protocol, len(dataset.annotations), len(dataset.classes), *tables)


def _table(picture: int, boxes: sv.Detections | None, regions: np.ndarray | None) -> np.ndarray:
    if boxes is None or not len(boxes):
        return np.empty((0, _COLUMNS))
    xyxy = boxes.xyxy.astype(float)
    table = np.empty((len(boxes), _COLUMNS))
    table[:, PICTURE] = picture
    table[:, BOX] = sv.xyxy_to_xywh(xyxy)
    table[:, SCORE] = 1 if boxes.confidence is None else boxes.confidence
    table[:, CLASS] = boxes.class_id
    table[:, PLACE] = np.arange(len(boxes))
    return table if regions is None else table[~in_ignored(xyxy, regions)]


def _capped(table: np.ndarray, column: int) -> np.ndarray:
    """The best MAX_DETECTIONS rows for each value in the column."""
    if len(table) <= MAX_DETECTIONS:
        return table
    order = np.lexsort((-table[:, SCORE], table[:, column]))
    groups = table[order, column]
    ranks = np.arange(len(order)) - np.searchsorted(groups, groups)
    return table[order[ranks < MAX_DETECTIONS]]


def _area_range(sizes: SizeRange) -> tuple[float, float]:
    # COCO includes both ends, which would put an 8×8 box into two of our ranges.
    return sizes[0] ** 2, float(np.nextafter(sizes[1] ** 2, 0))


def _has_size(table: np.ndarray, sizes: SizeRange) -> np.ndarray:
    least, most = _area_range(sizes)
    areas = table[:, BOX][:, 2:].prod(axis=1)
    return (least <= areas) & (areas <= most)
