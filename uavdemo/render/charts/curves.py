"""Precision against recall, and F1 against confidence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavdemo.metrics.results import CONFIDENCES, RECALLS, best_confidence
from uavdemo.render.charts.canvas import FAINT, add_legend, label
from uavdemo.render.showing import Showing
from uavdemo.render.table import ABSENT, Table, number

_SMALL_ROWS, _SMALL_COLUMNS = 3, 4


def draw_precision(figure: Figure, showing: Showing) -> None:
    """The chosen row large; beside the mean, the commonest classes small."""
    figure.set_figheight(5.4)
    others = [] if showing.row else showing.commonest(_SMALL_ROWS * _SMALL_COLUMNS)
    grid = figure.add_gridspec(
        _SMALL_ROWS, 1 + _SMALL_COLUMNS, width_ratios=[3.4, *[1] * _SMALL_COLUMNS]
    )
    large = figure.add_subplot(grid[:, 0] if others else grid[:, :])
    _draw_precision(large, showing, showing.row, 1.8)
    large.set(xlabel="Recall", ylabel="Precision at IoU 0.5")
    for at, row in enumerate(others):
        small = figure.add_subplot(grid[at // _SMALL_COLUMNS, 1 + at % _SMALL_COLUMNS])
        _draw_precision(small, showing, row, 1.1)
        small.set(xticks=[], yticks=[])
        small.set_title(label(showing.row_names[row], 17), fontsize=9)
    add_legend(figure, showing)


def _draw_precision(axes: Axes, showing: Showing, row: int, width: float) -> None:
    for name, each in showing.analyses.items():
        axes.plot(RECALLS, each.precision[row], color=showing.colours[name], linewidth=width)
    _frame(axes, showing, row, top=1.02)


def precision_table(showing: Showing) -> Table:
    curves = {name: each.precision[showing.row] for name, each in showing.analyses.items()}
    return _curve_table("Precision at IoU 0.5", showing, "recall", RECALLS, curves)


def draw_f1(figure: Figure, showing: Showing) -> None:
    axes = figure.subplots()
    curves = {name: each.f1[showing.row] for name, each in showing.analyses.items()}
    lines, texts = [], []
    for name, f1 in curves.items():
        best, peak, colour = best_confidence(f1), np.nan_to_num(f1).max(), showing.colours[name]
        lines += axes.plot(CONFIDENCES, f1, color=colour, linewidth=1.8)
        texts.append(f"{label(name)}: F1 {peak:.3f} at {best:.2f}" if peak else label(name))
        if peak:
            axes.plot([best, best], [0, peak], ":o", color=colour, markevery=[1], linewidth=1)
    _frame(axes, showing, showing.row, top=np.nan_to_num(list(curves.values())).max() * 1.15 or 1)
    axes.set(xlabel="Confidence threshold", ylabel="F1 at IoU 0.5")
    axes.legend(
        lines,
        texts,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        title="Best threshold",
        alignment="left",
    )


def f1_table(showing: Showing) -> Table:
    curves = {name: each.f1[showing.row] for name, each in showing.analyses.items()}
    return _curve_table("F1 at IoU 0.5", showing, "confidence", CONFIDENCES, curves)


def _frame(axes: Axes, showing: Showing, row: int, top: float) -> None:
    axes.set(xlim=(0, 1), ylim=(0, top))
    axes.grid()
    if not showing.objects[row]:
        axes.text(0.5, top / 2, ABSENT, ha="center", color=FAINT, style="italic")


def _curve_table(
    title: str, showing: Showing, x_name: str, xs: np.ndarray, curves: dict[str, np.ndarray]
) -> Table:
    rows = [
        [number(x, ".2f"), *(number(y, ".3f", ABSENT) for y in ys)]
        for x, *ys in zip(xs, *curves.values(), strict=True)
    ]
    return Table(title, [x_name, *(f"{name} ({showing.protocol.name})" for name in curves)], rows)
