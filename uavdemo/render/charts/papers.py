"""Our measurements beside what the papers report for the same architectures."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from uavdemo.metrics.published import Reported, reported_for
from uavdemo.metrics.results import METRICS
from uavdemo.render.charts.canvas import NEUTRAL, label
from uavdemo.render.showing import Showing
from uavdemo.render.table import Table, points


def reported_rows(showing: Showing) -> dict[str, Reported]:
    """By model on show. The papers scored VisDrone val, so on other data there are none."""
    names = [name for name in showing.analyses if name in showing.cards and showing.is_visdrone_val]
    return {name: row for name in names if (row := reported_for(showing.cards[name].architecture))}


def draw_papers(figure: Figure, showing: Showing) -> None:
    rows = reported_rows(showing)
    figure.set_figheight(1.8 + 0.6 * len(rows))
    places, colours = np.arange(len(rows)), [showing.colours[name] for name in rows]
    for metric, axes in enumerate(figure.subplots(1, len(METRICS), sharey=True)):
        ours = [showing.analyses[name].ap[0, metric] * 100 for name in rows]
        theirs = [(row.map50, row.map50_95)[metric] for row in rows.values()]
        measured = axes.barh(places - 0.2, ours, 0.36, color=colours)
        reported = axes.barh(
            places + 0.2, theirs, 0.36, color="white", edgecolor=colours, hatch="////"
        )
        axes.bar_label(measured, fmt="{:.1f}", padding=2, fontsize=8.5)
        sources = [
            f"{value:.1f}, paper {row.paper}"
            for value, row in zip(theirs, rows.values(), strict=True)
        ]
        axes.bar_label(reported, sources, padding=2, fontsize=8.5, style="italic")
        axes.set_yticks(places, list(map(label, rows)))
        axes.set(
            xlabel=f"m{METRICS[metric]} (%)",
            xlim=(0, max(ours + theirs) * 1.3),
            ylim=(len(rows) - 0.5, -0.5),
        )
        axes.grid(axis="x")
    legend = [
        Patch(color=NEUTRAL, label="measured here"),
        Patch(
            facecolor="white",
            edgecolor=NEUTRAL,
            hatch="////",
            label="as the paper reports it, after other training",
        ),
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=2)


def paper_table(showing: Showing) -> Table:
    rows = [
        [
            name,
            *map(points, showing.analyses[name].ap[0]),
            row.map50,
            row.map50_95,
            f"paper {row.paper}, table {row.table}",
        ]
        for name, row in reported_rows(showing).items()
    ]
    measured = [f"measured m{metric} ({showing.protocol.name})" for metric in METRICS]
    reported = [f"reported m{metric}" for metric in METRICS]
    return Table("Measured and reported", ["model", *measured, *reported, "reported in"], rows)
