"""An explanation as a figure, a summary and raw arrays."""

import json
import math
import re
from pathlib import Path

import cv2
import numpy as np

from uavdemo.boxes import resize
from uavdemo.data.result_files import check_replaceable, result_file, write_result
from uavdemo.explain.explanation import Answer, Explanation
from uavdemo.explain.geometry import slices
from uavdemo.inference.tiling import Region
from uavdemo.models.names import file_name
from uavdemo.render import heat as drawing
from uavdemo.render.heat import Look, Outline, Panel, Words

FIGURE_FORMATS = ("png", "pdf")
LEAST_SIDE, MOST_SIDE = 1024, 2048  # pixels along a panel of a figure


def save(
    explanation: Explanation, image: np.ndarray, folder: Path, name: str, look: Look
) -> list[Path]:
    """All of them. Their names tell the questions apart."""
    contents = figure_files(explanation, image, name, look)
    arrays = {folder / f"{stem}.npy": each for stem, each in array_names(explanation, name).items()}
    check_replaceable([*(folder / each for each in contents), *arrays])
    files = [write_result(folder / each, content) for each, content in contents.items()]
    for path, answer in arrays.items():
        with result_file(path) as draft:
            np.save(draft, answer.heat.array())
    return [*files, *arrays]


def figure_files(
    explanation: Explanation,
    image: np.ndarray,
    name: str,
    look: Look,
    view: Region | None = None,
    chosen: Explanation | None = None,
) -> dict[str, bytes]:
    """The figure and the summary, by their names. `chosen` is an object to mark in the picture."""
    question = explanation.question
    heading = ", ".join(filter(None, [name, explanation.method, question.class_name]))
    words = Words(heading, (explanation.description, *explanation.notes))
    draw = drawing.object_figure if explanation.subject else drawing.picture_figure
    panels = _panels(explanation, image, view or explanation.view, chosen)
    summary = json.dumps({"format": 1, "models": explanation.summaries()}).encode()
    models = "-".join(file_name(each.model) for each in explanation.answers)
    stem = f"{_stem(name, explanation)}-{models}".encode()[:200].decode(errors="ignore")
    contents = zip(FIGURE_FORMATS, draw(panels, words, look, FIGURE_FORMATS), strict=True)
    return {f"{stem}.{suffix}": content for suffix, content in [*contents, ("json", summary)]}


def array_names(explanation: Explanation, name: str) -> dict[str, Answer]:
    """The answers by the name of their array, without a suffix."""
    stem = _stem(name, explanation)
    return {f"{stem}-{file_name(each.model)}": each for each in explanation.answers}


def marks(chosen: Explanation | None) -> tuple[list[Outline], tuple[float, float] | None]:
    """What shows the chosen object in the whole picture: its box, and the clicked point."""
    if not (chosen and chosen.subject):
        return [], None
    return [Outline(chosen.subject.object.box, drawing.POINT_COLOUR)], chosen.subject.point


def _panels(
    explanation: Explanation, image: np.ndarray, view: Region, chosen: Explanation | None
) -> list[Panel]:
    pixels = image[slices(view)]
    longest = max(pixels.shape[:2])
    if zoom := LEAST_SIDE // longest:  # each pixel a square, under a smooth map
        pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    elif longest > MOST_SIDE:
        width, height = (math.ceil(side * MOST_SIDE / longest) for side in pixels.shape[1::-1])
        pixels = resize(pixels, width, height)
    outlines, point = marks(chosen)
    return [
        Panel(
            f"{each.model}: {each.diagnosis.outcome}" if each.diagnosis else each.model,
            each.setting,
            f"{each.statement}\n{each.advice.statement}" if each.advice else each.statement,
            view,
            pixels,
            each.heat.draw(view, (pixels.shape[1], pixels.shape[0])) if each.heat.grids else None,
            explanation.outlines(each) + outlines,
            explanation.subject.point if explanation.subject else point,
            each.points,
            each.curves,
        )
        for each in explanation.answers
    ]


def _stem(name: str, explanation: Explanation) -> str:
    question, subject = explanation.question, explanation.subject
    layers = dict.fromkeys(each.layer for each in explanation.answers if each.layer)
    sizes = dict.fromkeys(str(each.size) for each in explanation.answers if each.size)
    parts = [*sizes, explanation.method, *layers, (question.class_name or "")[:20]]
    if subject:
        alone = question.object_id is None and subject.point
        parts += [f"{value:.0f}" for value in subject.asked or alone or subject.object.box]
    return name[:60] + re.sub(r"[^\w+]+", "-", "-" + " ".join(parts).strip()).lower()
