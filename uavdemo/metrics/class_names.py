"""Matching a model's classes to a dataset's, by name."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.classes import name_key
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.errors import InputError
from uavdemo.metrics.protocols import MAX_DETECTIONS

EXAMPLE_RULE = "person = pedestrian + people"
_SAME_OBJECT_IOU = 0.6
_MERGED_MOST = 4 * MAX_DETECTIONS  # the weaker ones could not count, and comparing is quadratic


@dataclass(frozen=True)
class ClassMap:
    """The user's renamings. They apply to labels and predictions alike."""

    renamed: Mapping[str, str] = field(default_factory=dict)
    rules: tuple[str, ...] = ()
    """As the user wrote them."""

    @classmethod
    def parse(cls, rules: Iterable[str], known: Iterable[str]) -> "ClassMap":
        """Read rules such as `person = pedestrian + people`, about the `known` class names."""
        names = {name_key(name): name for name in known}
        renamed: dict[str, str] = {}
        texts = list(filter(None, map(str.strip, rules)))
        for rule in texts:
            target, _, sum_of = (side.strip() for side in rule.partition("="))
            if not target or not sum_of:
                raise InputError(f"class rule {rule!r}: write it like {EXAMPLE_RULE!r}")
            for source in map(str.strip, sum_of.split("+")):
                if name_key(source) not in names:
                    raise InputError(
                        f"class rule {rule!r}: no class is named {source!r}; "
                        f"there are {listing(list(names.values()))}"
                    )
                if renamed.setdefault(name_key(source), target) != target:
                    raise InputError(f"class rule {rule!r}: {source!r} is already in another rule")
        sources = Counter(map(name_key, renamed.values()))
        for target in renamed.values():
            # A new name for one class would change no score, so it is taken for a slip.
            if name_key(target) not in names and sources[name_key(target)] == 1:
                raise InputError(
                    f"class rule for {target!r}: no class has that name, and only a merge of "
                    f"classes may take a new one; there are {listing(list(names.values()))}"
                )
        return cls(renamed, tuple(texts))

    def rename(self, name: str) -> str:
        return self.renamed.get(name_key(name), name)

    def indices(self, names: Iterable[str], classes: Sequence[str]) -> np.ndarray:
        """Where each name stands among the classes once renamed; -1 if it has no match."""
        index_of = {name_key(name): index for index, name in enumerate(classes)}
        return np.array([index_of.get(name_key(self.rename(n)), -1) for n in names], dtype=int)

    def relabel(self, dataset: Dataset, classes: list[str] | None = None) -> Dataset:
        """The dataset with its classes renamed, and merged where they now share a name.

        `classes`, if given, holds them all, and sets their order.
        """
        classes = classes or list(
            {name_key(name): name for name in map(self.rename, dataset.classes)}.values()
        )
        if classes == dataset.classes:
            return dataset
        new_ids = self.indices(dataset.classes, classes)

        def convert(labels: dict[Path, sv.Detections]) -> dict[Path, sv.Detections]:
            return {
                picture: _relabelled(boxes, new_ids[boxes.class_id], classes)
                for picture, boxes in labels.items()
            }

        annotations, crowds = convert(dataset.annotations), convert(dataset.crowds)
        return replace(dataset, classes=classes, annotations=annotations, crowds=crowds)

    def translate(
        self, predictions: Mapping[Path, sv.Detections], classes: Sequence[str]
    ) -> dict[Path, sv.Detections]:
        """Predictions with the ids of `classes`. Those without class names already have them."""
        translated = {}
        for picture, found in predictions.items():
            ids = self.class_ids(found, classes)
            kept = ids >= 0
            translated[picture] = sv.Detections(
                found.xyxy[kept], confidence=_scores(found)[kept], class_id=ids[kept]
            )
        return translated

    def class_ids(self, found: sv.Detections, classes: Sequence[str]) -> np.ndarray:
        """Each box's place among `classes`; -1 if it has none, or a merge makes it a repeat."""
        if not len(found):
            return np.empty(0, int)
        if "class_name" not in found.data:
            return np.asarray(found.class_id)
        names, name_ids = np.unique(found.data["class_name"], return_inverse=True)
        targets = self.indices(names.tolist(), classes)
        ids = targets[name_ids]
        for merged in np.flatnonzero(np.bincount(targets[targets >= 0]) > 1):
            rows = np.flatnonzero(ids == merged)
            ids[rows] = -1
            rows = rows[np.argsort(-_scores(found)[rows], kind="stable")[:_MERGED_MOST]]
            ids[rows[~_said_twice(found.xyxy[rows], name_ids[rows])]] = merged
        return ids


def _scores(found: sv.Detections) -> np.ndarray:
    return np.ones(len(found)) if found.confidence is None else found.confidence


def _relabelled(boxes: sv.Detections, ids: np.ndarray, classes: Sequence[str]) -> sv.Detections:
    renamed = make_detections(boxes.xyxy, ids, classes)
    renamed.data = boxes.data | renamed.data
    return renamed


def _said_twice(xyxy: np.ndarray, names: np.ndarray) -> np.ndarray:
    """One person boxed as both `pedestrian` and `people` is one detection after merging.

    The boxes come best first, and the better one stays.
    """
    rivals = np.tril(names[:, None] != names)
    return (rivals & (sv.box_iou_batch(xyxy, xyxy) > _SAME_OBJECT_IOU)).any(axis=1)


def listing(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
