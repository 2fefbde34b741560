"""How many objects each model sees as a video goes on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from uavdemo.data.result_files import result_file
from uavdemo.render.style import model_colours


def save_timeline(
    path: Path,
    seconds: Sequence[float],
    counts: Mapping[str, Sequence[int]],
    input_sizes: Mapping[str, str],
) -> None:
    """A chart with one line for each model's name in `counts`."""
    figure = Figure(figsize=(12, 2.6), dpi=120)
    figure.subplots_adjust(left=0.06, right=0.99, bottom=0.19, top=0.88)
    axes = figure.subplots()
    lines = [
        axes.plot(seconds, counts[name], color=colour, marker="." if len(seconds) < 60 else "")[0]
        for name, colour in model_colours(counts).items()
    ]
    axes.set(
        xlabel="Seconds", ylabel="Detections", ylim=(0, 1 + 1.08 * max(map(max, counts.values())))
    )
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    titles = [f"{name}, {input_sizes[name]}" for name in counts]
    legend = axes.legend(lines, titles, loc=(0, 1), ncols=len(lines), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    with result_file(path) as draft:
        figure.savefig(draft)
