"""The answers to one question, as plain data: what the tab, the figures and the files all show."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from uavdemo.comparison.comparison import InputSize
from uavdemo.explain.diagnosis import Diagnosis
from uavdemo.explain.heat import Heat
from uavdemo.explain.options import METHODS, Box, Question
from uavdemo.explain.remedies import Advice
from uavdemo.explain.subject import Subject
from uavdemo.inference.tiling import Region
from uavdemo.render.heat import LABEL_COLOUR, RIVAL_COLOUR, Curves, Outline

LEAST_VIEW = 96  # picture pixels along the view of an object


@dataclass(frozen=True)
class Answer:
    """One model's."""

    model: str
    statement: str
    heat: Heat
    boxes: list[Box]  # of its detections, of the class in question
    threshold: float
    size: InputSize | None
    layer: str | None = None
    refusal: str | None = None  # why this model cannot give the kind of map that was asked for
    diagnosis: Diagnosis | None = None
    advice: Advice | None = None
    curves: Curves | None = None
    points: np.ndarray | None = None  # where DCNv4 sampled

    @property
    def setting(self) -> str:
        """What the answer depends on."""
        parts = f"threshold {self.threshold:g}", self.size, self.layer
        return ", ".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Explanation:
    question: Question
    size: tuple[int, int]  # the picture's width and height
    answers: list[Answer]
    notes: tuple[str, ...] = ()  # on the models
    subject: Subject | None = None

    @property
    def method(self) -> str:
        return self.question.chosen_method

    @property
    def description(self) -> str:
        return f"{self.method}: {METHODS[self.method].shows}"

    def outlines(self, answer: Answer) -> list[Outline]:
        if not (self.subject and (diagnosis := answer.diagnosis)):
            return [Outline(box) for box in answer.boxes]
        subject = self.subject.object
        own = diagnosis.target or diagnosis.claim or subject
        outlines = [Outline(own.box, dashed=own.box not in answer.boxes)]
        outlines += [Outline(diagnosis.rival, RIVAL_COLOUR)] if diagnosis.rival else []
        return outlines + ([Outline(subject.label.box, LABEL_COLOUR)] if subject.label else [])

    @property
    def view(self) -> Region:
        """One window for all the models: the picture, or a square around the object."""
        if not self.subject:
            return 0, 0, *self.size
        size = np.array(self.size)
        boxes = [outline.box for each in self.answers for outline in self.outlines(each)]
        corners = np.reshape([self.subject.object.box, *boxes], (-1, 2)).clip(0, size)
        low, high = corners.min(axis=0), corners.max(axis=0)
        sides = np.minimum(max(math.ceil(2 * (high - low).max()), LEAST_VIEW), size)
        start = np.rint((low + high - sides) / 2).clip(0, size - sides).astype(int)
        (left, top), (right, bottom) = start.tolist(), (start + sides).tolist()
        return left, top, right, bottom

    def summaries(self) -> list[dict[str, Any]]:
        """Everything but the maps, as JSON."""
        return [
            {
                "model": each.model,
                "method": self.method,
                "layer": each.layer,
                "threshold": each.threshold,
                "size": each.size and each.size.side,
                "tiled": bool(each.size and each.size.tiled),
                "statement": each.statement,
                "detections": len(each.boxes),
            }
            | self._about_object(each)
            for each in self.answers
        ]

    def _about_object(self, answer: Answer) -> dict[str, Any]:
        if not (self.subject and (diagnosis := answer.diagnosis)):
            return {}
        claim, label, curves = diagnosis.claim, self.subject.object.label, answer.curves
        remedies = answer.advice.remedies if answer.advice else ()
        facts = {
            "outcome": diagnosis.outcome,
            "correct": diagnosis.correct,
            "class": claim.class_name if claim else None,
            "score": claim.score if claim else 0.0,
            "box": (claim or self.subject.object).box,
            "label": label and {"class": label.class_name, "box": label.box},
            "remedies": list(map(asdict, remedies)),
            "deletion": curves and {"removed": curves.removed, **curves.scores},
            "dcnv4_points": None if answer.points is None else answer.points.tolist(),
        }
        return {"object": facts}
