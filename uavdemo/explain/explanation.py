"""An explanation with its evidence, and its files: what `heatmap`, `explain` and the tab share."""

import json
import logging
import math
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uavdemo.boxes import resize
from uavdemo.data.result_files import check_replaceable, result_file, write_result
from uavdemo.explain.answers import answer
from uavdemo.explain.deletion import REMOVED, Deletion
from uavdemo.explain.diagnosis import Outcome
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.options import (
    DEFAULT_COLOUR_MAP,
    DEFAULT_LAYER,
    DEFAULT_METHOD,
    DEFAULT_OPACITY,
    Question,
)
from uavdemo.explain.sampling import sampling_points
from uavdemo.inference.base import Detector
from uavdemo.inference.tiling import Region
from uavdemo.models.card import budget_warning
from uavdemo.models.names import file_name, unique_names
from uavdemo.render import heat as drawing
from uavdemo.render.heat import RIVAL_COLOUR, Curves, Look, Outline, Panel, Words

FIGURE_FORMATS = ("png", "pdf")
PICTURE_SIDE, OBJECT_SIDE = 2048, 768  # the most pixels along a panel of a figure
LEAST_VIEW = 96  # picture pixels along the zoomed view


def heatmap(
    detector: Detector,
    image: np.ndarray,
    box: ArrayLike | None = None,
    *,
    point: ArrayLike | None = None,
    class_name: str | None = None,
    method: str = DEFAULT_METHOD,
    layer: str = DEFAULT_LAYER,
    conf: float | None = None,
    size: int | None = None,
    out: str | Path | None = None,
) -> np.ndarray:
    """float32 H×W in [0, 1]: for all detections, or for the object in `box` or at `point`.

    Where the detector found nothing, that is its best candidate there. With nothing to show the
    map is all zero, and a logged warning says why. `conf` and `size` are as for the detector.
    The folder `out` gets the files that `uavdemo explain` writes.
    """
    question = Question(box, point, class_name, method, layer)  # type: ignore[arg-type]
    explanation = Explanation(Explainer(detector, image, conf, size), question)
    if not explanation.answer.heat.grids:
        logging.getLogger("uavdemo").warning("%s: %s", detector.name, explanation.answer.statement)
    if out is not None:
        save([explanation], Path(out), "heatmap", Look(DEFAULT_COLOUR_MAP, DEFAULT_OPACITY))
    return explanation.answer.heat.array()


class Explanation:
    """One model's answer. The evidence costs more than the map, so it waits until it is read."""

    def __init__(self, explainer: Explainer, question: Question) -> None:
        self.explainer, self.question = explainer, question
        self.answer = answer(explainer, question)
        self.diagnosis = self.answer.diagnosis

    @property
    def outlines(self) -> list[Outline]:
        if not (diagnosis := self.diagnosis):
            return [Outline(box) for box in self.answer.found.xyxy.tolist()]
        detected = diagnosis.outcome in (Outcome.FOUND, Outcome.WRONG_CLASS)
        own = Outline(diagnosis.candidate.box.tolist(), dashed=not detected)
        rivals = [] if diagnosis.rival is None else [diagnosis.rival.tolist()]
        return [own, *(Outline(box, RIVAL_COLOUR) for box in rivals)]

    @cached_property
    def points(self) -> np.ndarray | None:
        if not self.diagnosis:
            return None
        candidate = self.diagnosis.candidate
        return sampling_points(self.explainer.forward(candidate.tile), candidate.cell)

    @cached_property
    def curves(self) -> Curves | None:
        if not (self.diagnosis and self.answer.heat.grids):
            return None
        candidate = self.diagnosis.candidate
        deletion = Deletion(self.explainer.forward(candidate.tile), candidate)
        if not deletion.intact:  # a sliver of a box, which no box fits again
            return None
        orders = {
            "hottest pixels first": deletion.of_heat(self.answer.heat),
            "a blob on the box": deletion.of_blob(),
            "random pixels around it": deletion.of_random(),
        }
        return Curves(REMOVED, {name: scores.tolist() for name, scores in orders.items()})

    def summary(self) -> dict[str, Any]:
        """Everything but the map, as JSON."""
        facts: dict[str, Any] = {
            "model": self.explainer.detector.name,
            "method": self.question.method,
            "layer": self.question.layer,
            "statement": self.answer.statement,
            "detections": len(self.answer.found),
        }
        if diagnosis := self.diagnosis:
            facts["object"] = {
                "outcome": diagnosis.outcome,
                "class": self.explainer.detector.classes[diagnosis.candidate.class_id],
                "score": diagnosis.score,
                "box": diagnosis.candidate.box.tolist(),
                "deletion": self.curves and {"removed": self.curves.removed, **self.curves.scores},
                "dcnv4_points": None if self.points is None else self.points.tolist(),
            }
        return facts


