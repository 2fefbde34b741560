"""Explanations as the JSON that the viewer in the browser draws."""

from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from uavdemo.comparison.objects import Object
from uavdemo.explain.diagnosis import format_score
from uavdemo.explain.explanation import Answer, Explanation
from uavdemo.explain.files import marks
from uavdemo.explain.heat import Heat
from uavdemo.explain.options import COLOUR_MAPS, LAYERS_KEY
from uavdemo.render import heat as drawing
from uavdemo.render.style import model_colours
from uavdemo.ui.assets import data_url
from uavdemo.ui.explain.state import Query, Scene

MOST_CHOICES = 6


def picture(scene: Scene) -> dict[str, Any]:
    truth, models = scene.comparison.truth, scene.comparison.models
    facts = [f"with labels, by the {truth.protocol.name} protocol" if truth else "without labels"]
    if rules := scene.comparison.class_map.rules:
        facts.append(f"class rules: {'; '.join(rules)}")
    return {
        "name": scene.setup.picture and scene.setup.picture.name,
        "facts": " · ".join(facts),
        "size": scene.shape,
        "layers": scene.images,
        "models": [{"name": name, "colour": c} for name, c in model_colours(models).items()],
        "colour_maps": {name: drawing.colour_table(name).tolist() for name in COLOUR_MAPS},
        "brightness": drawing.BRIGHTNESS,
        "point_colour": drawing.POINT_COLOUR,
    }


def whole(query: Query, explanation: Explanation) -> dict[str, Any]:
    comparison, panels = query.scene.comparison.at(query.thresholds), []
    for answer in explanation.answers:
        drawn = set(answer.boxes)
        ids = [each.id for each, box in comparison.boxes(answer.model) if box.box in drawn]
        panels.append(_panel(explanation, answer) | {"objects": ids})
    return {
        "panels": panels,
        "method": f"These maps are by {explanation.description} {LAYERS_KEY}",
        "warning": " ".join(explanation.notes),
    }


def one_object(explanation: Explanation) -> dict[str, Any]:
    subject, (outlines, cross) = explanation.subject, marks(explanation)
    assert subject
    others = [each for each in subject.choices if each.id != subject.object.id]
    has_points = any(each.points is not None for each in explanation.answers)
    return {
        "panels": [_panel(explanation, each) | _about_object(each) for each in explanation.answers],
        "title": _title(subject.object),
        "others": [{"id": each.id, "title": _title(each)} for each in others[:MOST_CHOICES]],
        "view": explanation.view,
        "outlines": list(map(asdict, outlines)),
        "cross": cross,
        "method": explanation.description,
        "key": f"{drawing.BOXES_KEY} {drawing.POINTS_KEY * has_points}",
    }


def _panel(explanation: Explanation, answer: Answer) -> dict[str, Any]:
    return {
        "statement": answer.statement,
        "setting": answer.setting,
        "grids": _grids(answer.heat),
        "outlines": list(map(asdict, explanation.outlines(answer))),
    }


def _about_object(answer: Answer) -> dict[str, Any]:
    assert answer.diagnosis
    advice, curves = answer.advice, answer.curves
    return {
        "outcome": answer.diagnosis.outcome,
        "correct": answer.diagnosis.correct,
        "advice": advice.statement if advice else "",
        "wants_advice": answer.diagnosis.wants_advice,
        "remedies": [each.words for each in advice.remedies] if advice else [],
        "points": [] if answer.points is None else answer.points.tolist(),
        "curves": curves and data_url("image/svg+xml", drawing.curves_chart(curves)),
    }


def _title(each: Object) -> str:
    left, top, right, bottom = each.box
    bests = [opinion.best for opinion in each.opinions.values() if opinion.best]
    what = "a place without a box"
    if each.label:
        what = f"labelled {each.label.class_name}"
    elif bests:
        best = max(bests, key=lambda box: box.score)
        what = f"{best.class_name} {format_score(best.score)}"
    return f"{what}, {right - left:.0f}×{bottom - top:.0f} px"


def _grids(heat: Heat) -> list[dict[str, Any]]:
    """Each as a grey PNG with one pixel for a cell."""
    strongest, grids = heat.strongest, []
    for grid in heat.grids:
        greys = np.rint(grid.cells / strongest * 255).astype(np.uint8)
        url = data_url("image/png", cv2.imencode(".png", greys)[1].tobytes())
        place = {"region": grid.region, "corner": grid.corner, "cell": grid.cell_size}
        grids.append({"url": url} | place)
    return grids
