"""What became of the object at some place: found, or lost to the threshold, NMS or its class."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from uavdemo.explain.candidates import SAME_OBJECT, Candidate, best_at, holding, overlaps
from uavdemo.explain.explainer import Explainer
from uavdemo.inference.nms import NMS_IOU
from uavdemo.inference.tiling import SAME_OBJECT_IOU
from uavdemo.models.limits import LOWEST_CONFIDENCE

ROUNDING = 0.1  # how far a fast runtime's score or IoU may lie from torch's
MARKED_DOWN = 0.65  # a second guess, or a box of a doubted scale, keeps less of its score than this


class Outcome(StrEnum):
    FOUND = "found"
    THRESHOLD = "below the threshold"
    NMS = "removed by NMS"
    WRONG_CLASS = "wrong class"
    MISPLACED = "box misplaced"
    SEAM = "lost between tiles"


@dataclass(frozen=True)
class Diagnosis:
    outcome: Outcome
    candidate: Candidate
    score: float  # for a detection, as the detector reports it
    reason: str
    rival: np.ndarray | None = None  # the box that suppressed the candidate


def diagnose(explainer: Explainer, place: np.ndarray, class_id: int | None) -> Diagnosis:
    """For a box or a point, where an object of this class, or of any, is expected."""
    found = explainer.found
    there = _detections_at(place, found.xyxy)
    right = [i for i in there if class_id in (None, np.asarray(found.class_id)[i])]
    if right:
        candidate, score = _detection(explainer, right[0])
        reason = f"{_claim(explainer, candidate, score)}, detected at {_scale(candidate)}."
        if score < MARKED_DOWN * candidate.score:
            reason += f" The network gave {format_score(candidate.score)}, which was marked down."
        if (favourite := _favourite(candidate)).class_id != candidate.class_id:
            reason += (
                f" The same box is more likely {_claim(explainer, favourite, favourite.score)}."
            )
        return Diagnosis(Outcome.FOUND, candidate, score, reason)

    best = _best_candidate(explainer, place, class_id)
    if best.score >= explainer.conf and (lost := _lost_to_a_box(explainer, best, place)):
        return lost
    if class_id is not None:
        # A point also lies in the boxes of whatever stands behind its object.
        if same := _detections_at(place if len(place) == 4 else best.box, found.xyxy):
            return _wrong_class(explainer, *_detection(explainer, same[0]), class_id)
        favourite = _favourite(best)
        if favourite.class_id != class_id and favourite.score >= explainer.conf:
            return _wrong_class(explainer, favourite, favourite.score, class_id)
    return _second_guess(explainer, best) or _too_weak(explainer, best)


def format_score(score: float) -> str:
    if score < LOWEST_CONFIDENCE:
        return f"under {LOWEST_CONFIDENCE}"
    return f"{score:.2f}" if score >= 0.1 else f"{score:.3f}"


def _detections_at(place: np.ndarray, boxes: np.ndarray) -> list[int]:
    """The best fit first: by IoU with a box, or by how near their centres are to a point."""
    if len(place) == 4:
        fit = overlaps(place, boxes)
        there = fit >= SAME_OBJECT
    else:
        fit = -np.linalg.norm((boxes[:, :2] + boxes[:, 2:]) / 2 - place, axis=1)
        there = holding(boxes, place)
    return sorted(np.flatnonzero(there).tolist(), key=lambda index: -fit[index])


def _detection(explainer: Explainer, index: int) -> tuple[Candidate, float]:
    candidate = replace(explainer.candidate_behind(index), box=explainer.found.xyxy[index])
    return candidate, float(np.asarray(explainer.found.confidence)[index])


def _favourite(candidate: Candidate) -> Candidate:
    """The same anchor, with the class that it scores highest."""
    return replace(candidate, class_id=int(candidate.scores.argmax()))


def _best_candidate(explainer: Explainer, place: np.ndarray, class_id: int | None) -> Candidate:
    """Of the passes that answer for this place, one at each scale. A box that fits comes first."""
    centre = (place[:2] + place[-2:]) / 2
    cores = np.array([each.core for each in explainer.passes])
    candidates = [
        best_at(place, class_id, explainer.forward(tile), tile)
        for tile in np.flatnonzero(holding(cores, centre)).tolist()
    ]
    return max(
        candidates, key=lambda each: (bool(_detections_at(place, each.box[None])), each.score)
    )


def _lost_to_a_box(explainer: Explainer, best: Candidate, place: np.ndarray) -> Diagnosis | None:
    """For a candidate that passes the threshold: its own box is off, or another's suppressed it."""
    claim, found = _claim(explainer, best, best.score), explainer.found
    if not _detections_at(place, best.box[None]):
        fit = f" (IoU {overlaps(place, best.box[None])[0]:.2f})" if len(place) == 4 else ""
        reason = f"{claim} passes the threshold, but its box does not fit this object{fit}."
        return Diagnosis(Outcome.MISPLACED, best, best.score, reason)
    limit = NMS_IOU if len(explainer.passes) == 1 else min(NMS_IOU, SAME_OBJECT_IOU)
    scores = np.asarray(found.confidence)
    could_win = (found.class_id == best.class_id) & (scores >= best.score - ROUNDING)
    shared = overlaps(best.box, found.xyxy) * could_win
    if shared.max(initial=0) <= limit - ROUNDING:
        return None
    rival = shared.argmax()
    reason = (
        f"{claim} passes the threshold, but NMS keeps the box beside it, which scores "
        f"{format_score(scores[rival])} and overlaps it by IoU {shared[rival]:.2f} "
        f"(the limit is {limit:g})."
    )
    return Diagnosis(Outcome.NMS, best, best.score, reason, found.xyxy[rival])


