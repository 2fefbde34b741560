"""Handlers that show results. They work on stored curves and counts, and never run a model."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.metrics.protocols import COCO
from uavdemo.ui.benchmark.board import Board, Choice, Visit, shipped_board
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Handoff
from uavdemo.ui.storage import file_url, scratch_folder

if TYPE_CHECKING:
    from uavdemo.render.showing import Showing
    from uavdemo.render.views import View

NOTHING_YET = "<p>No stored results come with these models. Score them on a dataset above.</p>"
NOT_AT_HAND = (
    '<p class="elsewhere">These pictures do not come with the app. To open them in Compare, score '
    "a zip of them above, or start the app with <code>--data</code>.</p>"
)


class Display:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def board(self, visit: Visit) -> Board | None:
        return visit.own or shipped_board(self._settings.data)

    def summary(self, visit: Visit, models: list[str], baseline: str | None, protocol: str) -> str:
        from uavdemo.render.report import summary_html

        if not (board := self.board(visit)):
            return NOTHING_YET
        return summary_html(board.showing(Choice(tuple(models), baseline, protocol)))

    def chart(
        self,
        visit: Visit,
        models: list[str],
        baseline: str | None,
        protocol: str,
        view: str,
        row: int,
    ) -> tuple[str, Any]:
        """The chart, and an update for the class list, which only some charts heed."""
        if not (board := self.board(visit)):
            return "", gr.skip()
        draw = _chart if visit.own else _shipped_chart
        html, by_class = draw(board, Choice(tuple(models), baseline, protocol, row or 0), view)
        return html, gr.update(visible=by_class)

    def pictures(
        self, visit: Visit, models: list[str], baseline: str | None, protocol: str, row: int
    ) -> str:
        from uavdemo.render.report import pictures_html

        if not (board := self.board(visit)):
            return ""
        showing = board.showing(Choice(tuple(models), baseline, protocol, row or 0))
        hint = "" if board.labels else NOT_AT_HAND
        return pictures_html(showing, buttons=bool(board.labels)) + hint

    def download(
        self,
        format: str,
        visit: Visit,
        models: list[str],
        baseline: str | None,
        protocol: str,
        view: str,
        row: int,
    ) -> str:
        """Write the chart, its table or the whole report, and return the file's address."""
        from uavdemo.render.report import report_html

        if not (board := self.board(visit)):
            raise InputError("there are no results to download yet")
        choice, folder = Choice(tuple(models), baseline, protocol), scratch_folder()
        if format == "html":
            path = folder / "report.html"
            path.write_text(report_html(board.showing(choice)), "utf-8", errors="replace")
        else:
            showing = board.showing(Choice(tuple(models), baseline, protocol, row or 0))
            [path] = _view(showing, view).save(showing, folder, [format])
        return file_url(path)

    def open_picture(self, visit: Visit, event: gr.SelectData) -> Handoff | None:
        """The event holds numbers only: the picture's, and those of the two models that differ."""
        if not (board := self.board(visit)) or not board.labels:
            return None
        try:
            index, *pair = event.index
            picture = list(board.labels.annotations)[index]
            results = [board.benchmark.models[at] for at in (min(pair), max(pair))]
        except (TypeError, ValueError, IndexError):
            return None
        if not picture.exists():
            raise InputError(f"{picture.name}: the upload has expired; add it again")
        left, right = (board.keys.get(result.name) for result in results)
        # Compare has one threshold for both; between their own, it shows about what was listed.
        confidence = sum(result.analyses[COCO.name].confidence for result in results) / 2
        return Handoff(
            picture,
            (left, right) if left and right else None,
            round(min(max(confidence, 0.05), 0.95), 2),
            labels=board.labels.subset([picture]),
            class_map=board.class_map,
        )


def _view(showing: "Showing", key: str) -> "View":
    from uavdemo.render.views import views_of

    views = views_of(showing)
    return views.get(key) or next(iter(views.values()))


def _chart(board: Board, choice: Choice, key: str) -> tuple[str, bool]:
    from uavdemo.render.report import view_html

    showing = board.showing(choice)
    view = _view(showing, key)
    return view_html(showing, view), view.by_class


_shipped_chart = lru_cache(maxsize=64)(_chart)  # the same for every visitor


def papers() -> str:
    from uavdemo.render.report import papers_html

    return papers_html()
