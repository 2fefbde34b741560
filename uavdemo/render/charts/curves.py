"""Precision against recall, and F1 against confidence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uavdemo.metrics.results import CONFIDENCES, RECALLS, best_confidence
from uavdemo.render.charts.canvas import FAINT, add_legend, label
from uavdemo.render.report import Report
from uavdemo.render.table import ABSENT, Table, number

_SMALL_ROWS, _SMALL_COLUMNS = 3, 4


def draw_precision(figure: Figure, report: Report) -> None:
    """The chosen row large; beside the mean, the commonest classes small."""
    figure.set_figheight(5.4)
    others = [] if report.row else report.commonest(_SMALL_ROWS * _SMALL_COLUMNS)
    grid = figure.add_gridspec(
        _SMALL_ROWS, 1 + _SMALL_COLUMNS, width_ratios=[3.4, *[1] * _SMALL_COLUMNS]
    )
    large = figure.add_subplot(grid[:, 0] if others else grid[:, :])
    _draw_precision(large, report, report.row, 1.8)
    large.set(xlabel="Recall", ylabel="Precision at IoU 0.5")
    for at, row in enumerate(others):
        small = figure.add_subplot(grid[at // _SMALL_COLUMNS, 1 + at % _SMALL_COLUMNS])
        _draw_precision(small, report, row, 1.1)
        small.set(xticks=[], yticks=[])
        small.set_title(label(report.row_names[row], 17), fontsize=9)
    add_legend(figure, report)


def _draw_precision(axes: Axes, report: Report, row: int, width: float) -> None:
    for each in report.results.values():
        axes.plot(RECALLS, each.precision[row], color=report.colour(each), linewidth=width)
    _frame(axes, report, row, top=1.02)


def precision_table(report: Report) -> Table:
    curves = {name: each.precision[report.row] for name, each in report.results.items()}
    return _curve_table("Precision at IoU 0.5", "recall", RECALLS, curves)


def draw_f1(figure: Figure, report: Report) -> None:
    axes = figure.subplots()
    curves = {name: each.f1[report.row] for name, each in report.results.items()}
    lines, texts = [], []
    for name, each in report.results.items():
        f1 = curves[name]
        best, colour = best_confidence(f1, each.run), report.colour(each)
        peak = np.nan_to_num(np.interp(best, CONFIDENCES, f1))
        lines += axes.plot(CONFIDENCES, f1, color=colour, linewidth=1.8)
        texts.append(f"{label(name, 40)}: F1 {peak:.3f} at {best:.2f}" if peak else label(name))
        if peak:
            axes.plot([best, best], [0, peak], ":o", color=colour, markevery=[1], linewidth=1)
    _frame(axes, report, report.row, top=np.nan_to_num(list(curves.values())).max() * 1.15 or 1)
    axes.set(xlabel="Confidence threshold", ylabel="F1 at IoU 0.5")
    axes.legend(
        lines,
        texts,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        title="Best threshold",
        alignment="left",
    )


def f1_table(report: Report) -> Table:
    curves = {name: each.f1[report.row] for name, each in report.results.items()}
    return _curve_table("F1 at IoU 0.5", "confidence", CONFIDENCES, curves)


def _frame(axes: Axes, report: Report, row: int, top: float) -> None:
    axes.set(xlim=(0, 1), ylim=(0, top))
    axes.grid()
    if not report.objects[row]:
        axes.text(0.5, top / 2, ABSENT, ha="center", color=FAINT, style="italic")


def _curve_table(title: str, x_name: str, xs: np.ndarray, curves: dict[str, np.ndarray]) -> Table:
    rows = [
        [number(x, ".2f"), *(number(y, ".3f", ABSENT) for y in ys)]
        for x, *ys in zip(xs, *curves.values(), strict=True)
    ]
    return Table(title, [x_name, *curves], rows)
