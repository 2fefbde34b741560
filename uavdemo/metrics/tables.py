"""A model's detections beside the labels, as flat columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import hotcoco
import numpy as np
import supervision as sv
from hotcoco.primitives import bbox_iou

from uavdemo.data.dataset import Dataset
from uavdemo.metrics.ignored import in_ignored
from uavdemo.metrics.protocols import MAX_DETECTIONS, Protocol

# A table has a row per box: the columns of COCO's own result arrays, then the box's place among
# its picture's boxes, and a label's level of occlusion.
PICTURE, BOX, SCORE, CLASS, PLACE, OCCLUSION = 0, slice(1, 5), 5, 6, 7, 8
_COLUMNS = 9
LOOSEST_IOU = 0.5
_ANY_AREA = 1e15


@dataclass(frozen=True)
class BoxTables:
    """What is left to score once a protocol has dropped what it drops."""

    protocol: Protocol
    picture_count: int
    class_count: int
    objects: np.ndarray
    crowds: np.ndarray
    detections: np.ndarray
    """Class by class, best first."""

    def capped_by_picture(self) -> "BoxTables":
        return replace(self, detections=_capped(self.detections, PICTURE))

    def count(self, rows: np.ndarray) -> np.ndarray:
        """Classes × pictures: how many of these rows of a table each has."""
        shape = self.class_count, self.picture_count
        return np.bincount(self._cells(rows), minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The detection, the label and the IoU of all that could match. Crowds follow objects."""
        labels = np.vstack([self.objects, self.crowds])
        pairs = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        found = dict(self._by_cell(self.detections))
        for cell, theirs in self._by_cell(labels):
            if (ours := found.get(cell)) is not None:
                crowd = theirs >= len(self.objects)
                ious = bbox_iou(self.detections[ours, BOX], labels[theirs, BOX], crowd)
                rows, columns = near = np.nonzero(ious >= LOOSEST_IOU)
                pairs.append((ours[rows], theirs[columns], ious[near]))
        detections, matches, overlaps = map(np.concatenate, zip(*pairs, strict=True))
        return detections, matches, overlaps

    def evaluator(self) -> hotcoco.COCOeval:
        """The library's, for the analyses that only it has."""
        labels, detections = np.vstack([self.objects, self.crowds]), self.detections[:, :PLACE]
        pictures = np.union1d(labels[:, PICTURE], detections[:, PICTURE]).astype(int)
        classes = np.union1d(labels[:, CLASS], detections[:, CLASS]).astype(int)
        truth = hotcoco.COCO.from_arrays(
            [{"id": index} for index in pictures.tolist()],
            [{"id": index, "name": str(index)} for index in classes.tolist()],
            labels[:, PICTURE].astype(int),
            labels[:, CLASS].astype(int),
            labels[:, BOX],
            area=labels[:, BOX][:, 2:].prod(axis=1),
            iscrowd=np.arange(len(labels)) >= len(self.objects),
        )
        evaluator = hotcoco.COCOeval(truth, truth.load_res(detections), "bbox")
        params = evaluator.params
        params.max_dets = [MAX_DETECTIONS]
        params.area_rng, params.area_rng_lbl = [[0, _ANY_AREA]], ["all"]
        evaluator.evaluate()
        return evaluator

    def _cells(self, rows: np.ndarray) -> np.ndarray:
        return (rows[:, CLASS] * self.picture_count + rows[:, PICTURE]).astype(int)

    def _by_cell(self, table: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        cells = self._cells(table)
        order = np.argsort(cells, kind="stable")
        keys, starts = np.unique(cells[order], return_index=True)
        return zip(keys.tolist(), np.split(order, starts)[1:], strict=True)


def prepare(
    dataset: Dataset, predictions: Mapping[Path, sv.Detections], protocol: Protocol
) -> BoxTables:
    """Apply a protocol to predictions whose class ids are the dataset's."""
    objects, crowds, detections = ([np.empty((0, _COLUMNS))] for _ in range(3))
    for index, (picture, labels) in enumerate(dataset.annotations.items()):
        regions = dataset.ignored.get(picture) if protocol.drops_ignored else None
        objects.append(_table(index, labels, regions))
        crowds.append(_table(index, dataset.crowds.get(picture), regions))
        found = _table(index, predictions.get(picture), regions)
        detections.append(_capped(found, PICTURE if protocol.caps_whole_picture else CLASS))
    found = np.vstack(detections)
    found = found[np.lexsort((-found[:, SCORE], found[:, CLASS]))]
    counts = len(dataset.annotations), len(dataset.classes)
    return BoxTables(protocol, *counts, np.vstack(objects), np.vstack(crowds), found)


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
    table[:, OCCLUSION] = boxes.data.get("occlusion", np.nan)
    return table if regions is None else table[~in_ignored(xyxy, regions)]


def _capped(table: np.ndarray, column: int) -> np.ndarray:
    """The best MAX_DETECTIONS rows for each value in the column."""
    if len(table) <= MAX_DETECTIONS:
        return table
    order = np.lexsort((-table[:, SCORE], table[:, column]))
    groups = table[order, column]
    ranks = np.arange(len(order)) - np.searchsorted(groups, groups)
    return table[np.sort(order[ranks < MAX_DETECTIONS])]