def _wrong_class(explainer: Explainer, taken: Candidate, score: float, class_id: int) -> Diagnosis:
    expected = f"{explainer.detector.classes[class_id]} {format_score(taken.scores[class_id])}"
    reason = f"{_claim(explainer, taken, score)} wins over {expected}, at {_scale(taken)}."
    return Diagnosis(Outcome.WRONG_CLASS, taken, score, reason)


def _second_guess(explainer: Explainer, best: Candidate) -> Diagnosis | None:
    """For a candidate that passes the threshold until NMS marks it down beside another class."""
    shared = overlaps(best.box, explainer.found.xyxy)
    if best.score < explainer.conf or shared.max(initial=0) <= NMS_IOU - ROUNDING:
        return None
    rival, score = _detection(explainer, int(shared.argmax()))
    reason = (
        f"{_claim(explainer, best, best.score)} passes the threshold, but NMS marks it down as a "
        f"second guess at the box beside it, {_claim(explainer, rival, score)}."
    )
    return Diagnosis(Outcome.NMS, best, best.score, reason, rival.box)


def _too_weak(explainer: Explainer, best: Candidate) -> Diagnosis:
    claim = f"The best candidate is {_claim(explainer, best, best.score)}, at {_scale(best)}"
    outcome, reason = Outcome.THRESHOLD, f"{claim}; the threshold is {explainer.conf:g}."
    if best.score >= explainer.conf and len(explainer.passes) > 1:
        outcome = Outcome.SEAM
        reason = f"{claim}, but its tile's edge cuts it, or its scale is doubted for this size."
    elif best.score >= explainer.conf:
        reason += f" {explainer.detector.runtime_name} rounds it to just under that."
    return Diagnosis(outcome, best, best.score, reason)


def _claim(explainer: Explainer, candidate: Candidate, score: float) -> str:
    return f"{explainer.detector.classes[candidate.class_id]} {format_score(score)}"


def _scale(candidate: Candidate) -> str:
    return f"P{candidate.cell.level} (stride {2**candidate.cell.level})"
