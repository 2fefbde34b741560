"""Average precision by class and by object size."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavdemo.metrics.results import METRICS, SIZES
from uavdemo.render.charts.canvas import (
    FAINT,
    MOST_CLASSES,
    add_legend,
    fit_bars,
    grouped_bars,
    label,
    offsets,
)
from uavdemo.render.showing import Showing
from uavdemo.render.table import Cell, Table, points


def draw_classes(figure: Figure, showing: Showing, metric: int) -> None:
    rows = [0, *showing.commonest(MOST_CLASSES)]
    fit_bars(figure, len(rows), showing)
    widths = [3, 2] if showing.rivals else [1]
    bars, *gaps = figure.subplots(1, len(widths), sharey=True, width_ratios=widths, squeeze=False)[
        0
    ]
    values = {name: each.ap[rows, metric] * 100 for name, each in showing.analyses.items()}
    grouped_bars(bars, [label(showing.row_names[row]) for row in rows], values, showing)
    bars.get_yticklabels()[0].set_fontweight("bold")
    shown = f"; the {MOST_CLASSES} commonest classes" if len(rows) < len(showing.row_names) else ""
    bars.set_xlabel(f"{METRICS[metric]} (%){shown}")
    for axes in gaps:
        _draw_differences(axes, showing, rows, metric)
    add_legend(figure, showing)


def _draw_differences(axes: Axes, showing: Showing, rows: list[int], metric: int) -> None:
    shifts, _ = offsets(len(showing.analyses))
    for shift, rival in zip(shifts[1:], showing.rivals, strict=True):
        gaps = [showing.difference(rival, row, metric) for row in rows]
        change, low, high = np.array([(gap.change, gap.low, gap.high) for gap in gaps]).T * 100
        places, colour = np.arange(len(rows)) + shift, showing.colours[rival]
        fills = [colour if gap.verdict in ("better", "worse") else "white" for gap in gaps]
        axes.hlines(places, low, high, color=colour)
        axes.scatter(change, places, 30, fills, edgecolors=colour, zorder=3)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    axes.set_xlabel(
        f"Points against {label(showing.baseline)}, with 95% interval\n"
        "hollow: not distinguishable from noise"
    )
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def class_table(showing: Showing, metric: int) -> Table:
    columns = [
        "class",
        "objects",
        *(f"{name} {METRICS[metric]} ({showing.protocol.name})" for name in showing.analyses),
    ]
    for rival in showing.rivals:
        columns += [f"{rival} vs {showing.baseline}", "95% from", "95% to", "verdict"]
    rows = []
    for row, (name, objects) in enumerate(
        zip(showing.row_names, showing.objects.tolist(), strict=True)
    ):
        cells: list[Cell] = [name, objects]
        cells += [points(each.ap[row, metric]) for each in showing.analyses.values()]
        for gap in (showing.difference(rival, row, metric) for rival in showing.rivals):
            cells += [
                *(points(value, "+.1f", "") for value in (gap.change, gap.low, gap.high)),
                gap.verdict,
            ]
        rows.append(cells)
    return Table(f"{METRICS[metric]} by class", columns, rows)


def draw_sizes(figure: Figure, showing: Showing) -> None:
    fit_bars(figure, len(SIZES) + 1, showing)
    for metric, axes in enumerate(figure.subplots(1, len(METRICS), sharey=True)):
        values = {
            name: each.ap_by_size[:, showing.row, metric] * 100
            for name, each in showing.analyses.items()
        }
        grouped_bars(axes, [f"{size} px" for size in SIZES], values, showing)
        axes.set_xlabel(f"{METRICS[metric]} (%)")
    add_legend(figure, showing)


def size_table(showing: Showing) -> Table:
    columns = [
        f"{name} {metric} ({showing.protocol.name})"
        for name in showing.analyses
        for metric in METRICS
    ]
    rows = [
        [
            size,
            *(
                points(ap)
                for each in showing.analyses.values()
                for ap in each.ap_by_size[at, showing.row]
            ),
        ]
        for at, size in enumerate(SIZES)
    ]
    return Table("AP by object size", ["size (px)", *columns], rows)
