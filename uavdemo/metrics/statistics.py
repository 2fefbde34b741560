"""What a dataset's labels and pictures look like."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import supervision as sv

from uavdemo.data.dataset import Dataset
from uavdemo.data.pictures import picture_size, read_image
from uavdemo.errors import InputError
from uavdemo.metrics.results import SIZE_BINS, Statistics
from uavdemo.metrics.subsets import CROWDED, CROWDED_FROM, DARK, DARK_BELOW, SIZES

_GRID = 32


def describe(dataset: Dataset) -> Statistics:
    rows = [
        _measure(labels, *picture_size(path))
        for path, labels in dataset.annotations.items()
        if len(labels)
    ]
    classes, sizes, x, y = np.hstack([np.empty((4, 0)), *rows])
    class_edges = np.arange(len(dataset.classes) + 1)
    size_edges = np.array([*(least for least, _ in SIZES.values()), np.inf])
    grid = np.linspace(0, 1, _GRID + 1)
    return Statistics(
        sizes=_count(classes, sizes, class_edges, size_edges),
        size_histogram=_count(classes, sizes, class_edges, SIZE_BINS),
        centres=_count(y, x, grid, grid),
    )


def picture_kinds(dataset: Dataset) -> dict[str, np.ndarray]:
    """Which pictures are dark, and which crowded."""
    with ThreadPoolExecutor(2) as pool:
        dark = list(pool.map(_is_dark, dataset.annotations))
    crowded = [len(labels) >= CROWDED_FROM for labels in dataset.annotations.values()]
    return {DARK: np.array(dark), CROWDED: np.array(crowded)}


def _is_dark(picture: Path) -> bool:
    try:
        sample = read_image(picture)[::8, ::8]
    except InputError:  # a prediction file is scored without any pixels
        return False
    return cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY).mean() < DARK_BELOW


def _measure(labels: sv.Detections, width: int, height: int) -> np.ndarray:
    x, y = labels.get_anchors_coordinates(sv.Position.CENTER).T
    return np.array([labels.class_id, np.sqrt(labels.box_area), x / width, y / height])


def _count(a: np.ndarray, b: np.ndarray, a_edges: np.ndarray, b_edges: np.ndarray) -> np.ndarray:
    """A histogram whose outer bins also take what lies beyond them."""
    counts = np.zeros((len(a_edges) - 1, len(b_edges) - 1), dtype=int)
    np.add.at(counts, (np.digitize(a, a_edges[1:-1]), np.digitize(b, b_edges[1:-1])), 1)
    return counts
