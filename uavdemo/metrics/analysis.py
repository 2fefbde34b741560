"""From one model's boxes to everything that tables and charts show about it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from uavdemo.metrics import subsets
from uavdemo.metrics.bootstrap import resampled_ap
from uavdemo.metrics.flights import RESAMPLES, draw
from uavdemo.metrics.matching import Matches, match
from uavdemo.metrics.protocols import Protocol
from uavdemo.metrics.results import (
    CONFIDENCES,
    RECALLS,
    AveragePrecision,
    Result,
    Run,
    best_confidence,
)
from uavdemo.metrics.scoring import ap_table
from uavdemo.metrics.tables import BoxTables

_TIDE_KEYS = ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss")  # in the order of ERROR_KINDS


def analyse(
    name: str,
    run: Run | None,
    tables: BoxTables,
    flights: np.ndarray,
    picture_kinds: Mapping[str, np.ndarray],
    thorough: bool = True,
) -> Result:
    """Unless `thorough`, only what the table of scores needs: no intervals, no kinds of error."""
    protocol, matches = tables.protocol, match(tables)
    objects, draws = tables.count(tables.objects), draw(flights)
    precision = np.full((tables.class_count, len(RECALLS)), np.nan)
    f1 = np.full((tables.class_count, len(CONFIDENCES)), np.nan)
    for index in np.flatnonzero(objects.any(axis=1)).tolist():
        precision[index] = matches[index].precision(objects[index].sum(), RECALLS)
        f1[index] = matches[index].f1(objects[index].sum(), CONFIDENCES)
    pictures = (objects > 0).sum(axis=1, keepdims=True)
    precision, f1 = protocol.with_mean(precision, pictures), protocol.with_mean(f1, pictures)

    parts = subsets.by_size(tables, subsets.COCO_SIZES)
    if thorough:
        parts |= subsets.by_size(tables, subsets.SIZES) | subsets.by_occlusion(tables)
        parts |= subsets.by_picture(tables, picture_kinds)
    scores = {subsets.ALL: _average_precision(matches, objects, protocol, draws, 2 * thorough)}
    for key, part in parts.items():
        counts = tables.count(tables.objects[part.objects])
        matched = match(tables, part)
        scores[key] = _average_precision(matched, counts, protocol, draws, int(thorough))
    scores = {key: each.rounded(key) for key, each in scores.items()}

    shown = [of_class.shown(best_confidence(f1[0], run)) for of_class in matches]
    hits, false = (np.vstack([tables.detections[:0], *(s[at] for s in shown)]) for at in (0, 1))
    tallies = np.array([objects, tables.count(hits), tables.count(false)], np.int32)
    cost = counts = confusion = np.empty(0)
    if thorough:
        judged = replace(tables, detections=np.vstack([hits, false]))
        # TIDE holds all classes at once, so it is spared the thousands of near-zero scores.
        cost = _errors(tables.capped_by_picture(), "delta_ap")
        counts, confusion = _errors(judged, "counts").astype(int), _confusion(judged)
    return Result(
        name, run, protocol, flights, scores, precision, f1, cost, counts, confusion, tallies
    )


def _average_precision(
    matches: Sequence[Matches],
    objects: np.ndarray,
    protocol: Protocol,
    draws: np.ndarray,
    metrics: int,
) -> AveragePrecision:
    """The first so many `metrics` are resampled."""
    resampled = np.full((len(matches), metrics, RESAMPLES), np.nan)
    for index in np.flatnonzero(objects.any(axis=1)).tolist() if metrics else ():
        per_iou = resampled_ap(matches[index], objects[index], draws, protocol, metrics > 1)
        resampled[index] = [per_iou[0], per_iou.mean(axis=0)][:metrics]
    resampled = protocol.with_mean(resampled, ((objects > 0) @ draws)[:, None])
    ap = ap_table(matches, objects, protocol)
    return AveragePrecision(ap, resampled, objects.astype(np.int32))


def _errors(tables: BoxTables, measure: str) -> np.ndarray:
    """The decomposition of TIDE (Bolya et al., 2020)."""
    by_kind = tables.evaluator().tide_errors()[measure]
    return np.array([by_kind.get(key, 0) for key in _TIDE_KEYS], dtype=float)


def _confusion(tables: BoxTables) -> np.ndarray:
    counted = tables.evaluator().confusion_matrix(max_det=len(tables.detections))  # already capped
    places = [*counted["cat_ids"], tables.class_count]
    matrix = np.zeros((tables.class_count + 1, tables.class_count + 1), dtype=int)
    matrix[np.ix_(places, places)] = counted["matrix"]
    return matrix
