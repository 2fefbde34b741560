"""Every view of a report, for the app and the files alike: a table, most with a chart."""

import re
import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from uavdemo.data.result_files import write_result
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.results import AP50, AP50_95, METRICS
from uavdemo.metrics.subsets import CROWDED_FROM, DARK_BELOW
from uavdemo.render import claims, findings, scores
from uavdemo.render.charts import accuracy, canvas, curves, labels, mistakes, papers, speed
from uavdemo.render.report import Report
from uavdemo.render.table import Table, printable

CHART_FORMATS = ("png", "svg", "pdf")
TABLE_FORMATS = ("csv", "tex")
MODELS, SIZE, PROTOCOL, MEAN, CLASS = "models", "size", "protocol", "mean", "class"


@dataclass(frozen=True)
class View:
    key: str
    title: str
    caption: str
    tabulate: Callable[[Report], Table]
    draw: Callable[[Figure, Report], None] | None = None
    heeds: Collection[str] = (MODELS, SIZE, PROTOCOL, MEAN)
    """Which of a report's choices it depends on. MEAN is the classes that are left out."""
    scored: bool = True
    """One that is scored, but does not heed the protocol, is by the papers' own."""
    applies: Callable[[Report], object] = lambda report: True

    @property
    def formats(self) -> tuple[str, ...]:
        return (*CHART_FORMATS, *TABLE_FORMATS) if self.draw else TABLE_FORMATS

    def chart(self, report: Report, formats: Sequence[str]) -> list[bytes]:
        draw, report = self.draw, self._heeded(report)
        assert draw
        table = self._headed(Table(self.title, [], []), report)
        texts = map(printable, [*table.heading, *table.notes])
        heading = "\n".join(textwrap.fill(text, 125, max_lines=3) for text in texts)
        return canvas.render(lambda figure: draw(figure, report), heading, formats)

    def table(self, report: Report) -> Table:
        report = self._heeded(report)
        return self._headed(self.tabulate(report), report)

    def file_name(self, report: Report) -> str:
        """For a download, which has no folder to say what it holds."""
        report = self._heeded(report)
        parts = [self.key, report.evaluation.dataset]
        parts += [report.row_names[report.row]] * bool(report.row)
        parts += [report.about.get("input size", "").replace(" px", "px")] * (SIZE in self.heeds)
        parts += [report.protocol.name] * (PROTOCOL in self.heeds)
        return "_".join(re.sub(r"\W+", "-", part[:40]) for part in parts if part)

    def save(self, report: Report, stem: Path, formats: Sequence[str]) -> list[Path]:
        """Write the chart or its table in each format."""
        paths = {format: stem.with_name(f"{stem.name}.{format}") for format in formats}
        if drawn := [format for format in formats if format in CHART_FORMATS]:
            for format, content in zip(drawn, self.chart(report, drawn), strict=True):
                write_result(paths[format], content)
        for format in set(formats) - set(drawn):
            self.table(report).save(paths[format])
        return list(paths.values())

    def _heeded(self, report: Report) -> Report:
        row = report.row if CLASS in self.heeds else 0
        return replace(
            report,
            row=row,
            size=report.size if SIZE in self.heeds else None,
            protocol=COCO if self.scored and PROTOCOL not in self.heeds else report.protocol,
            left_out=report.left_out if MEAN in self.heeds and not row else (),
        )

    def _headed(self, table: Table, report: Report) -> Table:
        about = report.about
        if CLASS in self.heeds:
            about = {"class": report.row_names[report.row]} | about
        if SIZE not in self.heeds:
            about.pop("input size", None)
        if not self.scored:
            del about["protocol"]
        unfair = findings.unfair(report, SIZE in self.heeds) if MODELS in self.heeds else []
        repeated = findings.repeated(report) if self.scored else []
        return replace(table, notes=[*unfair, *repeated, *table.notes]).on(about)


def _is_thorough(report: Report) -> bool:
    return report.evaluation.results[0].confusion.size > 0


