"""Cutting a dataset of very large pictures, such as DOTA, into tiles to train on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import supervision as sv
from PIL import Image
from tqdm import tqdm

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.pictures import picture_size, read_image
from uavdemo.files import digest, replacing

DOTA_TILE = 1024
OVERLAP = 200 / 1024
LEAST_VISIBLE = 0.5  # a box cut more than this becomes a region to ignore


def cut_into_tiles(dataset: Dataset, side: int, folder: Path) -> Dataset:
    """Tiles that `folder` holds already are kept, so a resumed run cuts nothing again."""
    folder.mkdir(parents=True, exist_ok=True)
    annotations, ignored, crowds = {}, {}, {}
    paths = tqdm(sorted(dataset.annotations), "tiling", unit="picture", delay=1)
    for number, path in enumerate(paths):
        image, content = None, digest(path)[:16]
        for window in _windows(*picture_size(path), side):
            left, top, right, bottom = window
            tile = folder / f"{number}_{content}_{left}_{top}_{side}.jpg"
            if not tile.exists():
                image = read_image(path) if image is None else image
                with replacing(tile) as draft:
                    pixels = Image.fromarray(image[top:bottom, left:right])
                    pixels.save(draft, quality=95, subsampling=0)
            annotations[tile], ignored[tile], crowds[tile] = _labels_in(dataset, path, window)
    return replace(dataset, annotations=annotations, ignored=ignored, crowds=crowds)


def _windows(width: int, height: int, side: int) -> Iterator[tuple[int, int, int, int]]:
    def starts(length: int) -> list[int]:
        last = max(length - side, 0)
        return [*range(0, last, round(side * (1 - OVERLAP))), last]

    for top, left in product(starts(height), starts(width)):
        yield left, top, min(left + side, width), min(top + side, height)


def _labels_in(
    dataset: Dataset, path: Path, window: tuple
) -> tuple[sv.Detections, np.ndarray, sv.Detections]:
    """The objects, ignored regions and crowds of one tile."""

    def clipped(boxes: np.ndarray) -> np.ndarray:
        return boxes.clip(window[:2] * 2, window[2:] * 2) - window[:2] * 2

    def area(boxes: np.ndarray) -> np.ndarray:
        return (boxes[:, 2:] - boxes[:, :2]).prod(1)

    labels = dataset.annotations[path]
    boxes = clipped(labels.xyxy)
    kept = area(boxes) > LEAST_VISIBLE * area(labels.xyxy)
    regions = np.vstack([boxes[~kept], clipped(dataset.ignored.get(path, np.zeros((0, 4))))])
    objects = make_detections(boxes[kept], np.asarray(labels.class_id)[kept], dataset.classes)
    crowds = dataset.crowds.get(path, make_detections([], [], []))
    crowds = replace(crowds, xyxy=clipped(crowds.xyxy))
    return objects, regions[area(regions) > 0], crowds.select(area(crowds.xyxy) > 0)
