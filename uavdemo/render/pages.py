"""A report as HTML: the pieces of the app's tab, and the page and folder that hold them all."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from uavdemo import __version__
from uavdemo.data.result_files import EarlierResults, foreign_files, write_result
from uavdemo.metrics.differences import disagreements
from uavdemo.metrics.published import PAPERS
from uavdemo.models.card import describe_budget
from uavdemo.render import claims, findings, views
from uavdemo.render.report import Report
from uavdemo.render.second_opinion import second_opinions
from uavdemo.render.table import Best, Table
from uavdemo.render.views import CHART_FORMATS, SIZE, TABLE_FORMATS, VIEWS, View

MOST_PICTURES = 25

_TEMPLATES = Environment(
    loader=PackageLoader("uavdemo.render", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"claims": claims, "findings": findings, "views": views, "PAPERS": PAPERS}
_TEMPLATES.globals |= {"zip": zip, "describe_budget": describe_budget}
_TEMPLATES.globals["second_opinions"] = second_opinions
_TEMPLATES.filters["base64"] = lambda content: b64encode(content).decode()
_TEMPLATES.filters["points"] = lambda fraction: format(fraction * 100, "+.1f")
_TEMPLATES.tests["best"] = lambda cell: isinstance(cell, Best)


def _pieces() -> Any:
    return _TEMPLATES.get_template("benchmark.html").module


def answer_html(report: Report) -> str:
    return str(_pieces().style() + _pieces().answer(report))


def scores_html(report: Report) -> str:
    return str(_pieces().scores(report))


def notebook_html(report: Report) -> str:
    return answer_html(report) + scores_html(report)


def view_html(report: Report, view: View, svg: bytes | None = None) -> str:
    """`svg` is the chart, if that is drawn already."""
    svg = svg or (view.chart(report, ["svg"])[0] if view.draw else None)
    return str(_pieces().view(report, view, svg))


def papers_html() -> str:
    return str(_pieces().papers())


def pictures_html(report: Report, buttons: bool = False) -> str:
    """A button carries the numbers of its picture and of the two models furthest apart."""
    entries = disagreements(list(report.results.values()), report.row, MOST_PICTURES)
    about = {"class": report.row_names[report.row]} | report.about
    about.pop("left out of the mean", None)
    whose = "each model's first seed" if findings.repeated(report) else "each model"
    title = Table(f"Hits and false alarms, {whose} at its best confidence", [], []).on(about)
    return str(_pieces().pictures(report, entries, title.caption, buttons))


def report_html(report: Report, charts: dict[str, bytes] | None = None) -> str:
    """One page that needs no other file. `charts` are SVGs that are already drawn."""
    sections = [
        (
            key,
            view.title + f" at {part.size} px" * (key != view.key),
            view_html(part, view, (charts or {}).get(key)),
        )
        for key, view, part in _parts(report, views.CHOICES)
    ]
    pictures = "".join(map(pictures_html, report.by_size()))
    sections.append(("pictures", "Pictures where the models differ most", pictures))
    page = _TEMPLATES.get_template("report.html")
    return page.render(report=report, sections=sections, version=__version__)


def check_report_folder(folder: Path, sizes: Sequence[int] = ()) -> EarlierResults:
    """Refuse a folder in which a report would replace a file of the user's."""
    keys = [_key(view, size) for view in VIEWS.values() for size in (None, *sizes)]
    kinds = {"charts": CHART_FORMATS, "tables": TABLE_FORMATS}
    parts = (f"{name}/{key}.{end}" for name in kinds for key in keys for end in kinds[name])
    files = {folder / name for name in ("report.html", *parts)}
    at_other_sizes = {path for name in kinds for path in folder.glob(f"{name}/*-[0-9]*px.*")}
    return EarlierResults(files | (at_other_sizes - set(foreign_files(at_other_sizes))))


def write_report(report: Report, folder: Path) -> Path:
    earlier = check_report_folder(folder, report.sizes)
    charts = {}
    for key, view, part in _parts(report, list(VIEWS.values())):
        view.save(part, folder / "tables" / key, TABLE_FORMATS)
        if view.draw:
            view.save(part, folder / "charts" / key, CHART_FORMATS)
            charts[key] = (folder / "charts" / f"{key}.svg").read_bytes()
    page = write_result(folder / "report.html", report_html(report, charts))
    earlier.remove_stale()
    return page


def _parts(report: Report, among: Sequence[View]) -> Iterator[tuple[str, View, Report]]:
    """A chart has room for one size, so it comes once for each. A table alone holds them all."""
    for view in (view for view in among if view.applies(report)):
        parts = report.by_size() if view.draw and SIZE in view.heeds else [report]
        for part in parts:
            yield _key(view, part.size if len(parts) > 1 else None), view, part


def _key(view: View, size: int | None) -> str:
    return f"{view.key}-{size}px" if size else view.key
