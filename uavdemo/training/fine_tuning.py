"""The settings that a fine-tune on a CPU takes from its data.

It sees few pixels, so they go where they teach most: to rare classes, and to many crops that are
no larger, and no more detailed, than the objects need.
"""

from pathlib import Path
from typing import Any

import numpy as np

from uavdemo.boxes import padded
from uavdemo.data.dataset import Dataset, spread
from uavdemo.data.pictures import picture_size
from uavdemo.inference.tiling import ONE_PASS_SIDE
from uavdemo.models.card import read_card
from uavdemo.training.plan import usual_long_side

RARE_CLASS_BOOST = 0.8
ENOUGH_PIXELS = 20  # across a small object
SMALLEST_SIZE = 512
SMALLEST_CROP, LARGEST_CROP, ROOM = 192, 384, 1.5  # a crop's side, and that over a large object's
BATCH_PIXELS = 16 * SMALLEST_CROP**2
_MEASURED_PICTURES = 500
_FITTED = ("rare_class_boost", "size", "crop", "batch")


def fitted_settings(dataset: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    """They fit around those that the user has `given`."""
    labelled = (path for path, labels in dataset.annotations.items() if len(labels))
    if not (paths := spread(labelled, _MEASURED_PICTURES)):
        return {}
    sides = {path: max(picture_size(path)) for path in paths}
    small, large = _object_sizes(dataset, sides)
    size = given.get("size") or usual_long_side(dataset)
    fitted: dict[str, Any] = {"rare_class_boost": RARE_CLASS_BOOST}
    # A larger picture is detected in tiles, at full detail whatever the input size.
    if "size" not in given and max(sides.values()) <= ONE_PASS_SIDE:
        enough = max(padded(round(ENOUGH_PIXELS / max(small, 1e-4))), SMALLEST_SIZE)
        fitted["size"] = size = min(size, enough)
    if not given.keys() & {"crop", "batch"}:
        crop = min(max(padded(round(ROOM * large * size)), SMALLEST_CROP), LARGEST_CROP)
        fitted |= {"crop": (crop, crop), "batch": round(BATCH_PIXELS / crop**2)}
    return fitted


def settings_to_resume(checkpoint: Path) -> dict[str, Any]:
    """A run goes on as it began, also if the defaults have changed since."""
    saved = (
        read_card(checkpoint).training.settings if checkpoint.with_suffix(".json").exists() else {}
    )
    return {key: saved[key] for key in _FITTED if key in saved}


def _object_sizes(dataset: Dataset, sides: dict[Path, int]) -> tuple[float, float]:
    """As shares of a picture: a small object of the smallest class, a long one of the longest."""
    labels = [dataset.annotations[path] for path in sides]
    boxes = np.vstack([dataset.annotations[path].xyxy / side for path, side in sides.items()])
    classes = np.concatenate([np.asarray(each.class_id) for each in labels])
    by_class = [(boxes[:, 2:] - boxes[:, :2])[classes == each] for each in np.unique(classes)]
    return (
        min(float(np.quantile(each.prod(axis=1), 0.25)) for each in by_class) ** 0.5,
        max(float(np.quantile(each.max(axis=1), 0.75)) for each in by_class),
    )
