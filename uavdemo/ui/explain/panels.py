"""A request's explanations, as the JSON that the viewer in the browser draws."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import supervision as sv

from uavdemo.data.pictures import read_image
from uavdemo.errors import InputError
from uavdemo.explain.explainer import Explainer, detect
from uavdemo.explain.explanation import Explanation, view_of
from uavdemo.explain.heat import Heat
from uavdemo.explain.options import COLOUR_MAPS, METHODS
from uavdemo.models.card import budget_warning
from uavdemo.render import heat as drawing
from uavdemo.render.style import model_colour
from uavdemo.ui.assets import data_url
from uavdemo.ui.explain.visit import Request, Visit
from uavdemo.ui.handlers import on_gpu, seconds_for_picture
from uavdemo.ui.layers import browser_layers
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings

Side = Explanation | InputError  # a model that cannot answer leaves the other's panel standing


class Panels:
    def __init__(self, settings: Settings, visit: Visit, request: Request) -> None:
        if not request.picture.exists():
            raise InputError(f"{request.picture.name}: the upload has expired; open it again")
        self.request = request
        self.detectors = [get_detector(key, settings) for key in request.keys]
        wanted = [(request.picture, key, request.conf) for key in request.keys]
        found = {each: boxes for each, boxes in visit.found.items() if each in wanted}
        if missing := [each for each in dict.fromkeys(wanted) if each not in found]:
            keys = [key for _, key, _ in missing]
            fresh = _detect(request.picture, keys, request.conf, settings)
            found.update(zip(missing, fresh, strict=True))
        visit.found, self.found = found, [found[each] for each in wanted]
        self.image = read_image(request.picture, settings.limits.pixels)

    def explain(self, request: Request) -> list[Side]:
        sides: list[Side] = []
        for detector, found in zip(self.detectors, self.found, strict=True):
            try:
                explainer = Explainer(detector, self.image, request.conf, found=found)
                sides.append(Explanation(explainer, request.question))
            except InputError as error:
                sides.append(error.with_traceback(None))
        return sides

    def picture(self) -> dict[str, Any]:
        return {
            "name": self.request.picture.name,
            "size": self.image.shape[1::-1],
            "layers": browser_layers(self.request.picture, self.image),
            "colour_maps": {name: drawing.colour_table(name).tolist() for name in COLOUR_MAPS},
            "brightness": drawing.BRIGHTNESS,
        }

    def whole(self) -> dict[str, Any]:
        sides, method = self.explain(self.request), self.request.question.method
        panels = self._panels(sides)
        for panel, side, found in zip(panels, sides, self.found, strict=True):
            shown = side.answer.found if isinstance(side, Explanation) else found
            panel["names"] = list(map(str, shown.data.get("class_name", ())))
            panel["outlines"] = [asdict(drawing.Outline(box)) for box in shown.xyxy.tolist()]
        return {
            "panels": panels,
            "method": f"{method}: {METHODS[method]}",
            "warning": budget_warning(self.detectors),
        }

    def one_object(self, sides: list[Side], evidence: bool) -> dict[str, Any]:
        panels, answered = self._panels(sides), answers_among(sides)
        for panel, side in zip(panels, sides, strict=True):
            if not (isinstance(side, Explanation) and side.diagnosis):
                continue
            panel["outcome"] = side.diagnosis.outcome
            panel["outlines"] = list(map(asdict, side.outlines))
            panel["points"] = [] if side.points is None else side.points.tolist()
            if evidence and side.curves:
                panel["curves"] = data_url("image/svg+xml", drawing.curves_chart(side.curves))
        return {
            "panels": panels,
            "view": view_of(answered) if answered else (0, 0, *self.image.shape[1::-1]),
            "point_colour": drawing.POINT_COLOUR,
            "points_key": drawing.POINTS_KEY,
            "complete": evidence,
        }

    def _panels(self, sides: list[Side]) -> list[dict[str, Any]]:
        return [
            {"name": detector.name, "colour": model_colour(detector.name)}
            | (
                {"statement": side.answer.statement, "grids": _grids(side.answer.heat)}
                if isinstance(side, Explanation)
                else {"statement": f"{side}.", "grids": []}
            )
            for detector, side in zip(self.detectors, sides, strict=True)
        ]


def answers_among(sides: list[Side]) -> list[Explanation]:
    return [side for side in sides if isinstance(side, Explanation)]


@on_gpu(seconds_for_picture)
def _detect(picture: Path, keys: list[str], conf: float, settings: Settings) -> list[sv.Detections]:
    """Only this takes a GPU. Maps are made in the app's own process, which can keep its passes."""
    image = read_image(picture, settings.limits.pixels)
    return [detect(get_detector(key, settings), image, conf) for key in keys]


def _grids(heat: Heat) -> list[dict[str, Any]]:
    """Each as a grey PNG with one pixel for a cell."""
    strongest, grids = heat.strongest, []
    for grid in heat.grids:
        greys = np.rint(grid.cells / strongest * 255).astype(np.uint8)
        url = data_url("image/png", cv2.imencode(".png", greys)[1].tobytes())
        grids.append({"url": url, "region": grid.region, "cell": grid.cell_size})
    return grids