def _by_class(metric: int, caption: str) -> View:
    return View(
        METRICS[metric].lower(),
        f"{METRICS[metric]} by class",
        caption + " Of many classes, one in twenty will seem to differ by chance alone.",
        partial(accuracy.class_table, metric=metric),
        partial(accuracy.draw_classes, metric=metric),
    )


def _class_table(metric: int) -> View:
    return View(
        f"classes-{METRICS[metric].lower()}",
        f"{METRICS[metric]} table",
        "For a paper: models as rows, classes as columns, the best in bold.",
        partial(scores.class_table, metric=metric),
    )


CLAIMS = View("claims", "Claims", "", claims.claim_table, heeds=(), applies=claims.checked_claims)
SCORES = View("scores", "Scores", "", scores.score_table)
DIFFERENCES = View(
    "differences", "Differences", "", scores.difference_table, applies=lambda r: r.baselines
)
CHOICES = (
    View(
        "cost",
        "Accuracy against time",
        "Higher and further left is better. Each point is an input size. At equal time, a model is "
        "set against the straight line between two sizes of its baseline.",
        speed.speed_table,
        speed.draw_speed,
        (MODELS, PROTOCOL, MEAN),
        applies=lambda report: any(result.run for result in report.results.values()),
    ),
    View(
        "subsets",
        "Where it wins",
        "An object's size is the square root of its box's area, in the picture's own pixels. A "
        f"dark picture's mean grey level is under {DARK_BELOW} of 255, and a crowded one has "
        f"{CROWDED_FROM} objects or more. Every false alarm counts at each level of occlusion.",
        accuracy.subset_table,
        accuracy.draw_subsets,
        (MODELS, SIZE, PROTOCOL, MEAN, CLASS),
    ),
    _by_class(AP50, "A box counts if it overlaps an object of its class by half (IoU 0.5)."),
    _by_class(AP50_95, "The mean over IoU 0.50 to 0.95, which rewards tight boxes."),
    View(
        "precision-recall",
        "Precision and recall",
        "Higher and further right is better. The area under a curve is its AP50.",
        curves.precision_table,
        curves.draw_precision,
        (MODELS, SIZE, PROTOCOL, MEAN, CLASS),
    ),
    View(
        "f1",
        "F1 and threshold",
        "F1 weighs misses and false alarms alike. Its peak is a good threshold to use. Under 0.2 "
        "a YOLO also gives second guesses at an object's class, so the peak is sought above that.",
        curves.f1_table,
        curves.draw_f1,
        (MODELS, SIZE, PROTOCOL, CLASS),
    ),
    View(
        "confusion",
        "Confusion",
        "What became of each class's objects. The last row shares out the false alarms.",
        mistakes.confusion_table,
        mistakes.draw_confusion,
        (MODELS, SIZE, PROTOCOL),
        applies=_is_thorough,
    ),
    View(
        "errors",
        "Errors by kind",
        "Class: the right box under a wrong name. Location: the right name on a box of IoU 0.1 to "
        "0.5. Duplicate: a second box on an object. Background: a box on nothing. Missed: an "
        "object that no box comes near. These are TIDE's kinds, and its gains use COCO's mAP50.",
        mistakes.error_table,
        mistakes.draw_errors,
        (MODELS, SIZE, PROTOCOL),
        applies=_is_thorough,
    ),
    View(
        "dataset",
        "The dataset",
        "All labelled objects, including any that a protocol drops.",
        labels.label_table,
        labels.draw_labels,
        heeds=(),
        scored=False,
    ),
    View(
        "papers",
        "Beside the papers",
        "Hatched bars are the papers' own figures, not measured by us. Compare them only within "
        "one paper: the two trained differently, and paper B scored only 100 detections.",
        claims.reported_table,
        papers.draw_papers,
        heeds=(),
        applies=claims.beside_papers,
    ),
    _class_table(AP50),
    _class_table(AP50_95),
)
"""Those that the app shows one at a time. The other three are always there."""
VIEWS = {view.key: view for view in (CLAIMS, SCORES, DIFFERENCES, *CHOICES)}


def choices_for(report: Report) -> dict[str, View]:
    return {view.key: view for view in CHOICES if view.applies(report)}
