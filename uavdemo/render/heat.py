"""Heatmaps over their picture, and deletion curves, as figures for a paper."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from uavdemo.render.charts.canvas import FAINT, INK, NEUTRAL, WIDTH, render
from uavdemo.render.table import printable

BRIGHTNESS = (
    "Each map is scaled to its own hottest point: compare where the heat lies, not how bright"
    " it is."
)
POINTS_KEY = "Dots: where DCNv4 sampled, with areas by weight; a hollow dot's weight is negative."
BOXES_KEY = (
    "White: the model's box, dashed if it is not a detection. Yellow: the label. Cross: the point"
    " asked about."
)
BOX_COLOUR, RIVAL_COLOUR, LABEL_COLOUR, POINT_COLOUR = "#ffffff", "#ff3dcb", "#ffd60a", "#19e3ff"
PRINT_DPI = 300
_HEAT_LABEL = "heat, as a share of the map's hottest point"
_CURVE_STYLES = (("#b5179e", "-"), (INK, "--"), (NEUTRAL, ":"))


@dataclass(frozen=True)
class Look:
    colour_map: str
    opacity: float
    boxes: bool = True  # and every other mark on the picture


@dataclass(frozen=True)
class Words:
    heading: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Outline:
    box: Sequence[float]
    colour: str = BOX_COLOUR
    dashed: bool = False  # not among the detections


@dataclass(frozen=True)
class Curves:
    removed: Sequence[float]
    scores: Mapping[str, Sequence[float]]  # by the order of removal; the heatmap's comes first


@dataclass(frozen=True)
class Panel:
    title: str
    setting: str
    caption: str
    window: tuple[int, int, int, int]  # the part of the picture that `pixels` and `heat` show
    pixels: np.ndarray
    heat: np.ndarray | None
    outlines: Sequence[Outline] = field(default_factory=list)
    cross: tuple[float, float] | None = None
    points: np.ndarray | None = None  # N×3: x, y, weight
    curves: Curves | None = None


def colour_table(colour_map: str) -> np.ndarray:
    """256×3 uint8, from cold to hot."""
    return mpl.colormaps[colour_map](np.arange(256), bytes=True)[:, :3]


def overlay(pixels: np.ndarray, heat: np.ndarray, look: Look) -> np.ndarray:
    colours = colour_table(look.colour_map)[np.rint(heat * 255).astype(np.uint8)]
    return np.rint(pixels * (1 - look.opacity) + colours * look.opacity).astype(np.uint8)


def picture_figure(
    panels: Sequence[Panel], words: Words, look: Look, formats: Sequence[str]
) -> list[bytes]:
    """Whole pictures, two to a row."""

    def draw(figure: Figure) -> None:
        columns, rows = min(len(panels), 2), math.ceil(len(panels) / 2)
        height, width = panels[0].pixels.shape[:2]
        panel_height = min((WIDTH - 0.3) / columns * height / width, 7)
        figure.set_figheight(rows * (panel_height + 0.6) + 1.5)
        shown = [figure.add_subplot(rows, columns, at + 1) for at in range(len(panels))]
        for axes, panel in zip(shown, panels, strict=True):
            _show(axes, panel, look, line_width=0.4)
            axes.set_title(
                _wrapped(f"{panel.title} ({panel.setting})\n{panel.caption}", 140 // columns)
            )
        _finish(figure, shown, look, [*words.notes, BRIGHTNESS])

    return render(draw, printable(words.heading), formats)


def object_figure(
    panels: Sequence[Panel], words: Words, look: Look, formats: Sequence[str]
) -> list[bytes]:
    """A row for each model: the object under its heatmap, the deletion curves, and the words."""

    def draw(figure: Figure) -> None:
        figure.set_figheight(3.6 * len(panels) + 1.7)
        rows = figure.subplots(len(panels), 3, squeeze=False)
        for (picture, chart, text), panel in zip(rows, panels, strict=True):
            _show(picture, panel, look, line_width=1)
            picture.set_title(_wrapped(panel.title, 44), weight="bold")
            _plot_curves(chart, panel.curves)
            text.set_axis_off()
            said = _wrapped(f"At {panel.setting}:\n\n{panel.caption}", 46)
            text.text(0, 1, said, va="top", in_layout=False)
        has_points = any(panel.points is not None for panel in panels)
        keys = [BOXES_KEY, POINTS_KEY * has_points] if look.boxes else []
        _finish(figure, list(rows.flat), look, [*words.notes, *keys, BRIGHTNESS])

    return render(draw, printable(words.heading), formats)


def curves_chart(curves: Curves) -> bytes:
    """As a small SVG."""

    def draw(figure: Figure) -> None:
        figure.set_size_inches(3.7, 3.7)
        _plot_curves(figure.add_subplot(), curves)

    return render(draw, "Deletion: a faster fall is better", ["svg"])[0]


def _show(axes: Axes, panel: Panel, look: Look, line_width: float) -> None:
    left, top, right, bottom = panel.window
    pixels = panel.pixels if panel.heat is None else overlay(panel.pixels, panel.heat, look)
    axes.imshow(pixels, extent=(left, right, bottom, top))
    if look.boxes:
        for outline in panel.outlines:
            x1, y1, x2, y2 = outline.box
            rectangle = Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=outline.colour)
            rectangle.set(linestyle="--" if outline.dashed else "-")
            rectangle.set(linewidth=line_width if outline.colour == BOX_COLOUR else 1)
            axes.add_artist(rectangle)
        if panel.cross:
            axes.plot(*panel.cross, "+", color=POINT_COLOUR, markersize=10)
        _plot_points(axes, panel.points)
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()


def _plot_points(axes: Axes, points: np.ndarray | None) -> None:
    if points is None:
        return
    xs, ys, weights = points.T
    areas = 6 + 160 * np.abs(weights) / (np.abs(weights).max() or 1)
    fills = [POINT_COLOUR if weight > 0 else "none" for weight in weights]
    axes.scatter(xs, ys, areas, facecolors=fills, edgecolors=POINT_COLOUR, alpha=0.85)


def _plot_curves(axes: Axes, curves: Curves | None) -> None:
    if not curves:
        axes.set_axis_off()
        return
    for (name, scores), (colour, line) in zip(curves.scores.items(), _CURVE_STYLES, strict=True):
        axes.plot(np.multiply(curves.removed, 100), scores, line, color=colour, label=name)
    axes.set(xlabel="pixels removed, % of the box's area", ylabel="score", xlim=(0, 100))
    axes.set_ylim(0, 1.4 * max(map(max, curves.scores.values())))  # room for the legend
    axes.set_yticks([tick for tick in axes.get_yticks() if tick <= min(1, axes.get_ylim()[1])])
    axes.grid()
    axes.legend(loc="upper right", fontsize=8.5)


def _finish(figure: Figure, axes: list[Axes], look: Look, notes: Sequence[str]) -> None:
    mpl.rcParams["savefig.dpi"] = PRINT_DPI  # `render` restores it
    scale = ScalarMappable(cmap=look.colour_map)
    figure.colorbar(scale, ax=axes, location="bottom", shrink=0.4, aspect=40, label=_HEAT_LABEL)
    lines = [textwrap.fill(printable(note), 160) for note in notes if note]
    figure.supxlabel("\n".join(lines), fontsize=8.5, color=FAINT)


def _wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(printable(line), width) for line in text.split("\n"))
