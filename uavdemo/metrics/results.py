"""All that a benchmark shows, as curves and counts. It holds no labels, boxes or pictures.

Arrays over classes are in the dataset's order. "1 + classes" puts the mean over classes first.
NaN stands for a class, or a range of sizes, without objects.
"""

from dataclasses import dataclass, field
from math import inf

import numpy as np

METRICS = ("AP50", "AP50-95")
RECALLS = np.linspace(0, 1, 101)
CONFIDENCES = np.arange(101) / 100
SIZES = {
    "under 8": (0, 8),
    "8–16": (8, 16),
    "16–32": (16, 32),
    "32–96": (32, 96),
    "over 96": (96, inf),
}
"""A box's size is the square root of its area, in the picture's pixels."""
SIZE_BINS = 2 ** np.arange(0, 11.1, 0.25)
ERROR_KINDS = ("class", "location", "class and location", "duplicate", "background", "missed")


@dataclass(frozen=True)
class Analysis:
    """One model under one protocol. Whatever needs a single IoU threshold takes 0.5."""

    ap: np.ndarray
    """(1 + classes) × METRICS"""
    resampled_ap: np.ndarray
    """(1 + classes) × METRICS × resamples"""
    ap_by_size: np.ndarray
    """SIZES × (1 + classes) × METRICS"""
    precision: np.ndarray
    """(1 + classes) × RECALLS"""
    f1: np.ndarray
    """(1 + classes) × CONFIDENCES"""
    error_cost: np.ndarray
    """ERROR_KINDS: the mAP50 that mending each kind alone would gain."""
    # The rest is counted at the best confidence.
    error_counts: np.ndarray
    confusion: np.ndarray
    """Labelled class × predicted class, each with background last."""
    tallies: np.ndarray
    """(objects, hits, false alarms) × classes × pictures"""

    @property
    def confidence(self) -> float:
        return best_confidence(self.f1[0])


def best_confidence(f1: np.ndarray) -> float:
    """The threshold with the highest F1: the middle one, where several tie."""
    f1 = np.nan_to_num(f1)
    ties = np.flatnonzero(f1 == f1.max())
    return float(CONFIDENCES[ties[len(ties) // 2]])


@dataclass(frozen=True)
class Facts:
    """What is known about a model that we ran ourselves."""

    weights_digest: str
    runtime: str
    hardware: str
    parameters: int
    latency_ms: float | None


@dataclass(frozen=True)
class ModelResult:
    name: str
    analyses: dict[str, Analysis]
    """By protocol."""
    facts: Facts | None = None


@dataclass(frozen=True)
class Statistics:
    sizes: np.ndarray
    """Classes × SIZES: object counts."""
    size_histogram: np.ndarray
    """Classes × the intervals of SIZE_BINS."""
    centres: np.ndarray
    """Object counts on a grid laid over every picture."""


@dataclass(frozen=True)
class Benchmark:
    dataset: str
    classes: list[str]
    pictures: list[str]
    """File names, with as many folders as tell them apart."""
    statistics: Statistics
    models: list[ModelResult]
    notes: list[str] = field(default_factory=list)

    def model_index(self, name: str) -> int:
        return [model.name for model in self.models].index(name)
