"""What scoring leaves: curves and counts. It holds no labels, boxes or pictures.

Arrays over classes are in the dataset's order. "1 + classes" puts the mean over classes first.
NaN stands for a class without objects, or for a figure that was not measured.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uavdemo.metrics.flights import draw
from uavdemo.metrics.protocols import Protocol
from uavdemo.metrics.subsets import ALL

METRICS = ("AP50", "AP50-95", "AP75")
AP50, AP50_95, AP75 = range(len(METRICS))
RECALLS = np.linspace(0, 1, 101)
CONFIDENCES = np.arange(101) / 100
SIZE_BINS = 2 ** np.arange(0, 11.1, 0.25)
ERROR_KINDS = ("class", "location", "class and location", "duplicate", "background", "missed")
_MOST_OF_THE_PEAK = 0.8


def resampling_steps(subset: str) -> int:
    """A resampled AP is a whole number of these, which errs less than 1,000 draws do."""
    return 2**14 if subset == ALL else 2**10


@dataclass(frozen=True)
class Run:
    """How we ran a model. None is unknown."""

    size: int | None
    """The network's long side. None if the model took each picture as it came."""
    tiled: bool
    runtime: str
    hardware: str
    weights_digest: str | None = None
    parameters: int | None = None
    gflops: float | None = None
    """On a square of `size`."""
    latency_ms: float | None = None
    timed_at: str | None = None
    """Only latencies of one timing can be compared."""
    guess_ceiling: float = 0
    """Below this score an object may have a second box, under another class."""
    retimed_with: str | None = None
    """The runtime that the latency is from, if the scores are from another."""

    @property
    def timed_runtime(self) -> str:
        return self.retimed_with or self.runtime


@dataclass(frozen=True)
class AveragePrecision:
    """On all objects, or on a subset of them."""

    ap: np.ndarray
    """(1 + classes) × METRICS"""
    resampled: np.ndarray
    """(1 + classes) × the first of METRICS, as many as were resampled × resamples"""
    objects: np.ndarray
    """Classes × pictures"""

    def rounded(self, subset: str) -> "AveragePrecision":
        """With no more digits than are stored, so that a stored interval is the one just shown."""
        steps = resampling_steps(subset)
        return replace(self, resampled=np.rint(self.resampled.astype(np.float32) * steps) / steps)

    def without(
        self, classes: Collection[int], protocol: Protocol, flights: np.ndarray
    ) -> "AveragePrecision":
        """With these classes left out of the mean."""
        objects = self.objects.copy()
        objects[list(classes)] = 0
        drawn = (objects > 0) @ draw(flights)
        ap = protocol.with_mean(self.ap[1:], (objects > 0).sum(axis=1, keepdims=True))
        return AveragePrecision(ap, protocol.with_mean(self.resampled[1:], drawn[:, None]), objects)


@dataclass(frozen=True)
class Result:
    """One model, at one size, under one protocol. What needs a single IoU threshold takes 0.5."""

    name: str
    run: Run | None
    """None for a prediction file."""
    protocol: Protocol
    flights: np.ndarray
    """For each picture, the number of the group that it was resampled with."""
    subsets: dict[str, AveragePrecision]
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
    seeds: Mapping[int, "Result"] = field(default_factory=dict)
    """The training runs, if this is the mean of several. F1 and all counts are the first one's."""

    @property
    def runs(self) -> list["Result"]:
        return list(self.seeds.values()) or [self]

    @property
    def size(self) -> int | None:
        return self.run.size if self.run else None

    @property
    def ap(self) -> np.ndarray:
        return self.subsets[ALL].ap

    @property
    def confidence(self) -> float:
        return best_confidence(self.f1[0], self.run)

    @property
    def precision_and_recall(self) -> np.ndarray:
        """At the best confidence, as means over the classes."""
        if self.seeds:
            return np.mean([each.precision_and_recall for each in self.runs], axis=0)
        objects, hits, false = self.tallies.sum(axis=2)
        rates = np.column_stack([hits / (hits + false).clip(min=1), hits / objects.clip(min=1)])
        return self._with_mean(rates)[0]

    def without(self, classes: Collection[int]) -> "Result":
        """With these classes left out of every mean but that of F1, which sets the confidence."""
        if not classes:
            return self
        if self.seeds:
            return mean_of({seed: each.without(classes) for seed, each in self.seeds.items()})
        subsets = {
            name: each.without(classes, self.protocol, self.flights)
            for name, each in self.subsets.items()
        }
        fewer = replace(self, subsets=subsets)
        return replace(fewer, precision=fewer._with_mean(self.precision[1:]))

    def _with_mean(self, per_class: np.ndarray) -> np.ndarray:
        pictures = (self.subsets[ALL].objects > 0).sum(axis=1, keepdims=True)
        return self.protocol.with_mean(per_class, pictures)


def mean_of(seeds: Mapping[int, Result]) -> Result:
    """One model's training runs, each scored on the same pictures."""
    first, *_ = runs = list(seeds.values())
    if len(runs) == 1:
        return first
    subsets = {name: averaged([each.subsets[name] for each in runs]) for name in first.subsets}
    precision = np.mean([each.precision for each in runs], axis=0)
    return replace(first, subsets=subsets, precision=precision, seeds=seeds)


def averaged(
    scores: Sequence[AveragePrecision], weights: Sequence[float] | None = None
) -> AveragePrecision:
    weights = weights or [1] * len(scores)
    ap = np.average([each.ap for each in scores], 0, weights)
    resampled = np.average([each.resampled for each in scores], 0, weights)
    return AveragePrecision(ap, resampled, scores[0].objects)


def best_confidence(f1: np.ndarray, run: Run | None) -> float:
    """The threshold with the highest F1: the middle one, where several tie.

    It shows no second guesses, unless the model is so unsure that little would be left.
    """
    f1 = np.nan_to_num(f1)
    usable = np.where((run.guess_ceiling if run else 0) <= CONFIDENCES, f1, -1)
    f1 = usable if usable.max() >= _MOST_OF_THE_PEAK * f1.max() else f1
    ties = np.flatnonzero(f1 == f1.max())
    return float(CONFIDENCES[ties[len(ties) // 2]])


@dataclass(frozen=True)
class Statistics:
    sizes: np.ndarray
    """Classes × SIZES: object counts."""
    size_histogram: np.ndarray
    """Classes × the intervals of SIZE_BINS."""
    centres: np.ndarray
    """Object counts on a grid laid over every picture."""


@dataclass(frozen=True)
class Evaluation:
    """Results on one dataset."""

    dataset: str
    classes: list[str]
    pictures: list[str]
    """File names, with as many folders as tell them apart."""
    statistics: Statistics
    results: list[Result]
    notes: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    """The class rules, as the user wrote them."""

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(result.name for result in self.results))
