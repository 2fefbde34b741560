"""A figure for a paper: labels and models across, pictures down, insets where they disagree."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from uavdemo.boxes import resize
from uavdemo.comparison.colours import AGREED_COLOUR
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.drawing import shrunk
from uavdemo.comparison.objects import Object
from uavdemo.comparison.outlines import Outline, Panel, difference_outlines, match_outlines
from uavdemo.data.result_files import write_result
from uavdemo.errors import InputError
from uavdemo.metrics.class_names import name_key
from uavdemo.render.charts.canvas import drop_layout, label, render
from uavdemo.render.table import printable

FILES = ("figure.pdf", "figure.png")
MOST_PICTURES = 12
INSETS = 3
PICTURE_SIDE, INSET_SIDE = 1200, 400  # pixels kept
# In inches. The width is that of a two-column page, unless the panels would get too small.
PAGE, LEAST_PANEL, GAP, LINE = 7.16, 1.3, 0.04, 0.115
FONT, DPI = 6, 400

Window = tuple[int, int, int, int]


@dataclass(frozen=True)
class Inset:
    about: Object
    window: Window
    pixels: np.ndarray


@dataclass(frozen=True)
class Row:
    """As much of one picture as the figure needs."""

    name: str
    comparison: Comparison
    shape: tuple[int, int]  # width and height
    picture: np.ndarray
    insets: list[Inset]

    @classmethod
    def of(cls, name: str, image: np.ndarray, comparison: Comparison) -> "Row":
        height, width = image.shape[:2]
        insets = [
            Inset(each, (x1, y1, x2, y2), shrunk(image[y1:y2, x1:x2], INSET_SIDE).copy())
            for (x1, y1, x2, y2), each in inset_windows(comparison, width, height).items()
        ]
        return cls(name, comparison, (width, height), shrunk(image, PICTURE_SIDE), insets)


def check_picture_count(count: int) -> None:
    if not 0 < count <= MOST_PICTURES:
        raise InputError(f"{count} pictures; a figure holds from 1 to {MOST_PICTURES}")


def inset_windows(comparison: Comparison, width: int, height: int) -> dict[Window, Object]:
    """Squares that do not overlap, around the surest disagreements, whoever is right in them."""

    def side_of(each: Object) -> float:
        x1, y1, x2, y2 = each.box
        return max(1.8 * (x2 - x1), 1.8 * (y2 - y1), max(width, height) / 40)

    windows: dict[Window, Object] = {}
    # Last come objects so large that an inset would hardly enlarge them.
    for each in sorted(comparison.differences, key=lambda o: side_of(o) > width / (2 * INSETS)):
        (x1, y1, x2, y2), side = each.box, round(min(side_of(each), width, height))
        left = round(min(max((x1 + x2 - side) / 2, 0), width - side))
        top = round(min(max((y1 + y2 - side) / 2, 0), height - side))
        apart = (
            left >= right or top >= bottom or left + side <= their_left or top + side <= their_top
            for their_left, their_top, right, bottom in windows
        )
        if side and all(apart):
            windows[left, top, left + side, top + side] = each
        if len(windows) == INSETS:
            break
    return windows


def save_figure(rows: Sequence[Row], folder: Path) -> list[Path]:
    """All rows compare the same models, under the same settings."""
    formats = [name.rpartition(".")[2] for name in FILES]
    files = render(lambda figure: _Sheet(figure, rows).draw(), "", formats)
    return [write_result(folder / name, file) for name, file in zip(FILES, files, strict=True)]


class _Sheet:
    """Lays the figure out from the top left, in inches."""

    def __init__(self, figure: Figure, rows: Sequence[Row]) -> None:
        self.figure, self.rows, self.models = figure, rows, rows[0].comparison.models
        self.labelled = any(row.comparison.truth for row in rows)
        self.columns = [None] * self.labelled + list(self.models)
        self.panel = max(PAGE / len(self.columns) - GAP, LEAST_PANEL)
        self.inset = (self.panel - (INSETS - 1) * GAP / 2) / INSETS
        self.width = len(self.columns) * (self.panel + GAP) + GAP
        self.caption = textwrap.wrap(_caption(rows), round(self.width * 21))
        used = sum(map(self._row_height, rows))
        self.height = used + LINE * (4 + len(self.caption))

    def draw(self) -> None:
        mpl.rcParams.update({"savefig.dpi": DPI, "font.size": FONT})  # `render` restores them
        drop_layout(self.figure)
        self.figure.set_size_inches(self.width, self.height)
        for column, model in enumerate(self.columns):
            name = label(model or "Labels", round(self.panel * 15))
            self._text(name, self._left(column) + self.panel / 2, GAP, ha="center", weight="bold")
        top = 1.5 * LINE
        legend: dict[str, str | None] = {}
        for row in self.rows:
            for column, model in enumerate(self.columns):
                panel = _panel(row.comparison, model)
                self._draw_cell(row, model, panel, self._left(column), top)
                legend |= {text.rpartition(" ")[0]: colour for text, colour in panel.legend}
            top += self._row_height(row)
        self._draw_legend(legend, top)
        for number, line in enumerate(self.caption):
            self._text(line, GAP, top + LINE * (2 + number))

    def _left(self, column: int) -> float:
        return GAP + column * (self.panel + GAP)

    def _picture_height(self, row: Row) -> float:
        return self.panel * min(row.shape[1] / row.shape[0], 1.5)

    def _row_height(self, row: Row) -> float:
        return self._picture_height(row) + bool(row.insets) * (self.inset + GAP / 2) + 2.6 * LINE

    def _draw_cell(self, row: Row, model: str | None, panel: Panel, x: float, y: float) -> None:
        height = self._picture_height(row)
        axes = self._show(
            row.picture, (0, 0, *row.shape), (x, y, self.panel, height), panel.outlines, 0.25
        )
        y += height + GAP / 2
        for number, inset in enumerate(row.insets):
            (left, top, right, bottom), letter = inset.window, "abc"[number]
            frame = Rectangle((left, top), right - left, bottom - top, fill=False, ec="w", lw=0.7)
            axes.add_patch(frame)
            inward = "left" if right < 0.9 * row.shape[0] else "right"
            _tag(axes, letter, (right if inward == "left" else left, top), inward)
            place = x + number * (self.inset + GAP / 2), y, self.inset, self.inset
            own = [each for each in panel.outlines if each.object_id == inset.about.id]
            enlarged = self._show(inset.pixels, inset.window, place, own, 0.8)
            claim = f"{letter}: {_claim(inset.about, model)}"
            _tag(enlarged, claim, (left, top), "left", 120 * self.inset / len(claim))
        y += bool(row.insets) * (self.inset + GAP / 2)
        counts = ", ".join(text for text, _ in panel.legend)
        comparison = row.comparison
        setting = (
            model and f"{comparison.size_of(model)}, confidence {comparison.thresholds[model]:g}"
        )
        lines = [counts, setting] if setting else [counts, row.name]
        if not self.labelled and model == self.models[0]:
            lines[1] = f"{row.name}; {setting}"
        for number, line in enumerate(lines):
            size = min(FONT - 0.5, 125 * self.panel / max(len(line), 1))  # so that it fits
            self._text(line, x, y + number * LINE * 0.9, size=size)

    def _show(
        self,
        pixels: np.ndarray,
        window: Window,
        place: tuple[float, float, float, float],
        outlines: Sequence[Outline],
        line_width: float,
    ) -> Axes:
        (left, top, right, bottom), (x, y, width, height) = window, place
        corner = x / self.width, 1 - (y + height) / self.height
        axes = self.figure.add_axes((*corner, width / self.width, height / self.height))
        rows, columns = pixels.shape[:2]
        zoom = DPI * min(width / columns, height / rows)
        if zoom < 3:  # closer than this, single pixels are the point
            pixels = resize(pixels, max(round(zoom * columns), 1), max(round(zoom * rows), 1))
        # Matplotlib's own resampling is slow, and would swell the PDF.
        axes.imshow(pixels, extent=(left, right, bottom, top), interpolation="none")
        patches = [_rectangle(each, line_width) for each in outlines]
        axes.add_collection(PatchCollection(patches, match_original=True), autolim=False)
        axes.set(xlim=(left, right), ylim=(bottom, top))
        axes.set_axis_off()
        return axes

    def _draw_legend(self, colours: dict[str, str | None], y: float) -> None:
        handles = [Patch(fc=colour, ec="#444444", lw=0.3) for colour in colours.values()]
        self.figure.legend(
            handles,
            list(map(printable, colours)),
            loc="upper left",
            bbox_to_anchor=(0, 1 - y / self.height),
            ncols=len(handles),
            handlelength=1,
        )

    def _text(self, text: str, x: float, y: float, **style: object) -> None:
        place = x / self.width, 1 - y / self.height
        self.figure.text(*place, printable(text), {"va": "top", **style})


def _panel(comparison: Comparison, model: str | None) -> Panel:
    if model:
        return (match_outlines if comparison.truth else difference_outlines)(comparison, model)
    boxes = [
        Outline(each.id, each.box, AGREED_COLOUR)
        for each in comparison.objects
        if each.label and name_key(each.label.class_name) not in comparison.hidden
    ]
    return Panel(boxes, [(f"labels {len(boxes)}", AGREED_COLOUR)] if comparison.truth else [])


def _claim(each: Object, model: str | None) -> str:
    if not model:
        return each.label.class_name if each.label else "no label"
    shown = each.opinions[model].shown
    return f"{shown[0].class_name} {shown[0].score:.2f}" if shown else "not found"


def _rectangle(outline: Outline, line_width: float) -> Rectangle:
    x1, y1, x2, y2 = outline.box
    style = {"lw": line_width * (1 + 0.5 * outline.bold), "ls": "--" if outline.dashed else "-"}
    return Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, ec=outline.colour, **style)  # type: ignore[arg-type]


def _tag(axes: Axes, text: str, corner: tuple[float, float], side: str, size: float = FONT) -> None:
    box = {"fc": "w", "ec": "none", "pad": 0.6}
    axes.text(*corner, printable(text), ha=side, va="top", size=min(size, FONT - 1), bbox=box)


def _caption(rows: Sequence[Row]) -> str:
    first = rows[0].comparison
    truth = next((row.comparison.truth for row in rows if row.comparison.truth), None)
    sentences = [
        "Insets: the surest disagreements on small objects, each drawn alone."
        if any(row.insets for row in rows)
        else "",
        truth and f"Hits and misses at IoU 0.5, {truth.protocol.title}.",
        first.class_map.rules and f"Class rules: {'; '.join(first.class_map.rules)}.",
        first.hidden and f"Not shown: {', '.join(sorted(first.hidden))}.",
        next(filter(None, (row.comparison.size_warning for row in rows)), None),
        first.budget_warning,
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)
