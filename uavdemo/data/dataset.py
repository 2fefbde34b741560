"""A labelled set of pictures, whatever format it was read from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import supervision as sv
from numpy.typing import ArrayLike

from uavdemo.classes import check_class_names


@dataclass(frozen=True)
class Dataset:
    """Boxes are xyxy, in the pixels of the upright picture."""

    name: str
    format: str
    classes: list[str]
    annotations: dict[Path, sv.Detections]
    """Every picture, with the objects that count."""
    ignored: dict[Path, np.ndarray] = field(default_factory=dict)
    """Regions that nobody labelled, N×4. A picture without any has no entry."""
    crowds: dict[Path, sv.Detections] = field(default_factory=dict)
    """Groups of one class under a single box: finding them is neither right nor wrong."""
    notes: tuple[str, ...] = ()
    """What the reader had to assume or leave out, as sentences for the user."""
    class_numbers: dict[str, str] | None = None
    """The files' own numbers, also of what is no class. None if they count `classes` from 0."""
    picture_ids: dict[str, Path] = field(default_factory=dict)
    """COCO's image ids."""

    def numbered_classes(self) -> dict[str, str]:
        """Empty if the label files give names alone."""
        if self.class_numbers is None:
            return {str(number): name for number, name in enumerate(self.classes)}
        return self.class_numbers

    def unlabelled_regions(self, picture: Path) -> np.ndarray:
        """Where objects have no box of their own, and yet are not background: N×4."""
        crowds = self.crowds.get(picture, sv.Detections.empty()).xyxy
        return np.vstack([self.ignored.get(picture, np.empty((0, 4))), crowds])

    def subset(self, pictures: Iterable[Path]) -> "Dataset":
        return replace(self, annotations={path: self.annotations[path] for path in pictures})


def make_detections(
    xyxy: ArrayLike, class_ids: ArrayLike, classes: Sequence[str], scores: ArrayLike | None = None
) -> sv.Detections:
    """Labels or predictions, with each box's class name beside its index."""
    ids = np.asarray(class_ids, dtype=int)
    names = check_class_names([classes[index] for index in ids.tolist()], "Labels or predictions")
    return sv.Detections(
        xyxy=np.asarray(xyxy, dtype=float).reshape(-1, 4),
        class_id=ids,
        confidence=None if scores is None else np.asarray(scores, dtype=float),
        data={"class_name": np.array(names, dtype=str)},
    )


def spread(pictures: Iterable[Path], count: int) -> list[Path]:
    """Evenly through the sorted pictures, because neighbours are frames of one flight."""
    ordered = sorted(pictures)
    count = min(count, len(ordered))
    return [ordered[(2 * at + 1) * len(ordered) // (2 * count)] for at in range(count)]
