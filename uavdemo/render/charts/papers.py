"""Our measurements beside what the papers report for the same architectures, at their sizes."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from uavdemo.metrics.results import METRICS
from uavdemo.render.charts.canvas import NEUTRAL, label
from uavdemo.render.claims import beside_papers, caveat
from uavdemo.render.report import Report


def draw_papers(figure: Figure, report: Report) -> None:
    results, rows = zip(*beside_papers(report), strict=True)
    figure.set_figheight(2.2 + 0.6 * len(rows))
    places, colours = np.arange(len(rows)), list(map(report.colour, results))
    names = [f"{label(report.called(each.name))}\nat {each.size} px" for each in results]
    for metric, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        ours = [result.ap[0, metric] * 100 for result in results]
        theirs = [(row.map50, row.map50_95)[metric] for row in rows]
        measured = axes.barh(places - 0.2, ours, 0.36, color=colours)
        reported = axes.barh(
            places + 0.2, theirs, 0.36, color="white", edgecolor=colours, hatch="////"
        )
        axes.bar_label(measured, fmt="{:.1f}", padding=2, fontsize=8.5)
        sources = [
            f"{value:.1f}, paper {row.paper}" for value, row in zip(theirs, rows, strict=True)
        ]
        axes.bar_label(reported, sources, padding=2, fontsize=8.5, style="italic")
        axes.set_yticks(places, names)
        axes.set(
            xlabel=f"m{METRICS[metric]} (%)",
            xlim=(0, max(ours + theirs) * 1.4),
            ylim=(len(rows) - 0.5, -0.5),
        )
        axes.grid(axis="x")
    legend = [
        Patch(color=NEUTRAL, label="measured here"),
        Patch(facecolor="white", edgecolor=NEUTRAL, hatch="////", label="as the paper reports it"),
    ]
    note = textwrap.fill(" ".join(caveat(report)), 150)
    figure.legend(handles=legend, loc="outside lower center", ncols=2, title=note)
