"""A training run's losses against the pixels it has seen."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from uavdemo.files import replacing
from uavdemo.render.style import model_colours


def save_curves(log: Sequence[Mapping[str, Any]], losses: Sequence[str], path: Path) -> None:
    figure = Figure((4 * len(losses), 3.4), layout="constrained")
    colours = model_colours(dict.fromkeys(row["model"] for row in log))
    for axes, loss in zip(figure.subplots(1, len(losses)), losses, strict=True):
        for model, colour in colours.items():
            points = [(row["pixels"] / 1e9, row[loss]) for row in log if row["model"] == model]
            axes.plot(*zip(*points, strict=True), ".-", color=colour, markersize=2)
        axes.set(title=f"{loss} loss", xlabel="billion pixels seen")
        axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(axes.lines, colours, frameon=False).get_texts():
        text.set_parse_math(False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)
