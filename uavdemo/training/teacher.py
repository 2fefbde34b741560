"""Distillation: the labels, softened by what trained models make of the same pictures.

The teachers see each whole picture once. Their scores are cut and turned with the labels, so a
step costs no more than without them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import supervision as sv
import torch
from torchvision.ops import nms

from uavdemo.data.dataset import Dataset
from uavdemo.errors import InputError
from uavdemo.evaluation.predictions import run_models
from uavdemo.evaluation.steps import with_bar
from uavdemo.inference.detector import load
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.ignored import in_ignored
from uavdemo.metrics.overlap import overlapping

LEAST_SCORE = 0.02  # of one teacher's box
LEAST_UNLABELLED = 0.1  # the mean score from which an object without a label is taught
SAME_OBJECT_IOU = 0.5


class Targets(NamedTuple):
    """The objects of one picture, the labelled ones first and in their order."""

    boxes: np.ndarray  # xyxy
    classes: np.ndarray  # by which anchors are assigned
    scores: np.ndarray  # objects × classes, to be learned; no columns where the class is certain


@dataclass(frozen=True)
class Teacher:
    detections: Sequence[Mapping[Path, sv.Detections]]  # of each model, by picture
    known: np.ndarray  # models × the dataset's classes: whether the model has that class
    share: float  # of each target; the labels have the rest

    def targets(self, dataset: Dataset, picture: Path) -> Targets:
        labels = hard_targets(dataset, picture)
        guesses = [_guesses(each[picture], dataset.classes) for each in self.detections]
        others = _unlabelled(np.concatenate(guesses), labels.boxes)
        others = others[~in_ignored(others, dataset.unlabelled_regions(picture))]
        boxes = np.concatenate([labels.boxes, others])
        votes = np.stack([_votes(each, boxes, len(dataset.classes)) for each in guesses])
        scores = votes.sum(0) / self.known.sum(0).clip(min=1)
        count = len(labels.boxes)
        kept = (np.arange(len(boxes)) < count) | (scores.max(1) >= LEAST_UNLABELLED)
        classes = np.concatenate([labels.classes, scores[count:].argmax(1)])
        scores *= self.share
        # A class that no teacher has is learned from the labels alone.
        rest = np.where(self.known.any(0), 1 - self.share, 1)
        scores[np.arange(count), labels.classes] += rest[labels.classes]
        return Targets(boxes[kept], classes[kept], scores[kept].astype(np.float32))


def ask_teachers(
    models: Sequence[str], dataset: Dataset, share: float, trust: bool = False
) -> Teacher | None:
    """Their detections are cached, so a resumed run does not wait for them again."""
    if not models:
        return None
    detectors = [load(model, trust=trust) for model in models]
    known = np.array([ClassMap().indices(dataset.classes, each.classes) >= 0 for each in detectors])
    for detector, classes in zip(detectors, known, strict=True):
        if not classes.any():
            raise InputError(
                f"--teacher {detector.name}: has none of the dataset's classes. "
                "Fine-tune it on this data first"
            )
    if not share:
        return None
    runs = with_bar(run_models(detectors, list(dataset.annotations), timed_pictures=0))
    return Teacher([run.detections for [run] in runs], known, share)


def hard_targets(dataset: Dataset, picture: Path) -> Targets:
    labels = dataset.annotations[picture]
    return Targets(labels.xyxy, np.asarray(labels.class_id), np.empty((len(labels), 0)))


def _guesses(found: sv.Detections, classes: list[str]) -> np.ndarray:
    """A row for each box of one of these classes: xyxy, score, class."""
    found = found.select(np.asarray(found.confidence) >= LEAST_SCORE)
    ids = ClassMap().indices(found.data.get("class_name", []), classes)
    return np.column_stack([found.xyxy, np.asarray(found.confidence), ids])[ids >= 0]


def _unlabelled(guesses: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """One box for each object that a teacher sees where there is no label."""
    pairs, _ = overlapping(guesses[:, :4], labelled, SAME_OBJECT_IOU)
    rest = torch.from_numpy(np.delete(guesses, pairs[:, 0], 0))
    return rest[nms(rest[:, :4], rest[:, 4], SAME_OBJECT_IOU), :4].numpy()


def _votes(guesses: np.ndarray, boxes: np.ndarray, classes: int) -> np.ndarray:
    """One model's best score for each object and class. A guess counts where it fits best."""
    pairs, ious = overlapping(guesses[:, :4], boxes, SAME_OBJECT_IOU)
    pairs = pairs[np.argsort(-ious, kind="stable")]
    voters, first = np.unique(pairs[:, 0], return_index=True)
    scores = np.zeros((len(boxes), classes))
    np.maximum.at(scores, (pairs[first, 1], guesses[voters, 5].astype(int)), guesses[voters, 4])
    return scores
