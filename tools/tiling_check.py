"""Measures what tiling keeps: `python tools/tiling_check.py DATASET MODEL`.

The dataset's pictures of each common size are scored apart, joined into one mosaic, and enlarged
to 4000 px.
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import supervision as sv

import uavdemo
from uavdemo.data.dataset import Dataset
from uavdemo.data.pictures import picture_size
from uavdemo.metrics.scoring import score
from uavdemo.models.limits import LOWEST_CONFIDENCE

GRID = 6
ENLARGED_SIDE = 4000


def moved(found, shift=(0, 0), scale=1):
    found = found[np.arange(len(found))]
    found.xyxy = found.xyxy * scale + np.tile(shift, 2)
    return found


def in_mosaic(detector, images):
    """The mosaic's boxes, each handed back to the picture under its centre."""
    height, width = images[0].shape[:2]
    rows = [np.hstack(images[start : start + GRID]) for start in range(0, len(images), GRID)]
    found = detector(np.vstack(rows), conf=LOWEST_CONFIDENCE)
    cells = found.get_anchors_coordinates(sv.Position.CENTER) // (width, height)
    return [
        moved(found[(cells == (column, row)).all(axis=1)], (-column * width, -row * height))
        for row, column in np.ndindex(GRID, GRID)
    ]


def enlarged(detector, image):
    scale = ENLARGED_SIDE / max(image.shape)
    large = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return moved(detector(large, conf=LOWEST_CONFIDENCE), scale=1 / scale)


def map50(dataset: Dataset, paths: list[Path], found: list[sv.Detections]) -> float:
    return 100 * score(dataset.subset(paths), dict(zip(paths, found, strict=True))).map50


def samples(dataset):
    """For each size with enough pictures, GRID² of them, evenly spread."""
    by_size = defaultdict(list)
    for path in dataset.annotations:
        by_size[picture_size(path)].append(path)
    for size, paths in by_size.items():
        if step := len(paths) // GRID**2:
            yield size, paths[::step][: GRID**2]


def main(data, model):
    dataset, detector = uavdemo.read_dataset(data), uavdemo.load(model)
    for (width, height), paths in samples(dataset):
        images = [uavdemo.read_image(path) for path in paths]
        apart = map50(dataset, paths, [detector(image, conf=LOWEST_CONFIDENCE) for image in images])
        joined = map50(dataset, paths, in_mosaic(detector, images))
        large = map50(dataset, paths, [enlarged(detector, image) for image in images])
        print(
            f"{width}×{height}: mAP50 {apart:.1f} apart, {joined:.1f} ({joined / apart:.0%}) in a "
            f"mosaic, {large:.1f} ({large / apart:.0%}) enlarged"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
