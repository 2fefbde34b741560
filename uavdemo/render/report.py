"""A benchmark as HTML: the pieces of the app's tab, and the report that holds them all."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from uavdemo import __version__
from uavdemo.data.result_files import check_replaceable, write_result
from uavdemo.metrics.differences import Disagreement, disagreements
from uavdemo.render import findings
from uavdemo.render.showing import Showing
from uavdemo.render.views import CHART_FORMATS, TABLE_FORMATS, VIEWS, View, views_of

MOST_PICTURES = 25

_TEMPLATES = Environment(
    loader=PackageLoader("uavdemo.render", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"findings": findings, "zip": zip}
_TEMPLATES.filters["base64"] = lambda content: b64encode(content).decode()


def _pieces() -> Any:
    return _TEMPLATES.get_template("benchmark.html").module


def summary_html(showing: Showing) -> str:
    return str(_pieces().style() + _pieces().summary(showing))


def view_html(showing: Showing, view: View) -> str:
    return str(_pieces().view(showing, view, *view.chart(showing, ["svg"])))


def papers_html() -> str:
    return str(_pieces().papers())


def differing_pictures(showing: Showing) -> list[Disagreement]:
    return disagreements(list(showing.analyses.values()), showing.row, MOST_PICTURES)


def pictures_html(showing: Showing, buttons: bool) -> str:
    """A button carries the numbers of its picture and of the two models furthest apart."""
    return str(_pieces().pictures(showing, differing_pictures(showing), buttons))


def report_html(showing: Showing, charts: dict[str, bytes] | None = None) -> str:
    """One page that needs no other file. `charts` are SVGs that are already drawn, by view."""
    views = views_of(showing)
    charts = charts or {key: view.chart(showing, ["svg"])[0] for key, view in views.items()}
    return _TEMPLATES.get_template("report.html").render(
        showing=showing,
        views=views,
        charts=charts,
        pictures=differing_pictures(showing),
        version=__version__,
    )


def check_report_folder(folder: Path) -> None:
    """Refuse a folder in which a report would replace a file of the user's."""
    kinds = {"charts": CHART_FORMATS, "tables": TABLE_FORMATS}
    parts = (f"{name}/{view.key}.{end}" for name in kinds for view in VIEWS for end in kinds[name])
    check_replaceable(folder / name for name in ("report.html", *parts))


def write_report(showing: Showing, folder: Path) -> Path:
    """Write report.html, and every chart and table in every format."""
    charts = {}
    check_report_folder(folder)
    for key, view in views_of(showing).items():
        view.save(showing, folder / "charts", CHART_FORMATS)
        view.save(showing, folder / "tables", TABLE_FORMATS)
        charts[key] = (folder / "charts" / f"{key}.svg").read_bytes()
    return write_result(folder / "report.html", report_html(showing, charts))
