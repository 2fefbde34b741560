"""How two models differ: by how much, whether beyond chance, and on which pictures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from uavdemo.metrics.results import Analysis

# With fewer, resampling shows too little of the variation and the interval comes out too narrow.
MIN_PICTURES = 20
Verdict = Literal["better", "worse", "within noise", "too few pictures", "absent"]


@dataclass(frozen=True)
class Difference:
    """A rival's AP minus the baseline's, with a 95% interval from the paired bootstrap."""

    change: float
    low: float
    high: float
    pictures: int
    """How many hold an object that counts here."""

    @property
    def verdict(self) -> Verdict:
        if not self.pictures:
            return "absent"
        if self.pictures < MIN_PICTURES:
            return "too few pictures"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"

    def in_words(self, rival: str, baseline: str, metric: str) -> str:
        if self.verdict == "absent":
            return f"There are no objects on which to compare {rival} with {baseline}."
        side = "above" if self.change >= 0 else "below"
        gap = f"{rival} scores {abs(self.change) * 100:.1f} {metric} points {side} {baseline}"
        if self.verdict == "too few pictures":
            return f"{gap}. With under {MIN_PICTURES} pictures, nobody can tell that from noise."
        kind = "gain" if self.change >= 0 else "loss"
        judgement = (
            "The difference is not distinguishable from sampling noise."
            if self.verdict == "within noise"
            else f"The {kind} is distinguishable from sampling noise."
        )
        return f"{gap} (95% interval {self.low * 100:+.1f} to {self.high * 100:+.1f}). {judgement}"


def difference(baseline: Analysis, rival: Analysis, row: int, metric: int) -> Difference:
    """`row` 0 is the mean over classes, and 1 the first class."""
    pictures = int(np.count_nonzero(_of_row(baseline.tallies, row)[0]))
    low = high = np.nan
    if pictures >= MIN_PICTURES:
        resampled = rival.resampled_ap[row, metric] - baseline.resampled_ap[row, metric]
        low, high = np.nanpercentile(resampled, [2.5, 97.5]).tolist()
    return Difference(float(rival.ap[row, metric] - baseline.ap[row, metric]), low, high, pictures)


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


def disagreements(models: list[Analysis], row: int, most: int) -> list[Disagreement]:
    """The pictures with the widest gaps, each model at its own best confidence."""
    objects, hits, false = np.stack([_of_row(model.tallies, row) for model in models], axis=2)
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


def _of_row(tallies: np.ndarray, row: int) -> np.ndarray:
    return tallies[:, row - 1] if row else tallies.sum(axis=1)
