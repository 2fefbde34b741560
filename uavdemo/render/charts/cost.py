"""Accuracy against what it costs: time and parameters."""

from matplotlib.figure import Figure

from uavdemo.metrics.results import METRICS
from uavdemo.render.charts.canvas import FAINT, add_legend, label
from uavdemo.render.showing import Showing
from uavdemo.render.table import Cell, Table, number, points


def _costs(showing: Showing, name: str) -> tuple[float | None, float | None]:
    """Milliseconds, and millions of parameters."""
    if not (facts := showing.facts(name)):
        return None, None
    return facts.latency_ms, facts.parameters / 1e6


def draw_cost(figure: Figure, showing: Showing) -> None:
    known = filter(None, map(showing.facts, showing.analyses))
    setups = "; ".join(dict.fromkeys(f"{facts.runtime} on {facts.hardware}" for facts in known))
    titles = (f"Milliseconds per picture\n{label(setups, 80)}", "Million parameters")
    panels = figure.subplots(1, 2, sharey=True)
    for at, axes in enumerate(panels):
        costs = {name: cost for name in showing.analyses if (cost := _costs(showing, name)[at])}
        for name, cost in costs.items():
            place = cost, showing.analyses[name].ap[0, 1] * 100
            axes.scatter(*place, 90, showing.colours[name], zorder=3)
            axes.annotate(
                label(name), place, (0, 8), textcoords="offset points", ha="center", size=8.5
            )
        if not costs:
            axes.text(
                0.5,
                0.5,
                "unknown for these models",
                transform=axes.transAxes,
                ha="center",
                color=FAINT,
            )
        axes.set(xlabel=titles[at], xlim=(0, max(costs.values(), default=1) * 1.18))
        axes.margins(y=0.2)
        axes.grid()
    panels[0].set_ylabel("mAP50-95 (%)")
    add_legend(figure, showing)


def cost_table(showing: Showing) -> Table:
    rows: list[list[Cell]] = []
    for name, each in showing.analyses.items():
        latency, parameters = _costs(showing, name)
        setup = [facts.runtime, facts.hardware] if (facts := showing.facts(name)) else ["", ""]
        rows.append(
            [name, *map(points, each.ap[0]), number(latency), number(parameters, ".2f"), *setup]
        )
    scores = [f"m{metric} ({showing.protocol.name})" for metric in METRICS]
    return Table(
        "Accuracy and cost",
        ["model", *scores, "ms per picture", "million parameters", "runtime", "hardware"],
        rows,
    )
