"""What one model made of an object, and the one cause if it did not find it.

The boxes, scores and hits are the comparison's. The detector is asked again only for what the
comparison cannot hold: boxes that it dropped, or that score too little.
"""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.objects import Detection, Match
from uavdemo.explain.geometry import SAME_BOX, SAME_OBJECT, overlaps
from uavdemo.explain.losses import Loss, Step, best_candidate, loss_of
from uavdemo.explain.options import Box
from uavdemo.explain.passes import Passes, Target
from uavdemo.explain.subject import NOT_COMPARED, Subject
from uavdemo.models.limits import LOWEST_CONFIDENCE

ASTRAY = 0.2  # the least IoU at which a box that fits nothing is taken for a try at the object
IOU = "IoU, the shared part of their joint area"


class Outcome(StrEnum):
    FOUND = "found"
    FALSE_ALARM = "false alarm"
    WRONG_CLASS = "wrong class"
    MISPLACED = "box misplaced"
    THRESHOLD = "below the threshold"
    NMS = "removed by NMS"
    MARKED_DOWN = "marked down"
    SEAM = "lost between tiles"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Claim:
    box: Box
    class_name: str
    score: float


@dataclass(frozen=True)
class Diagnosis:
    outcome: Outcome
    reason: str
    correct: bool | None = None  # None where nothing says what is right
    claim: Claim | None = None  # the model's best box on the object; else its best candidate
    target: Target | None = None  # what the map is of
    rival: Box | None = None  # another box that the reason speaks of

    @property
    def wants_advice(self) -> bool:
        """Whether there is an object, as far as anyone knows, and the model does not find it."""
        return not self.correct and self.outcome not in (Outcome.FOUND, Outcome.FALSE_ALARM)


def diagnose(
    comparison: Comparison, model: str, subject: Subject, passes: Passes | None
) -> Diagnosis:
    """Without `passes`, as for a file of predictions, only the comparison is read."""
    case = _Case(comparison, model, subject, passes)
    return case.about_shown() if case.opinion.found else case.about_unshown()


def format_score(score: float, threshold: float = 0) -> str:
    """With two decimals, or as many as it takes not to read as zero or as the threshold."""
    for digits in 2, 3:
        if round(score, digits) >= 0.02 and (
            score >= threshold or round(score, digits) < threshold
        ):
            return f"{score:.{digits}f}"
    return f"{math.floor(score * 1000) / 1000:.3f}"