def view_of(explanations: Sequence[Explanation]) -> Region:
    """One window for all the models: the picture, or a square around what they say of an object."""
    question, size = explanations[0].question, np.array(explanations[0].explainer.size)
    if not question.is_about_one_object:
        return 0, 0, *explanations[0].explainer.size
    asked = question.point if question.box is None else question.box
    places = [asked, *(outline.box for each in explanations for outline in each.outlines)]
    corners = np.vstack([np.reshape(place, (-1, 2)) for place in places]).clip(0, size)  # type: ignore[arg-type]
    low, high = corners.min(axis=0), corners.max(axis=0)
    sides = np.minimum(max(math.ceil(2.5 * (high - low).max()), LEAST_VIEW), size)
    start = np.rint((low + high - sides) / 2).clip(0, size - sides).astype(int)
    (left, top), (right, bottom) = start.tolist(), (start + sides).tolist()
    return left, top, right, bottom


def save(explanations: Sequence[Explanation], folder: Path, name: str, look: Look) -> list[Path]:
    """The figure, each model's raw array and a summary. Their names tell the questions apart."""
    question, used = explanations[0].question, [e.explainer.detector for e in explanations]
    models, stem = [*map(file_name, unique_names(used))], _stem(name, question)
    heading = f"{question.method} on {question.layer}"
    heading += f", {question.class_name}" if question.class_name else ""
    draw = drawing.object_figure if question.is_about_one_object else drawing.picture_figure
    figures = draw(
        _panels(explanations, models), Words(heading, budget_warning(used)), look, FIGURE_FORMATS
    )
    summary = {"format": 1, "models": [each.summary() for each in explanations]}

    together = f"{stem}-{'-'.join(models)}"[:200]
    contents = dict(zip(FIGURE_FORMATS, figures, strict=True), json=json.dumps(summary).encode())
    files = [folder / f"{together}.{suffix}" for suffix in contents]
    arrays = [folder / f"{stem}-{model}.npy" for model in models]
    check_replaceable(files + arrays)
    for path, content in zip(files, contents.values(), strict=True):
        write_result(path, content)
    for path, each in zip(arrays, explanations, strict=True):
        with result_file(path) as draft:
            np.save(draft, each.answer.heat.array())
    return files + arrays


def _panels(explanations: Sequence[Explanation], models: Sequence[str]) -> list[Panel]:
    left, top, right, bottom = window = view_of(explanations)
    pixels = explanations[0].explainer.image[top:bottom, left:right]
    longest = max(pixels.shape[:2])
    if explanations[0].question.is_about_one_object:  # each pixel a square, under a smooth map
        zoom = max(OBJECT_SIDE // longest, 1)
        pixels, longest = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1), longest * zoom
    width, height = (
        math.ceil(side * min(PICTURE_SIDE / longest, 1)) for side in pixels.shape[1::-1]
    )
    pixels = resize(pixels, width, height)
    return [
        Panel(
            f"{model}: {each.diagnosis.outcome}" if each.diagnosis else model,
            each.answer.statement,
            window,
            pixels,
            each.answer.heat.draw(window, (width, height)) if each.answer.heat.grids else None,
            each.outlines,
            each.points,
            each.curves,
        )
        for model, each in zip(models, explanations, strict=True)
    ]


def _stem(name: str, question: Question) -> str:
    place = question.point if question.box is None else question.box
    parts = [question.method, question.layer, (question.class_name or "")[:20]]
    parts += [] if place is None else [f"{value:.0f}" for value in np.ravel(place)]
    return name[:60] + re.sub(r"[^\w+]+", "-", "-" + " ".join(parts).strip()).lower()
