"""Which method and layer explain best: where their peaks lie, and their deletion curves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uavdemo.data.pictures import read_image
from uavdemo.explain.answers import NEAR
from uavdemo.explain.candidates import Candidate
from uavdemo.explain.deletion import Deletion, score_left
from uavdemo.explain.explainer import Explainer
from uavdemo.inference.base import Detector
from uavdemo.render.table import Table, number, points

BLOB, RANDOM = ("a blob on the box", ""), ("random pixels around it", "")


@dataclass
class Record:
    """One entry per object."""

    on_target: list[bool] = field(default_factory=list)
    left: list[float] = field(default_factory=list)


class Study:
    def __init__(
        self, detector: Detector, methods: Sequence[str], layers: Sequence[str], deletion: bool
    ) -> None:
        self.detector, self.methods, self.layers = detector, methods, layers
        self.deletion = deletion
        self.records: dict[tuple[str, str], Record] = defaultdict(Record)
        self.window_errors: list[float] = []  # between a curve's first score and the object's

    def run(self, pictures: Iterable[Path], objects: int | None, conf: float | None = None) -> None:
        """On `objects` detections of each picture, drawn at random, or on all."""
        chance = np.random.default_rng(0)
        for picture in pictures:
            explainer = Explainer(self.detector, read_image(picture), conf)
            for layer in self.layers:
                explainer.check_layer(layer)
            for index in chance.permutation(len(explainer.found))[:objects].tolist():
                self._measure(explainer, explainer.candidate_behind(index))

    def _measure(self, explainer: Explainer, target: Candidate) -> None:
        deletion = Deletion(explainer.forward(target.tile), target) if self.deletion else None
        for layer in self.layers:
            heats = explainer.heats([target], self.methods, layer)
            for method, heat in zip(self.methods, heats, strict=True):
                record = self.records[method, layer]
                record.on_target.append(bool(heat.grids) and heat.distance_to(target.box) <= NEAR)
                if deletion and deletion.intact:
                    record.left.append(score_left(deletion.of_heat(heat)))
        if deletion and deletion.intact:
            self.records[BLOB].left.append(score_left(deletion.of_blob()))
            self.records[RANDOM].left.append(score_left(deletion.of_random()))
            self.window_errors.append(abs(deletion.intact - target.score))

    def rows(self) -> list[dict]:
        """As fractions. The margin is two standard errors of the difference from the blob."""
        blob = self.records.get(BLOB, Record()).left
        return [
            {
                "method": method,
                "layer": layer,
                "objects": len(record.on_target or record.left),
                "peak_on_object": _mean(record.on_target),
                "score_left": _mean(record.left),
                "margin": _margin(np.subtract(record.left, blob)) if layer else None,
            }
            for (method, layer), record in self.records.items()
        ]

    def table(self) -> Table:
        columns = ["method", "layer", "objects", f"peak within {NEAR} px, %", "score left, %", "±"]
        fractions = "peak_on_object", "score_left", "margin"
        rows = [
            [row["method"], row["layer"], row["objects"]]
            + [points(row[key], missing="") for key in fractions]
            for row in self.rows()
        ]
        title = self.detector.name
        if self.window_errors:
            error = number(_mean(self.window_errors), ".3f")
            title += f" (on average a curve starts {error} from the object's score)"
        return Table(title, columns, rows)


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _margin(values: np.ndarray) -> float | None:
    return float(2 * values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
