"""Every view of a benchmark, for the app and the report alike: a chart with its table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from uavdemo.data.result_files import write_result
from uavdemo.render.charts import accuracy, canvas, cost, curves, labels, mistakes, papers
from uavdemo.render.showing import Showing
from uavdemo.render.table import Table

CHART_FORMATS = ("png", "svg", "pdf")
TABLE_FORMATS = ("csv", "tex")


@dataclass(frozen=True)
class View:
    key: str
    title: str
    caption: str
    draw: Callable[[Figure, Showing], None]
    tabulate: Callable[[Showing], Table]
    by_class: bool = False
    """Whether it can show one class instead of all."""
    scored: bool = True
    """Whether it depends on the protocol."""
    applies: Callable[[Showing], object] = lambda showing: True

    def chart(self, showing: Showing, formats: Sequence[str]) -> list[bytes]:
        heading = f"{self.title}{self._class(showing)}\n{canvas.label(self._context(showing), 120)}"
        return canvas.render(lambda figure: self.draw(figure, showing), heading, formats)

    def table(self, showing: Showing) -> Table:
        table = self.tabulate(showing)
        return replace(
            table, title=f"{table.title}{self._class(showing)}. {self._context(showing)}."
        )

    def save(self, showing: Showing, folder: Path, formats: Sequence[str]) -> list[Path]:
        """Write the chart or its table in each format, named after the view."""
        paths = {format: folder / f"{self.key}.{format}" for format in formats}
        if drawn := [format for format in formats if format in CHART_FORMATS]:
            for format, content in zip(drawn, self.chart(showing, drawn), strict=True):
                write_result(paths[format], content)
        for format in set(formats) - set(drawn):
            self.table(showing).save(paths[format])
        return list(paths.values())

    def _class(self, showing: Showing) -> str:
        return f": {canvas.label(showing.row_names[showing.row])}" if self.by_class else ""

    def _context(self, showing: Showing) -> str:
        return showing.context if self.scored else showing.benchmark.dataset


def _by_class(key: str, title: str, metric: int, caption: str) -> View:
    draw, table = (
        partial(accuracy.draw_classes, metric=metric),
        partial(accuracy.class_table, metric=metric),
    )
    noise = " Of many classes, one in twenty will seem to differ by chance alone."
    return View(key, title, caption + noise, draw, table)


VIEWS = (
    _by_class(
        "ap50",
        "AP50 by class",
        0,
        "A box counts if it overlaps an object of its class by half (IoU 0.5).",
    ),
    _by_class(
        "ap50-95",
        "AP50-95 by class",
        1,
        "The mean over IoU 0.50 to 0.95, which rewards tight boxes.",
    ),
    View(
        "sizes",
        "Object size",
        "An object's size is the square root of its box's area, in the picture's own pixels.",
        accuracy.draw_sizes,
        accuracy.size_table,
        by_class=True,
    ),
    View(
        "precision-recall",
        "Precision and recall",
        "Higher and further right is better. The area under a curve is its AP50.",
        curves.draw_precision,
        curves.precision_table,
        by_class=True,
    ),
    View(
        "f1",
        "F1 and threshold",
        "F1 weighs misses and false alarms alike. Its peak is a good threshold to use.",
        curves.draw_f1,
        curves.f1_table,
        by_class=True,
    ),
    View(
        "confusion",
        "Confusion",
        "What became of each class's objects. The last row shares out the false alarms.",
        mistakes.draw_confusion,
        mistakes.confusion_table,
    ),
    View(
        "errors",
        "Errors by kind",
        "Class: the right box under a wrong name. Location: the right name on a box of IoU 0.1 to "
        "0.5. Duplicate: a second box on an object. Background: a box on nothing. Missed: an "
        "object that no box comes near. These are TIDE's kinds, and its gains use COCO's mAP50.",
        mistakes.draw_errors,
        mistakes.error_table,
    ),
    View(
        "cost",
        "Speed and size",
        "Higher and further left is better. Time runs from the decoded picture to its boxes.",
        cost.draw_cost,
        cost.cost_table,
        applies=lambda showing: any(map(showing.facts, showing.analyses)),
    ),
    View(
        "dataset",
        "The dataset",
        "All labelled objects, including any that a protocol drops.",
        labels.draw_labels,
        labels.label_table,
        scored=False,
    ),
    View(
        "papers",
        "Beside the papers",
        "Hatched bars are the papers' own figures, not measured by us. Compare them only within "
        "one paper: the two trained differently, and paper B scored only 100 detections.",
        papers.draw_papers,
        papers.paper_table,
        applies=papers.reported_rows,
    ),
)


def views_of(showing: Showing) -> dict[str, View]:
    return {view.key: view for view in VIEWS if view.applies(showing)}
