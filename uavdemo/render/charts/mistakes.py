"""What goes wrong: confused classes, and errors by kind."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavdemo.metrics.results import ERROR_KINDS
from uavdemo.render.charts.canvas import (
    INK,
    MOST_CLASSES,
    add_legend,
    fit_bars,
    grouped_bars,
    label,
)
from uavdemo.render.report import Report
from uavdemo.render.table import Cell, Table, number, points

_MOST_NUMBERED = 13  # with more classes, a cell is too small for its figure


def draw_confusion(figure: Figure, report: Report) -> None:
    columns = min(2, len(report.results))
    rows = ceil(len(report.results) / columns)
    figure.set_figheight(0.5 + 5.1 * rows)
    kept = [row - 1 for row in report.commonest(MOST_CLASSES)]
    names = [label(report.evaluation.classes[index], 18) for index in kept]
    for at, (name, each) in enumerate(report.results.items(), 1):
        shares = 100 * each.confusion / each.confusion.sum(axis=1, keepdims=True).clip(min=1)
        axes = figure.add_subplot(rows, columns, at)
        _draw_matrix(axes, shares[np.ix_([*kept, -1], [*kept, -1])], names)
        axes.set_title(f"{label(name, 40)}, at confidence {each.confidence:.2f}")
        axes.spines["top"].set(visible=True, color=report.colour(each), linewidth=3)


def _draw_matrix(axes: Axes, shares: np.ndarray, names: list[str]) -> None:
    edges = np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Greys", vmin=0, vmax=100)
    axes.set_xticks(
        range(len(shares)), [*names, "missed"], rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(shares)), [*names, "background"])
    axes.set(
        xlabel="Predicted as (% of the row)", ylabel="Labelled as", aspect=1, ylim=edges[[-1, 0]]
    )
    axes.tick_params(length=0, labelsize=8.5)
    if len(shares) <= _MOST_NUMBERED:
        for y, x in np.argwhere(shares > 0.5):
            colour = "white" if shares[y, x] > 55 else INK
            axes.text(
                x,
                y,
                f"{shares[y, x]:.0f}",
                ha="center",
                va="center",
                color=colour,
                size=8.5,
                in_layout=False,
            )


def confusion_table(report: Report) -> Table:
    """Counts, as a list: a matrix for a thousand classes would be a million cells of zeros."""
    classes = report.evaluation.classes
    labelled, predicted = [*classes, "(background)"], [*classes, "(missed)"]
    counts = np.stack([each.confusion for each in report.results.values()], axis=2)
    rows = [
        [labelled[y], predicted[x], *counts[y, x].tolist()]
        for y, x in np.argwhere(counts.any(axis=2))
    ]
    columns = [f"{name} at {each.confidence:.2f}" for name, each in report.results.items()]
    return Table("Confusion at IoU 0.5", ["labelled as", "predicted as", *columns], rows, keys=2)


def draw_errors(figure: Figure, report: Report) -> None:
    fit_bars(figure, len(ERROR_KINDS) + 1, report)
    costs, counts = figure.subplots(1, 2, sharey=True)
    grouped_bars(costs, ERROR_KINDS, lambda result: result.error_cost * 100, report)
    costs.set_xlabel("mAP50 points to gain by mending this kind alone")
    grouped_bars(counts, ERROR_KINDS, lambda result: result.error_counts, report, ",.0f")
    counts.set_xlabel("Errors at the model's best confidence")
    counts.locator_params(axis="x", integer=True)
    add_legend(figure, report)


def error_table(report: Report) -> Table:
    rows: list[list[Cell]] = [
        [
            kind,
            name,
            points(each.error_cost[at]),
            int(each.error_counts[at]),
            number(each.confidence, ".2f"),
        ]
        for at, kind in enumerate(ERROR_KINDS)
        for name, each in report.results.items()
    ]
    return Table(
        "Errors by kind", ["kind", "model", "mAP50 to gain", "count", "at confidence"], rows, keys=2
    )