class _Case:
    def __init__(
        self, comparison: Comparison, model: str, subject: Subject, passes: Passes | None
    ) -> None:
        self.comparison, self.model, self.subject, self.passes = comparison, model, subject, passes
        self.object, self.opinion = subject.object, subject.object.opinions[model]
        self.threshold = self.opinion.threshold

    def about_shown(self) -> Diagnosis:
        best, *others = self.opinion.shown
        reason = f"{self._said(best)}."
        for each in others:
            kind = "box" if each in self.opinion.second_boxes else "guess"
            reason += f" A second {kind} on it is {self._said(each)}."
        outcome, correct, verdict = self._verdict(best)
        mapped = self._mapped()
        if mapped is not best:
            verdict += f" The map is of {self._said(mapped)}."
        return Diagnosis(outcome, reason + verdict, correct, _claim(best), self._target(mapped))

    def _verdict(self, best: Detection) -> tuple[Outcome, bool | None, str]:
        subject, label = self.subject, self.object.label
        if not label and best.match == Match.FALSE_ALARM:
            return Outcome.FALSE_ALARM, False, " No label matches it."
        if subject.expected and subject.is_found_by(self.model) and (label or not best.match):
            return Outcome.FOUND, True, f" The label says {label.class_name}." if label else ""
        ignored = [each.match == Match.IGNORED for each in self.opinion.shown]
        if all(ignored) or (ignored[0] and not label):
            return Outcome.FOUND, None, " Scoring ignores this box: it is neither right nor wrong."
        if not subject.expected:
            return Outcome.FOUND, None, ""
        if label and subject.is_expected(best.class_name):
            return Outcome.MISPLACED, False, f" {self._misfit(best)}"
        verdict = f" {'The label says' if label else 'The class asked for is'} {subject.expected}"
        for guess in subject.counting(self.model)[:1]:
            verdict += f", to which it gives {format_score(guess.score, self.threshold)}"
        return Outcome.WRONG_CLASS, False, f"{verdict}."

    def about_unshown(self) -> Diagnosis:
        best, lowest = self.opinion.best, self.comparison.lowest
        least, final = self.threshold if best else lowest, self.comparison.detections[self.model]
        candidate = loss = None
        if self.passes:
            candidate = best_candidate(self.passes, self.comparison, self.model, self.subject)
            if candidate and candidate.score >= least:
                loss = loss_of(candidate, self.passes, final, least)

        if candidate and loss:
            result = self._lost(candidate, loss)
        elif best:
            reason = f"{self._said(best)} is under the threshold of {self.threshold:g}."
            result = Diagnosis(Outcome.THRESHOLD, reason)
        else:
            result = self._without_box(candidate)
        if best:
            result = replace(result, claim=_claim(best), target=self._target(self._mapped()))
        elif candidate:
            result = replace(result, claim=self._claim_of(candidate), target=candidate)
        return self._judged(result)

    def _lost(self, candidate: Target, loss: Loss) -> Diagnosis:
        overlap = f" by {loss.overlap:.3f} ({IOU}; the limit is {loss.limit:g})" * bool(loss.limit)
        outcome, cause = {
            Step.NMS: (
                Outcome.NMS,
                "NMS, which keeps only the surer of two overlapping boxes, drops it: the pink box "
                f"overlaps it{overlap}",
            ),
            Step.SECOND_GUESS: (
                Outcome.MARKED_DOWN,
                "it is marked down as a second guess at the pink box, which is surer, has another "
                f"class and overlaps it{overlap}",
            ),
            Step.OTHER_CLASS: (
                Outcome.MARKED_DOWN,
                "it is marked down as a second guess: the same box has a likelier class",
            ),
            Step.TILE_EDGE: (
                Outcome.SEAM,
                "the picture is seen in tiles, and the box is dropped for touching its tile's edge",
            ),
            Step.SCALE: (
                Outcome.MARKED_DOWN,
                "the picture is seen at several scales, and the box is marked down because another "
                "scale is the better judge of an object of this size",
            ),
            Step.REPEAT: (
                Outcome.SEAM,
                "the picture is seen in tiles, and it is dropped as a repeat of another tile's "
                f"pink box, which overlaps it{overlap}",
            ),
        }[loss.step]
        reason = f"The network gives it {self._said(self._claim_of(candidate))}, but {cause}."
        if best := self.opinion.best:
            reason += f" What is left is {self._said(best)}."
        return Diagnosis(outcome, reason, rival=loss.rival)

    def _without_box(self, candidate: Target | None) -> Diagnosis:
        lowest = self.comparison.lowest
        result = Diagnosis(Outcome.NOTHING, f"It has no box on this object of {lowest:g} or more.")
        if candidate and candidate.score < lowest:
            reason = f"{result.reason} Its best is {self._said(self._claim_of(candidate))}."
            result = Diagnosis(Outcome.THRESHOLD, reason)
        elif self.passes and not candidate:
            kind = f" as {self.subject.expected}" if self.subject.expected else ""
            reason = f"It has no box that fits this object{kind}, not even at {LOWEST_CONFIDENCE}."
            result = Diagnosis(Outcome.NOTHING, reason)

        others = [each for each in self.comparison.objects if each.id != self.object.id]
        near = [(each, box) for each in others for box in each.opinions[self.model].shown]
        fits = overlaps(self.object.box, [box.box for _, box in near])
        if fits.max(initial=0) < ASTRAY:
            return result
        owner, box = near[fits.argmax()]
        if fits.max() >= SAME_OBJECT:
            reason = f"Its pink box, {self._said(box)}, covers it but is a neighbour's."
            reason = f"{result.reason.replace('no box', 'no box of its own')} {reason}"
            return replace(result, reason=reason, rival=box.box)
        is_known = self.object.label or (self.object.id == NOT_COMPARED and self.subject.asked)
        if is_known and not owner.label and self.subject.is_expected(box.class_name):
            reason = f"The pink box is {self._said(box)}. {self._misfit(box)}"
            return Diagnosis(Outcome.MISPLACED, reason, rival=box.box)
        return result

    def _judged(self, result: Diagnosis) -> Diagnosis:
        if label := self.object.label:
            other = self.opinion.best and not self.subject.is_expected(self.opinion.best.class_name)
            says = "names another class," if other else "says"
            reason = f"{result.reason} The label {says} {label.class_name}."
            return replace(result, reason=reason, correct=False)
        if any(each.match == Match.FALSE_ALARM for each in self.object.claims):
            reason = f"{result.reason} No label matches it, so that is right."
            return replace(result, reason=reason, correct=True)
        return result

    def _misfit(self, box: Detection) -> str:
        fit = math.floor(100 * overlaps(self.object.box, box.box)[0]) / 100
        whose = "the label" if self.object.label else "the box asked about"
        return f"It overlaps {whose} by {fit:.2f} ({IOU}), and a hit needs {SAME_OBJECT:g}."

    def _mapped(self) -> Detection:
        """The very box that was asked about, or the one that finds the object, or the best."""
        subject, opinion = self.subject, self.opinion
        counting = subject.counting(self.model)

        def rank(each: Detection) -> tuple[bool, bool]:
            finds = each in counting and (each in opinion.shown or not opinion.found)
            asked = subject.asked and overlaps(subject.asked, each.box)[0] >= SAME_BOX
            return bool(asked) and (finds or not subject.expected), finds

        return max(opinion.detections, key=rank)

    def _target(self, box: Detection) -> Target | None:
        found = self.comparison.detections[self.model].select([box.index])
        return next(iter(self.passes.targets(found)), None) if self.passes else None

    def _claim_of(self, candidate: Target) -> Claim:
        assert self.passes
        name = self.comparison.class_map.rename(self.passes.detector.classes[candidate.class_id])
        return Claim(candidate.box, name, candidate.score)

    def _said(self, box: Detection | Claim) -> str:
        return f"{box.class_name} {format_score(box.score, self.threshold)}"


def _claim(box: Detection) -> Claim:
    return Claim(box.box, box.class_name, box.score)
