"""Average precision by class, and by kind of object and picture, each with its differences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavdemo.metrics.results import AP50, METRICS, Result
from uavdemo.metrics.subsets import ALL, CROWDED, DARK, OCCLUSIONS, SIZES
from uavdemo.render.charts.canvas import (
    FAINT,
    MOST_CLASSES,
    add_legend,
    fit_bars,
    grouped_bars,
    label,
    offsets,
)
from uavdemo.render.findings import few_objects, method
from uavdemo.render.report import Report
from uavdemo.render.scores import GAP_COLUMNS, ap_cell, gap_cells
from uavdemo.render.table import Cell, Table

_KINDS = ((ALL,), tuple(SIZES), OCCLUSIONS, (DARK, CROWDED))


class _Part(NamedTuple):
    """A group of bars."""

    name: str
    objects: int
    row: int
    subset: str
    warning: str | None = None

    @property
    def title(self) -> str:
        return self.name + " †" * bool(self.warning)

    def ap(self, result: Result, metric: int) -> float:
        return result.subsets[self.subset].ap[self.row, metric]


def draw_classes(figure: Figure, report: Report, metric: int) -> None:
    rows = [0, *report.commonest(MOST_CLASSES)]
    bars = _draw(figure, report, _classes(report, rows), metric)
    if len(rows) < len(report.row_names):
        bars.set_xlabel(f"{METRICS[metric]} (%); the {MOST_CLASSES} commonest classes")


def class_table(report: Report, metric: int) -> Table:
    parts = _classes(report, range(len(report.row_names)))
    return _table(f"{METRICS[metric]} by class", "class", report, parts, [metric])


def draw_subsets(figure: Figure, report: Report) -> None:
    parts = _subsets(report)
    bars = _draw(figure, report, parts, AP50)
    kinds = [next(at for at, kind in enumerate(_KINDS) if part.subset in kind) for part in parts]
    for axes in figure.axes:
        for place in np.flatnonzero(np.diff(kinds)):
            axes.axhline(place + 0.5, color=FAINT, linewidth=0.5)
    if any(part.warning for part in parts):
        bars.set_xlabel("AP50 (%)\n†: the mean includes classes with only a few objects")


def subset_table(report: Report) -> Table:
    return _table("AP by kind of object and picture", "among", report, _subsets(report), [1, AP50])


def _classes(report: Report, rows: Sequence[int]) -> list[_Part]:
    names, objects = report.row_names, report.objects.tolist()
    return [_Part(names[row], objects[row], row, ALL) for row in rows]


def _subsets(report: Report) -> list[_Part]:
    """Those that every model has: results stored by an earlier version have fewer."""
    results = [report.result_of(name) for name in (*report.shown, *report.baselines.values())]
    parts = []
    for name in (name for kind in _KINDS for name in kind):
        if all(name in result.subsets for result in results):
            counts = max((result.subsets[name].objects.sum(axis=1) for result in results), key=sum)
            objects = int(counts[report.row - 1] if report.row else counts.sum())
            parts.append(_Part(name, objects, report.row, name, few_objects(report, name)))
    return parts


def _draw(figure: Figure, report: Report, parts: list[_Part], metric: int) -> Axes:
    fit_bars(figure, len(parts), report)
    widths = [3, 2] if report.baselines else [1]
    [(bars, *gaps)] = figure.subplots(
        1, len(widths), width_ratios=widths, sharey=True, squeeze=False
    )
    titles = [
        label(part.title)
        + f"\n{part.objects:,} object{'s' * (part.objects > 1)}" * bool(part.objects)
        for part in parts
    ]
    grouped_bars(bars, titles, lambda result: [p.ap(result, metric) * 100 for p in parts], report)
    bars.get_yticklabels()[0].set_fontweight("bold")
    bars.set_xlabel(f"{METRICS[metric]} (%)")
    for axes in gaps:
        _draw_differences(axes, report, parts, metric)
    add_legend(figure, report, against=True)
    return bars


def _draw_differences(axes: Axes, report: Report, parts: list[_Part], metric: int) -> None:
    shifts, _ = offsets(len(report.shown))
    for shift, name in zip(shifts, report.shown, strict=True):
        if name not in report.baselines:
            continue
        gaps = [report.difference(name, part.row, metric, part.subset) for part in parts]
        change, low, high = np.array([(gap.change, gap.low, gap.high) for gap in gaps]).T * 100
        places, colour = np.arange(len(parts)) + shift, report.colours[name]
        fills = [colour if gap.verdict in ("better", "worse") else "white" for gap in gaps]
        axes.hlines(places, low, high, color=colour)
        axes.scatter(change, places, 30, fills, edgecolors=colour, zorder=3)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    first, *others = set(report.baselines.values())
    baseline = "its baseline" if others else label(report.label(first))
    axes.set_xlabel(
        f"Points against {baseline}, with 95% interval\nhollow: not distinguishable from noise"
    )
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _table(title: str, key: str, report: Report, parts: list[_Part], metrics: list[int]) -> Table:
    """The differences are in the last of the metrics."""
    columns = [key, "model", "objects", *(METRICS[metric] for metric in metrics)]
    if report.baselines:
        columns += ["against", f"{METRICS[metrics[-1]]} difference", *GAP_COLUMNS]
    rows = []
    for part in parts:
        for name in report.shown:
            result = report.result_of(name)
            uncounted = not part.objects and not np.isnan(part.ap(result, metrics[0]))
            cells: list[Cell] = [part.title, report.label(name), "" if uncounted else part.objects]
            cells += [ap_cell(result, part.row, metric, part.subset) for metric in metrics]
            if baseline := report.baselines.get(name):
                gap = report.difference(name, part.row, metrics[-1], part.subset)
                cells += [report.label(baseline), *gap_cells(gap)]
            rows.append(cells + [""] * (len(columns) - len(cells)))
    notes = [part.warning for part in parts if part.warning]
    notes += [method(report)] if report.baselines else []
    return Table(title, columns, rows, notes=notes, keys=2)
