"""The look that all charts share, and the parts that several of them use."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from uavdemo.metrics.results import Result
from uavdemo.render.report import Report
from uavdemo.render.table import ABSENT, printable

WIDTH = 11  # inches
MOST_CLASSES = 24  # on one chart; its table has them all
INK, FAINT, NEUTRAL = "#222222", "#666666", "#8a94a3"
_CJK_FONTS = (
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans",
    "WenQuanYi Zen Hei",
)
_SAVING: dict[str, dict] = {"png": {"pil_kwargs": {"compress_level": 2}}}
_drawing = threading.Lock()  # matplotlib's settings belong to the whole process

warnings.filterwarnings("ignore", "Glyph .* missing from font")


@cache
def _style() -> dict:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": [
            "DejaVu Sans",
            *(name for name in _CJK_FONTS if name in installed),
            "sans-serif",
        ],
        "font.size": 9.5,
        "text.parse_math": False,  # a class may be called $5 or a_b
        "text.usetex": False,
        "text.color": INK,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.edgecolor": "#bbbbbb",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "xtick.color": FAINT,
        "ytick.color": FAINT,
        "xtick.labelcolor": INK,
        "ytick.labelcolor": INK,
        "legend.frameon": False,
        "svg.fonttype": "none",  # text stays text, in any script that the viewer has a font for
        "svg.hashsalt": "uavdemo",
        "pdf.fonttype": 42,
        "savefig.dpi": 160,
    }


def render(draw: Callable[[Figure], None], heading: str, formats: Sequence[str]) -> list[bytes]:
    """The figure in each of the formats: png, svg or pdf."""
    with _drawing, mpl.rc_context(_style()):
        figure = Figure(figsize=(WIDTH, 4.6), layout="constrained")
        figure.suptitle(heading, x=0.006, ha="left", fontsize=11)
        draw(figure)
        files = []
        for format in formats:
            figure.savefig(file := io.BytesIO(), format=format, **_SAVING.get(format, {}))
            drop_layout(figure)  # once is enough, and it takes half of the time
            files.append(file.getvalue())
        return files


def drop_layout(figure: Figure) -> None:
    """Not by "none", which leaves a placeholder for which the figure is still drawn twice."""
    with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)


def label(name: str, most: int = 26) -> str:
    name = printable(name)
    return name if len(name) <= most else f"{name[: most - 9]}…{name[-8:]}"


def add_legend(figure: Figure, report: Report, sized: bool = True, against: bool = False) -> None:
    """`against` names each model's baseline, where they have different ones."""
    names = []
    for name in report.shown:
        text = label(report.label(name) if sized else report.called(name), 40)
        if against and name in report.baselines and len(set(report.baselines.values())) > 1:
            text += f", against {label(report.called(report.baselines[name]))}"
        names.append(text)
    patches = [Patch(color=report.colours[name]) for name in report.shown]
    columns = min(len(names), 6, 140 // (8 + max(map(len, names))))
    figure.legend(patches, names, loc="outside lower center", ncols=columns)


def offsets(count: int) -> tuple[np.ndarray, float]:
    """Where each of `count` bars stands around its tick, and how thick it is."""
    thickness = 0.8 / count
    return (np.arange(count) - (count - 1) / 2) * thickness, thickness


def grouped_bars(
    axes: Axes,
    groups: Sequence[str],
    measure: Callable[[Result], ArrayLike],
    report: Report,
    spec: str = ".1f",
) -> None:
    """Horizontal bars: in each group, from the top, one for each model. NaN is marked absent."""
    places = np.arange(len(groups))
    values = np.array([measure(each) for each in report.results.values()], float)
    shifts, thickness = offsets(len(values))
    for shift, each, lengths in zip(shifts, report.results.values(), values, strict=True):
        bars = axes.barh(
            places + shift, np.nan_to_num(lengths), thickness * 0.92, color=report.colour(each)
        )
        texts = ["" if np.isnan(length) else format(length, spec) for length in lengths]
        for text in axes.bar_label(bars, texts, padding=2, fontsize=8):
            text.set_in_layout(False)
    for place in places[np.isnan(values).all(axis=0)]:
        axes.text(0, place, f" {ABSENT}", va="center", color=FAINT, style="italic")
    longest = np.nan_to_num(values).max(initial=0)
    axes.set(xlim=(0, longest * 1.1 or 1), ylim=(len(groups) - 0.5, -0.5))
    axes.set_yticks(places, groups)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def fit_bars(figure: Figure, groups: int, report: Report) -> None:
    """Make the figure as tall as its grouped bars need."""
    figure.set_figheight(max(3.2, 1.6 + groups * (0.1 + 0.145 * max(2, len(report.results)))))
