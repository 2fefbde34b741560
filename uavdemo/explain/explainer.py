"""Questions about a comparison in, explanations out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import supervision as sv

from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.replay import Replay
from uavdemo.errors import InputError, Unwanted
from uavdemo.explain import curves
from uavdemo.explain.cam.maps import cam, choose_layer
from uavdemo.explain.diagnosis import diagnose
from uavdemo.explain.explanation import Answer, Explanation
from uavdemo.explain.heat import Heat
from uavdemo.explain.occlusion import occlusion
from uavdemo.explain.options import METHODS, OCCLUSION, Question
from uavdemo.explain.passes import Passes, Target
from uavdemo.explain.remedies import advise
from uavdemo.explain.subject import Subject, subject_of
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import NetworkDetector
from uavdemo.metrics.class_names import listing, name_key
from uavdemo.models.card import budget_warning
from uavdemo.render.heat import Curves

NEAR = 8  # pixels; a peak further than this from its object is pointed out
Cam = Callable[[Passes, Sequence[Target], str, str], Heat]


class Explainer:
    def __init__(
        self,
        comparison: Comparison,
        detectors: Sequence[Detector | None],
        image: np.ndarray,
        cam: Cam = cam,
    ) -> None:
        """The detectors that made the comparison of this picture. None is a file of predictions."""
        self.comparison, self.size = comparison, (image.shape[1], image.shape[0])
        self._cam = cam
        self._passes = {
            model: Passes(detector, image, comparison.size)
            for model, detector in zip(comparison.models, detectors, strict=True)
            if detector and not isinstance(detector, Replay)
        }

    def explain(
        self, question: Question, targets: Mapping[str, list[Target]] | None = None
    ) -> Explanation:
        """The maps and the reasons. Advice and evidence cost more, and are added apart.

        Given its `targets`, a map of the whole picture runs no detector, only gradients.
        """
        self._check_class(question.class_name)
        subject = None
        if question.is_about_one_object:
            subject = subject_of(question, self.comparison, self.size, self._passes.values())
        elif targets is None:
            targets = self.targets(question)
        answers = [
            self._answer(model, question, subject, (targets or {}).get(model, []))
            for model in self.comparison.models
        ]
        return Explanation(question, self.size, answers, self._notes(), subject)

    def targets(self, question: Question) -> dict[str, list[Target]]:
        """Each model's boxes that a map of the whole picture is about. Only tiles are run again."""
        return {
            model: passes.targets(found)
            for model, passes in self._passes.items()
            if len(found := shown_of(self.comparison, model, question.class_name))
        }

    def with_advice(self, explanation: Explanation) -> Explanation:
        """For each model that does not find the object: what would."""
        subject, answers = explanation.subject, []
        for each in explanation.answers:
            if subject and each.diagnosis and each.diagnosis.wants_advice:
                advice = advise(self.comparison, each.model, subject, self._passes.get(each.model))
                each = replace(each, advice=advice)
            answers.append(each)
        return replace(explanation, answers=answers)

    def with_evidence(self, explanation: Explanation) -> Explanation:
        """For each map of one object: its deletion curves, and where DCNv4 sampled."""
        answers = []
        for each in explanation.answers:
            if each.diagnosis and (target := each.diagnosis.target) and each.heat.grids:
                passes, points = self._passes[each.model], None
                if isinstance(passes.detector, NetworkDetector) and passes.detector.has_dcnv4:
                    from uavdemo.explain.cam.network import NetworkReader

                    points = NetworkReader(passes.detector).sampling_points(passes, target)
                each = replace(each, curves=_deletion(passes, target, each.heat), points=points)
            answers.append(each)
        return replace(explanation, answers=answers)

    def _answer(
        self, model: str, question: Question, subject: Subject | None, targets: list[Target]
    ) -> Answer:
        passes, threshold = self._passes.get(model), self.comparison.thresholds[model]
        found = shown_of(self.comparison, model, None if subject else question.class_name)
        boxes, size = list(map(tuple, found.xyxy.tolist())), self.comparison.input_sizes.get(model)
        answer = Answer(model, "", Heat(self.size), boxes, threshold, size)
        if subject:
            diagnosis = diagnose(self.comparison, model, subject, passes)
            answer = replace(answer, statement=diagnosis.reason, diagnosis=diagnosis)
            targets = [diagnosis.target] if diagnosis.target else []
        else:
            answer = replace(answer, statement=counted(len(found), question.class_name, threshold))
        try:
            return self._with_map(answer, question, targets)
        except Unwanted:
            raise
        except InputError as error:  # one model's refusal leaves the others' answers standing
            return replace(answer, statement=f"{answer.statement} {error}.", refusal=str(error))

    def _with_map(self, answer: Answer, question: Question, targets: list[Target]) -> Answer:
        if not (passes := self._passes.get(answer.model)):
            raise InputError("A file of predictions cannot be run, so it has no map")
        method = question.chosen_method
        layer = None
        if method != OCCLUSION:
            layer = choose_layer(passes.detector, question.layer, answer.model)
        heat = heat_of(passes, targets, method, layer, self._cam) if targets else answer.heat
        remarks = []
        if not targets:
            remarks.append("There is no box to draw a map of.")
        elif not heat.grids:
            remarks.append(
                f"By {method}, nothing in {layer or 'the box'} raises the score: no map."
            )
        elif answer.diagnosis:
            if not METHODS[method].singles_out:
                remarks.append(f"{method} cannot single out one object; {OCCLUSION} can.")
            if (distance := heat.distance_to(targets[0].box)) > NEAR and layer:
                remarks.append(f"The map's peak is {distance:,.0f} px away from it.")
        statement = " ".join([answer.statement, *remarks])
        return replace(answer, statement=statement, heat=heat, layer=layer)

    def _check_class(self, name: str | None) -> None:
        detectors = [each.detector for each in self._passes.values()]
        classes = classes_of(self.comparison, detectors)
        if name is not None and name_key(name) not in map(name_key, classes):
            raise InputError(f"there is no class {name}; choose from {listing(classes)}")

    def _notes(self) -> tuple[str, ...]:
        detectors = [each.detector for each in self._passes.values()]
        notes = [budget_warning(detectors), self.comparison.size_warning]
        for model, each in self._passes.items():
            notes += [f"{model}: {note}" for note in each.detector.notes]
        return tuple(dict.fromkeys(filter(None, notes)))


