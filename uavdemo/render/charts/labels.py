"""The dataset itself: how many objects of each class, how large, and where."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from uavdemo.metrics.results import SIZE_BINS
from uavdemo.metrics.subsets import SIZES
from uavdemo.render.charts.canvas import MOST_CLASSES, NEUTRAL, label
from uavdemo.render.report import Report
from uavdemo.render.table import Table


def draw_labels(figure: Figure, report: Report) -> None:
    statistics = report.evaluation.statistics
    classes, sizes, centres = figure.subplots(1, 3)
    rows = report.commonest(MOST_CLASSES)
    figure.set_figheight(max(4, 1.2 + 0.2 * len(rows)))

    counts = statistics.sizes.sum(axis=1)[np.array(rows, dtype=int) - 1]
    bars = classes.barh(range(len(rows)), counts, color=NEUTRAL)
    classes.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=8)
    classes.set_yticks(range(len(rows)), [label(report.row_names[row]) for row in rows])
    classes.set(title="Objects by class", xlim=(0, counts.max(initial=1) * 1.25))
    classes.locator_params(axis="x", nbins=4, integer=True)
    classes.invert_yaxis()

    sizes.stairs(statistics.size_histogram.sum(axis=0), SIZE_BINS, fill=True, color=NEUTRAL)
    sizes.set(title="Objects by size", xlabel="Square root of the box's area (px)", xscale="log")
    ticks = [2, 8, 16, 32, 96, 512]
    sizes.set_xticks(ticks, list(map(str, ticks)))
    sizes.xaxis.set_minor_locator(NullLocator())
    sizes.locator_params(axis="y", integer=True)
    sizes.grid(axis="x")

    most = statistics.centres.max(initial=1)
    image = centres.imshow(
        statistics.centres, "cividis", extent=(0, 1, 1, 0), vmin=0, vmax=most, interpolation="none"
    )
    centres.set(title="Centres of objects", xlabel="Across the picture", ylabel="Down the picture")
    figure.colorbar(image, shrink=0.6, label="Objects")


def label_table(report: Report) -> Table:
    sizes = report.evaluation.statistics.sizes
    counts = [sizes.sum(axis=0).tolist(), *sizes.tolist()]
    rows = [[name, sum(row), *row] for name, row in zip(report.row_names, counts, strict=True)]
    return Table("Labelled objects", ["class", "objects", *SIZES], rows)
