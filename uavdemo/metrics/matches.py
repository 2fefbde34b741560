"""Each detection's fate, from which curves, tallies and the bootstrap are drawn."""

from dataclasses import dataclass

import numpy as np

from uavdemo.metrics.results import CONFIDENCES, RECALLS
from uavdemo.metrics.trial import PICTURE, SCORE, Trial

IOU_THRESHOLDS = 10


@dataclass(frozen=True)
class Matches:
    """One class's detections, best first. A detection on a crowd is neither a hit nor false."""

    detections: np.ndarray
    """Rows of the trial's table."""
    hit: np.ndarray
    """IOU_THRESHOLDS × detections, from IoU 0.50 up."""
    false: np.ndarray

    @property
    def pictures(self) -> np.ndarray:
        return self.detections[:, PICTURE].astype(int)

    @property
    def scores(self) -> np.ndarray:
        return self.detections[:, SCORE]

    def judged(self, confidence: float) -> np.ndarray:
        """The detections that are a hit or a false alarm at IoU 0.5."""
        return self.detections[(self.hit[0] | self.false[0]) & (self.scores >= confidence)]

    def precision_curve(self, objects: int) -> np.ndarray:
        """The interpolated precision at each of RECALLS, at IoU 0.5."""
        hits, claims = self.hit[0].cumsum(), (self.hit[0] | self.false[0]).cumsum()
        envelope = np.maximum.accumulate((hits / claims.clip(min=1))[::-1])[::-1]
        return np.append(envelope, 0)[np.searchsorted(hits / objects, RECALLS)]

    def f1_curve(self, objects: int) -> np.ndarray:
        """F1 at each of CONFIDENCES, at IoU 0.5."""
        shown = np.searchsorted(-self.scores, -CONFIDENCES, side="right")
        hits, false = (np.append(0, fate[0].cumsum())[shown] for fate in (self.hit, self.false))
        return 2 * hits / (hits + false + objects)

    def tally(self, confidence: float, picture_count: int) -> np.ndarray:
        """The hits and the false alarms in each picture, at IoU 0.5."""
        shown = self.scores >= confidence
        fates = (self.hit[0] & shown, self.false[0] & shown)
        return np.array([np.bincount(self.pictures[f], minlength=picture_count) for f in fates])


def match(trial: Trial) -> Matches:
    """Match the detections of a trial that holds one class."""
    entries = [entry for entry in trial.evaluator().eval_imgs if entry and entry["dtIds"]]
    ids = np.array([id for entry in entries for id in entry["dtIds"]], dtype=int)
    detections = trial.detections[ids - 1]  # COCO numbers results from 1
    order = np.argsort(-detections[:, SCORE], kind="stable")
    matched, excused = (_flags(entries, key)[:, order] for key in ("dtMatched", "dtIgnore"))
    return Matches(detections[order], matched & ~excused, ~matched & ~excused)


def _flags(entries: list[dict], key: str) -> np.ndarray:
    # By way of bytes, which takes a list of bools several times faster than numpy does.
    rows = [b"".join(bytes(entry[key][iou]) for entry in entries) for iou in range(IOU_THRESHOLDS)]
    return np.array([np.frombuffer(row, dtype=bool) for row in rows])