def heat_of(
    passes: Passes, targets: Sequence[Target], method: str, layer: str | None, cam: Cam = cam
) -> Heat:
    if layer is None:
        return passes.recall((method, targets[0]), lambda: occlusion(passes, targets[0]))
    return cam(passes, targets, method, layer)


def classes_of(comparison: Comparison, detectors: Sequence[Detector]) -> list[str]:
    """Those that can be asked about, after the class rules."""
    names = [name for each in detectors for name in each.classes]
    names += [name for each in comparison.detections.values() for name in _class_names(each)]
    names += comparison.truth.classes if comparison.truth else []
    classes: dict[str, str] = {}
    for name in map(comparison.class_map.rename, dict.fromkeys(names)):
        classes.setdefault(name_key(name), name)
    return list(classes.values())


def shown_of(comparison: Comparison, model: str, class_name: str | None) -> sv.Detections:
    """The model's boxes that pass its threshold, of one class or of all."""
    found = comparison.found(model)
    if class_name is None:
        return found
    keys = [name_key(comparison.class_map.rename(name)) for name in _class_names(found)]
    return found.select(np.array(keys, str) == name_key(class_name))


def counted(count: int, class_name: str | None, threshold: float) -> str:
    kind = f" of {class_name}" if class_name else ""
    return f"{count or 'No'} detection{'s' * (count != 1)}{kind} at {threshold:g} or more."


def _class_names(found: sv.Detections) -> list[str]:
    return np.asarray(found.data.get("class_name", [])).tolist()


def _deletion(passes: Passes, target: Target, heat: Heat) -> Curves:
    judge = curves.Judge(passes, [target])

    def curve(order: np.ndarray) -> list[float]:
        return passes.recall(
            (target, hash(order.tobytes())), lambda: judge.deletion([order])[0].tolist()
        )

    scores = {
        "hottest pixels first": curve(curves.hottest_first(heat, target)),
        "a blob on the box": curve(curves.blob(target)),
        "random pixels around it": curve(curves.scattered(target)),
    }
    return Curves(curves.SHARES, scores)
