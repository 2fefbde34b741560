"""From one model's trial to everything that the charts show about it."""

from dataclasses import replace

import numpy as np

from uavdemo.metrics import bootstrap
from uavdemo.metrics.matches import match
from uavdemo.metrics.results import (
    CONFIDENCES,
    METRICS,
    RECALLS,
    SIZES,
    Analysis,
    best_confidence,
)
from uavdemo.metrics.scoring import ap_table
from uavdemo.metrics.trial import Trial

_TIDE_KEYS = ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss")  # in the order of ERROR_KINDS


def analyse(trial: Trial) -> Analysis:
    objects, draws = trial.object_counts(), bootstrap.draw(trial.picture_count)
    matches = [match(trial.of_class(index)) for index in range(trial.class_count)]
    precision = np.full((trial.class_count, len(RECALLS)), np.nan)
    f1 = np.full((trial.class_count, len(CONFIDENCES)), np.nan)
    resampled = np.full((trial.class_count, len(METRICS), bootstrap.RESAMPLES), np.nan)
    for index in np.flatnonzero(objects.any(axis=1)).tolist():
        precision[index] = matches[index].precision_curve(objects[index].sum())
        f1[index] = matches[index].f1_curve(objects[index].sum())
        resampled[index] = bootstrap.resampled_ap(
            matches[index], objects[index], draws, trial.protocol
        )

    with_mean, present = trial.protocol.with_mean, objects > 0
    f1 = with_mean(f1, present.sum(axis=1, keepdims=True))
    confidence = best_confidence(f1[0])
    tallies = np.zeros((3, *objects.shape), dtype=np.int32)
    tallies[0] = objects
    for index, of_class in enumerate(matches):
        tallies[1:, index] = of_class.tally(confidence, trial.picture_count)
    judged = (of_class.judged(confidence) for of_class in matches)
    shown = replace(trial, detections=np.vstack([trial.detections[:0], *judged]))
    return Analysis(
        ap=ap_table(trial),
        resampled_ap=with_mean(resampled, (present @ draws)[:, None]).astype(np.float32),
        ap_by_size=np.array([ap_table(trial, sizes) for sizes in SIZES.values()]),
        precision=with_mean(precision, present.sum(axis=1, keepdims=True)),
        f1=f1,
        # TIDE holds all classes at once, so it is spared the thousands of near-zero scores.
        error_cost=_errors(trial.capped_by_picture(), "delta_ap"),
        error_counts=_errors(shown, "counts").astype(int),
        confusion=_confusion(shown),
        tallies=tallies,
    )


def _errors(trial: Trial, measure: str) -> np.ndarray:
    """The decomposition of TIDE (Bolya et al., 2020)."""
    by_kind = trial.evaluator().tide_errors()[measure]
    return np.array([by_kind.get(key, 0) for key in _TIDE_KEYS], dtype=float)


def _confusion(trial: Trial) -> np.ndarray:
    counted = trial.evaluator().confusion_matrix(max_det=len(trial.detections))  # already capped
    places = [*counted["cat_ids"], trial.class_count]
    matrix = np.zeros((trial.class_count + 1, trial.class_count + 1), dtype=int)
    matrix[np.ix_(places, places)] = counted["matrix"]
    return matrix
