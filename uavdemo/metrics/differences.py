"""How two models differ: by how much, whether beyond chance, and on which pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot
from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from uavdemo.metrics.results import AP50, Result, averaged, mean_of
from uavdemo.metrics.subsets import ALL

# With fewer, resampling shows too little of the variation and the interval comes out too narrow.
MIN_PICTURES, MIN_FLIGHTS = 20, 6
FEW_OBJECTS = 10  # with fewer, one object moves its class's AP by over ten points
Verdict = Literal[
    "better",
    "worse",
    "within noise",
    "too few pictures",
    "too few flights",
    "no interval",
    "absent",
]
_JUDGEMENTS = {
    "better": "The gain is distinguishable from {noise}.",
    "worse": "The loss is distinguishable from {noise}.",
    "within noise": "The difference is not distinguishable from {noise}.",
    "too few pictures": f"With under {MIN_PICTURES} pictures, nobody can tell that from noise.",
    "too few flights": f"With under {MIN_FLIGHTS} flights, nobody can tell that from noise.",
    "no interval": "There is no interval, as they were not resampled together.",
}


@dataclass(frozen=True)
class Difference:
    """A rival's AP minus the baseline's, with a 95% interval from the paired bootstrap."""

    change: float
    low: float
    high: float
    pictures: int
    """How many hold an object that counts here."""
    flights: int
    """How many those belong to."""
    verdict: Verdict
    over_seeds: bool = False
    """Whether either is a mean over training runs, so that the interval covers their luck."""

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low)

    def in_words(self, rival: str, baseline: str, metric: str) -> str:
        if self.verdict == "absent":
            return f"There are no objects on which to compare {rival} with {baseline}."
        side = "above" if self.change >= 0 else "below"
        words = f"{rival} scores {abs(self.change) * 100:.1f} {metric} points {side} {baseline}"
        if self.has_interval:
            words += f" (95% interval {self.low * 100:+.1f} to {self.high * 100:+.1f})"
        noise = "sampling noise" + " and training variance" * self.over_seeds
        return f"{words}. {_JUDGEMENTS[self.verdict].format(noise=noise)}"


def difference(
    baseline: Result, rival: Result, row: int = 0, metric: int = AP50, subset: str = ALL
) -> Difference:
    """`row` 0 is the mean over classes, and 1 the first class."""
    before, after = baseline.subsets[subset], rival.subsets[subset]
    present = (baseline.tallies[0] if row and subset == ALL else before.objects) > 0
    present = present[row - 1] if row else present.any(axis=0)
    pictures, flights = int(present.sum()), len(np.unique(baseline.flights[present]))
    change = float(after.ap[row, metric] - before.ap[row, metric])
    over_seeds = bool(baseline.seeds or rival.seeds)

    def unjudged(verdict: Verdict) -> Difference:
        return Difference(change, np.nan, np.nan, pictures, flights, verdict, over_seeds)

    if np.isnan(change):
        return unjudged("absent")
    resampled = metric < min(before.resampled.shape[1], after.resampled.shape[1])
    if not resampled or not np.array_equal(baseline.flights, rival.flights):
        return unjudged("no interval")
    if pictures < MIN_PICTURES:
        return unjudged("too few pictures")
    if flights < MIN_FLIGHTS:
        return unjudged("too few flights")
    # Hesterberg's expanded percentiles: plain ones are too narrow where there are few flights.
    tail = ndtr(stdtrit(flights - 1, 0.025) * np.sqrt(flights / (flights - 1)))
    changes = after.resampled[row, metric].astype(float) - before.resampled[row, metric]
    low, high = np.nanquantile(changes, [tail, 1 - tail]).tolist()
    if over_seeds:
        scores = (
            [run.subsets[subset].ap[row, metric] for run in each.runs] for each in (baseline, rival)
        )
        luck = _training_margin(*scores)
        low, high = change - hypot(change - low, luck), change + hypot(high - change, luck)
    verdict: Verdict = "better" if low > 0 else "worse" if high < 0 else "within noise"
    return Difference(change, low, high, pictures, flights, verdict, over_seeds)


def _training_margin(*scores: Sequence[float]) -> float:
    """Half of Student's 95% interval for a difference of two models' means over their runs.

    The spread is pooled, so a model with one run is taken to be as much a matter of luck.
    """
    freedom = sum(len(each) - 1 for each in scores)
    variance = sum(np.var(each) * len(each) for each in scores) / freedom
    return float(
        stdtrit(freedom, 0.975) * np.sqrt(variance * sum(1 / len(each) for each in scores))
    )


def rare_classes(result: Result, subset: str) -> dict[int, int]:
    """The classes that weigh in the subset's mean with only a few objects, and those counts."""
    counts = result.subsets[subset].objects.sum(axis=1).tolist()
    return {index: count for index, count in enumerate(counts) if 0 < count < FEW_OBJECTS}


def at_latency(curve: Sequence[Result], latency_ms: float) -> Result | None:
    """A model's AP between the two sizes that take less and more time, linear in log time."""
    timed = {each.run.latency_ms: each for each in curve if each.run and each.run.latency_ms}
    times = sorted(timed)
    if not times or not times[0] <= latency_ms <= times[-1]:
        return None
    shares = [np.interp(np.log(latency_ms), np.log(times), one) for one in np.eye(len(times))]
    runs = [
        replace(sizes[0], subsets={ALL: averaged([each.subsets[ALL] for each in sizes], shares)})
        for sizes in zip(*(timed[time].runs for time in times), strict=True)
    ]
    return mean_of(dict(enumerate(runs)))


@dataclass(frozen=True)
class Disagreement:
    """A picture on which models make different numbers of mistakes."""

    picture: int
    objects: int
    hits: list[int]
    false_alarms: list[int]
    """Like `hits`, one count for each model."""
    best: int
    worst: int
    gap: int
    """How many more misses and false alarms the worst model has than the best."""


def counts_by_picture(result: Result, row: int) -> np.ndarray:
    """(objects, hits, false alarms) × pictures, at the model's best confidence."""
    return result.tallies[:, row - 1] if row else result.tallies.sum(axis=1)


def disagreements(results: Sequence[Result], row: int, most: int) -> list[Disagreement]:
    """The pictures with the widest gaps, each model at its own best confidence."""
    objects, hits, false = np.stack([counts_by_picture(each, row) for each in results], axis=2)
    mistakes = objects - hits + false
    gaps = np.ptp(mistakes, axis=1)
    return [
        Disagreement(
            picture,
            int(objects[picture, 0]),
            hits[picture].tolist(),
            false[picture].tolist(),
            best=int(mistakes[picture].argmin()),
            worst=int(mistakes[picture].argmax()),
            gap=int(gaps[picture]),
        )
        for picture in np.argsort(-gaps, kind="stable")[:most].tolist()
        if gaps[picture]
    ]
