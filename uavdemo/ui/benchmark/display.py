"""What the tab shows. It comes from stored curves and counts, and never runs a model."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uavdemo.data.result_files import write_result
from uavdemo.errors import InputError
from uavdemo.ui.benchmark.state import Choice, Scored
from uavdemo.ui.handoffs import CompareHandoff
from uavdemo.ui.storage import scratch_folder

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.render.report import Report
    from uavdemo.render.views import View

NONE_TICKED = "<p>Tick a model to see its results.</p>"
NOT_AT_HAND = (
    '<p class="elsewhere">These pictures do not come with the app. To open them in Compare, score '
    "a zip of them above, or start the app with <code>--data</code>.</p>"
)


class Drawing(NamedTuple):
    answer: str
    chart: str
    scores: str
    pictures: str
    view: "View | None"


def draw(scored: Scored, choice: Choice, is_shipped: bool) -> Drawing:
    from uavdemo.render import pages

    report = scored.chosen(choice)
    if not report.shown:
        return Drawing(pages.answer_html(report), NONE_TICKED, "", "", None)
    plain = choice._replace(models=tuple(report.shown), left_out=tuple(report.left_out))
    chart = (_shipped_chart if is_shipped else _chart)(scored, plain._replace(picture_row=0))
    pictures = pages.pictures_html(scored.chosen(choice, choice.picture_row), bool(scored.labels))
    return Drawing(
        pages.answer_html(report),
        chart,
        pages.scores_html(report),
        pictures + ("" if scored.labels else NOT_AT_HAND),
        _view(report, choice.view),
    )


def download(scored: Scored, choice: Choice, what: str, format: str) -> Path:
    """Write the view on show (`what` is "view"), one of the others by its key, or the "report"."""
    from uavdemo.render.pages import report_html
    from uavdemo.render.views import SCORES, VIEWS

    report = scored.chosen(choice, choice.chart_row if what == "view" else 0)
    if not report.shown:
        raise InputError("tick a model first")
    if what == "report":
        name = SCORES.file_name(report).replace(SCORES.key, "report", 1)
        return write_result(scratch_folder() / f"{name}.html", report_html(report))
    view = VIEWS.get(what) or _view(report, choice.view)
    if not view.applies(report):
        raise InputError(f"{view.title}: there are none for these models and this data")
    if format not in view.formats:
        raise InputError(f"{view.title}: has no chart; download it as CSV or LaTeX")
    return view.save(report, scratch_folder() / view.file_name(report), [format])[0]


def row_for_compare(scored: Scored, choice: Choice, numbers: object) -> CompareHandoff | None:
    """`numbers` come from the browser: the picture's, and those of the two models that differ."""
    from uavdemo.metrics.differences import counts_by_picture

    report = scored.chosen(choice, choice.picture_row)
    if not scored.labels or not isinstance(numbers, list):
        return None
    try:
        index, first, second = numbers
        picture = list(scored.labels.annotations)[index]
        left, right = (
            report.result_of(report.evaluation.models[n]) for n in sorted([first, second])
        )
    except (TypeError, ValueError, IndexError):
        return None
    if not picture.exists():
        raise InputError(f"{picture.name}: the upload has expired; add it again")
    sizes = {None if run.tiled else run.size for run in (left.run, right.run) if run}
    for each in (left, right) if len(sizes) > 1 else ():
        if each.name in report.cards and report.cards[each.name].input_size != each.size:
            raise InputError(
                f"{left.name} and {right.name} ran at different sizes here, which Compare cannot "
                "show; choose a size at which both ran"
            )
    counts = (counts_by_picture(result, report.row)[1:, index].tolist() for result in (left, right))
    return CompareHandoff(
        picture,
        (_source(scored, left.name, picture), _source(scored, right.name, picture)),
        (left.confidence, right.confidence),
        scored.labels.subset([picture]),
        report.protocol.name,
        report.evaluation.rules,
        report.row_names[report.row] if report.row else None,
        sizes.pop() if len(sizes) == 1 else None,  # if they differ, each ran at its own
        tuple((hits, false_alarms) for hits, false_alarms in counts),
    )


def _source(scored: Scored, name: str, picture: Path) -> "str | Predictions":
    from uavdemo.data.dataset import make_detections

    source = scored.sources[name]
    if isinstance(source, str):
        return source
    found = source.detections.get(picture, make_detections([], [], [], []))
    return replace(source, name=name, detections={picture: found}, notes=())


def _view(report: "Report", key: str) -> "View":
    from uavdemo.render.views import choices_for

    views = choices_for(report)
    return views.get(key) or next(iter(views.values()))


def _chart(scored: Scored, choice: Choice) -> str:
    from uavdemo.render.pages import view_html

    report = scored.chosen(choice, choice.chart_row)
    return view_html(report, _view(report, choice.view))


_shipped_chart = lru_cache(maxsize=64)(_chart)  # the same for every visitor


def papers() -> str:
    from uavdemo.render.pages import papers_html

    return papers_html()
