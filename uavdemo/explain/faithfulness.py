"""Which method and layer explain best: where their peaks lie, and what their pixels do."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from uavdemo.data.pictures import read_image
from uavdemo.explain import curves
from uavdemo.explain.cam.maps import choose_layer
from uavdemo.explain.explainer import NEAR, heat_of
from uavdemo.explain.geometry import grown, overlaps, sides
from uavdemo.explain.options import METHODS, OCCLUSION
from uavdemo.explain.passes import Passes, Target
from uavdemo.inference.base import Detector
from uavdemo.render.table import Table, number, points

BLOB, RANDOM = ("a blob on the box", None), ("random pixels around it", None)
APART = 32  # input pixels around each of the doubled boxes that are altered in one pass


@dataclass
class Record:
    """One entry per object."""

    on_target: list[bool] = field(default_factory=list)
    left: list[float] = field(default_factory=list)
    restored: list[float] = field(default_factory=list)
    cost: list[float] = field(default_factory=list)  # in detections of the same picture

    def judge(self, judge: curves.Judge, orders: list[np.ndarray]) -> None:
        self.left += map(curves.mean_share, judge.deletion(orders), judge.targets)
        self.restored += map(curves.mean_share, judge.insertion(orders), judge.targets)


class Study:
    def __init__(
        self,
        detector: Detector,
        methods: Sequence[str],
        layers: Sequence[str | None] = (None,),
        deletion: bool = True,
    ) -> None:
        self.detector, self.deletion = detector, deletion
        self.maps = dict.fromkeys(
            (method, None if method == OCCLUSION else choose_layer(detector, layer))
            for method in methods
            for layer in layers
        )
        self.records: dict[tuple[str, str | None], Record] = defaultdict(Record)

    def run(
        self,
        pictures: Iterable[Path],
        objects: int | None,
        conf: float | None = None,
        size: int | None = None,
    ) -> None:
        """On `objects` detections of each picture, drawn at random, or on all."""
        chance = np.random.default_rng(0)
        for picture in pictures:
            passes = Passes(self.detector, read_image(picture), size)
            found = self.detector(passes.image, conf, size)
            start = time.process_time()  # of a second call, which compiles nothing
            self.detector(passes.image, conf, size)
            seconds = max(time.process_time() - start, 1e-3)
            drawn = (
                passes.targets(found.select(chance.permutation(len(found)))) if len(found) else []
            )
            wanted = objects or len(drawn)
            for group in _well_apart(drawn):
                if targets := group[:wanted]:
                    self._measure(passes, targets, seconds)
                    wanted -= len(targets)

    def _measure(self, passes: Passes, targets: list[Target], seconds: float) -> None:
        judge = curves.Judge(passes, targets) if self.deletion else None
        for method, layer in self.maps:
            record, orders = self.records[method, layer], []
            for target in targets:
                start = time.process_time()
                heat = heat_of(passes, [target], method, layer)
                record.cost.append((time.process_time() - start) / seconds)
                record.on_target.append(bool(heat.grids) and heat.distance_to(target.box) <= NEAR)
                orders += [curves.hottest_first(heat, target)] if judge else []
            if judge and METHODS[method].singles_out:
                record.judge(judge, orders)
            else:  # its hottest pixels may lie on another of the objects
                for target, order in zip(targets, orders, strict=False):
                    record.judge(curves.Judge(passes, [target]), [order])
        if judge:
            self.records[BLOB].judge(judge, [*map(curves.blob, targets)])
            scattered = judge.deletion([*map(curves.scattered, targets)])
            self.records[RANDOM].left += map(curves.mean_share, scattered, targets)

    def rows(self) -> list[dict[str, Any]]:
        """As fractions. The margin is two standard errors of the difference from the blob."""
        blob = self.records.get(BLOB, Record()).left
        return [
            {
                "method": key[0],
                "layer": key[1] or "",
                "objects": len(record.on_target or record.left),
                "peak_on_object": _mean(record.on_target),
                "score_left": _mean(record.left),
                "margin": _margin(np.subtract(record.left, blob)) if key in self.maps else None,
                "of_blob": sum(record.left) / sum(blob) if blob else None,
                "score_restored": _mean(record.restored),
                "cost": _mean(record.cost),
                "highest_cost": max(record.cost, default=None),
            }
            for key, record in self.records.items()
        ]

    def table(self) -> Table:
        columns = ["method", "layer", "objects", f"peak within {NEAR} px, %", "score left, %", "±"]
        columns += ["of the blob's", "score restored, %", "time, in detections", "at most"]
        rows = [
            [row["method"], row["layer"], row["objects"]]
            + [points(row[key], missing="") for key in ("peak_on_object", "score_left", "margin")]
            + [number(row["of_blob"], ".2f"), points(row["score_restored"], missing="")]
            + [number(row["cost"]), number(row["highest_cost"])]
            for row in self.rows()
        ]
        return Table(f"{self.detector.name}, on {self.detector.runtime_name}", columns, rows)


def _well_apart(targets: Sequence[Target]) -> list[list[Target]]:
    """Groups that can be altered in one pass without touching one another."""

    def reach(target: Target) -> np.ndarray:
        return grown(target.box, sides(target.box) / 2 + APART * target.tile.shrink, np.inf)

    groups: list[list[Target]] = []
    for target in targets:
        for group in groups:
            if (
                group[0].tile == target.tile
                and not overlaps(reach(target), [*map(reach, group)]).any()
            ):
                group.append(target)
                break
        else:
            groups.append([target])
    return groups


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _margin(values: np.ndarray) -> float | None:
    return float(2 * values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
