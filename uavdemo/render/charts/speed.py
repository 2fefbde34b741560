"""Accuracy against what it costs, with a curve for each model over its input sizes."""

import textwrap
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from uavdemo.metrics.results import AP50, Result
from uavdemo.render.charts.canvas import FAINT, add_legend
from uavdemo.render.findings import at_equal_time
from uavdemo.render.report import Report, size_in_words
from uavdemo.render.scores import COST_COLUMNS, ap_cells, cost_cells, size_cell, timing_note
from uavdemo.render.table import Table, printable


def draw_speed(figure: Figure, report: Report) -> None:
    figure.set_figheight(5)
    time, work = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    ran = sorted((each for each in _results(report) if each.run), key=lambda each: each.size or 0)
    sizes = dict.fromkeys(map(size_in_words, ran))
    markers = dict(zip(sizes, cycle("o^sDvP")))
    _draw_curves(time, report, "latency_ms", markers)
    _draw_curves(work, report, "gflops", markers)
    keys = [Line2D([], [], color=FAINT, marker=each, linestyle="") for each in markers.values()]
    time.legend(keys, markers, title="Input size")
    how = textwrap.wrap(printable(" ".join(timing_note(_results(report)))), 85, max_lines=4)
    time.set(xlabel="\n".join(["Milliseconds per picture", *how]), ylabel="mAP50 (%)")
    work.set_xlabel("GFLOPs on a square of the input size")
    add_legend(figure, report, sized=False)


def _draw_curves(axes: Axes, report: Report, cost: str, markers: dict[str, str]) -> None:
    for name in report.shown:
        known = [result for result in report.curves[name] if getattr(result.run, cost, None)]
        places = [(getattr(result.run, cost), result.ap[0, AP50] * 100) for result in known]
        colour = report.colours[name]
        if places:
            axes.plot(*zip(*places, strict=True), color=colour, linewidth=1.8)
        for result, place in zip(known, places, strict=True):
            axes.plot(*place, markers[size_in_words(result)], color=colour, markersize=7)
    if not axes.lines:
        axes.text(
            0.5, 0.5, "unknown for these models", transform=axes.transAxes, color=FAINT, ha="center"
        )
        axes.set_xticks([])
        return
    axes.set_xscale("log")
    axes.margins(0.1)
    least, most = axes.get_xlim()
    steps = [1] if most > 300 * least else [1, 2, 5] if most > 4 * least else range(1, 10)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()


def speed_table(report: Report) -> Table:
    results = _results(report)
    rows = [
        [report.called(each.name), size_cell(each), *ap_cells(each), *cost_cells(each)]
        for each in results
    ]
    columns = ["model", "size", "mAP50", "mAP50-95", *COST_COLUMNS]
    notes = [*at_equal_time(report), *timing_note(results)]
    return Table("Accuracy and cost", columns, rows, notes=notes, keys=2)


def _results(report: Report) -> list[Result]:
    return [result for name in report.shown for result in report.curves[name]]
