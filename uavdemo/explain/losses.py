"""Following a box from the network's output to the step that dropped it or marked it down."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import supervision as sv

from uavdemo.comparison.comparison import Comparison
from uavdemo.explain.geometry import SAME_OBJECT, centre, overlaps
from uavdemo.explain.options import Box
from uavdemo.explain.passes import Passes, Target, score_of
from uavdemo.explain.subject import Subject
from uavdemo.inference.nms import NMS_IOU, second_guess_score
from uavdemo.inference.tiling import DOUBT, SAME_OBJECT_IOU
from uavdemo.metrics.class_names import name_key


class Step(Enum):
    NMS = auto()
    SECOND_GUESS = auto()
    OTHER_CLASS = auto()  # a second guess of the very same box
    TILE_EDGE = auto()
    SCALE = auto()
    REPEAT = auto()  # of another pass's box


@dataclass(frozen=True)
class Loss:
    step: Step
    rival: Box | None = None  # the surer box that it lost to
    overlap: float = 0
    limit: float = 0


def best_candidate(
    passes: Passes, comparison: Comparison, model: str, subject: Subject
) -> Target | None:
    """The surest box before NMS that fits the object, and fits no neighbour better."""
    classes = [comparison.class_map.rename(name) for name in passes.detector.classes]
    wanted = np.flatnonzero([subject.is_expected(name) for name in classes])
    keys = np.array([name_key(name) for name in classes])
    neighbours = [
        box
        for each in comparison.objects
        if each.id != subject.object.id
        for box in each.opinions[model].detections
    ]
    their_boxes = np.reshape([each.box for each in neighbours], (-1, 4))
    their_keys = np.array([name_key(each.class_name) for each in neighbours], str)
    shown = np.array([each.score for each in neighbours]) >= comparison.thresholds[model]

    best: Target | None = None
    for tile, found in passes.candidates_at(centre(subject.object.box)):
        fits = overlaps(subject.object.box, found.xyxy)
        own = (fits >= SAME_OBJECT) & np.isin(np.asarray(found.class_id), wanted)
        own &= passes.answers_for(tile, (found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2)
        for row in np.flatnonzero(own):
            box, class_id = tuple(found.xyxy[row].tolist()), int(np.asarray(found.class_id)[row])
            score = float(np.asarray(found.confidence)[row])
            rivals = their_boxes[shown | (their_keys == keys[class_id])]
            if score > (best.score if best else 0) and (overlaps(box, rivals) < fits[row]).all():
                best = Target(tile, box, class_id, score, before_nms=True)
    return best


def loss_of(target: Target, passes: Passes, final: sv.Detections, least: float) -> Loss | None:
    """Why a candidate that scores `least` or more is not among `final` with such a score."""
    after_nms = passes.found_in(target.tile)
    score = score_of(target.box, target.class_id, after_nms)
    if score is None:
        return _lost_to(Step.NMS, target, after_nms, passes.detector.nms_iou or NMS_IOU)
    if score < least:
        return _same_anchor(target, passes) or _second_guess(target, after_nms)
    if len(passes.tiles) == 1:
        return None
    if not target.tile.keeps(np.array([target.box]), *passes.size)[0]:
        return Loss(Step.TILE_EDGE)
    merged, doubted = score_of(target.box, target.class_id, final), DOUBT * score
    if merged is None:  # a repeat, or doubted until it is too faint for `final`
        return _lost_to(Step.REPEAT, target, final, SAME_OBJECT_IOU) or Loss(Step.SCALE)
    if merged >= least:
        return None
    also_guess = second_guess_score(np.array(doubted), passes.detector.guess_ceiling)
    if doubted < least and np.isclose(merged, [doubted, float(also_guess)]).any():
        return Loss(Step.SCALE)
    return _second_guess(target, final)


def _same_anchor(target: Target, passes: Passes) -> Loss | None:
    """A box that the network gives a likelier class is a second guess, whatever else is there."""
    raw = passes.found_in(target.tile, before_nms=True)
    likelier = raw.xyxy[np.asarray(raw.confidence) > target.score]
    return Loss(Step.OTHER_CLASS) if (likelier == target.box).all(axis=1).any() else None


def _second_guess(target: Target, found: sv.Detections) -> Loss | None:
    return _lost_to(Step.SECOND_GUESS, target, found, NMS_IOU)


def _lost_to(step: Step, target: Target, found: sv.Detections, limit: float) -> Loss | None:
    """Of the boxes that overlap the target by more than the limit, the surest takes it out."""
    shared = overlaps(target.box, found.xyxy)
    could = (found.class_id == target.class_id) != (step == Step.SECOND_GUESS)
    if step == Step.NMS and not (could & (shared > limit)).any() and (could & (shared > 0)).any():
        # NMS saw the boxes before they were cut to the picture, and they overlapped more.
        return Loss(step, tuple(found.xyxy[(shared * could).argmax()].tolist()))
    for row in np.flatnonzero(could & (shared > limit)):
        return Loss(step, tuple(found.xyxy[row].tolist()), float(shared[row]), limit)
    return None
