"""The results that a visitor is looking at, and what they have chosen to see of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uavdemo.data.numbering import Numbering
from uavdemo.errors import InputError
from uavdemo.metrics.protocols import COCO, protocol_named
from uavdemo.ui.requests import Job, Requests

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.dataset import Dataset
    from uavdemo.render.report import Report

OWN_BASELINES = ""


@dataclass(frozen=True)
class Order:
    """What the form asks to be scored."""

    upload: Path | None
    split: str | None = None
    keys: Sequence[str] = ()
    sizes: Sequence[int | None] = (None,)
    predictions: Sequence[Path] = ()
    rules: Sequence[str] = ()
    numbering: Numbering = field(default_factory=Numbering)


class Choice(NamedTuple):
    """The values of the controls, in their order."""

    models: Sequence[str]
    baseline: str = OWN_BASELINES
    size: int = 0
    protocol: str = COCO.name
    left_out: Sequence[str] = ()
    names: str = ""
    view: str = ""
    chart_row: int = 0
    picture_row: int = 0


@dataclass(frozen=True, eq=False)
class Scored:
    """A report, with what it takes to open one of its pictures in Compare."""

    report: "Report"
    sources: Mapping[str, "str | Predictions"]
    """By model name: its key for `get_detector`, or a file's boxes."""
    labels: "Dataset | None" = None
    """As it was read, if it is at hand."""

    def chosen(self, choice: Choice, row: int = 0) -> "Report":
        """The controls may still hold choices that were made for other results."""
        from uavdemo.render.choices import checked_left_out, checked_names, parse_names

        report = self.report
        models, classes = report.evaluation.models, report.evaluation.classes
        ticked = [name for name in models if name in choice.models]
        return replace(
            report,
            protocol=protocol_named(choice.protocol),
            models=ticked,
            baseline=choice.baseline if ticked and choice.baseline in models else None,
            size=choice.size if choice.size in report.sizes else report.usual_size,
            row=row if row and row <= len(classes) else 0,
            left_out=checked_left_out(set(choice.left_out or ()) & set(classes), classes),
            names=checked_names(parse_names((choice.names or "").splitlines()), models),
        )


@dataclass
class BenchmarkState:
    own: Scored | None = None
    """Results on the visitor's own data, shown instead of the shipped ones."""
    stored: str | None = None
    """The dataset whose shipped results are on show. None is the first."""
    choice: tuple[Scored, Choice] | None = None
    """What was last drawn, to put the controls back after a reload."""
    drawings: Requests = field(default_factory=Requests)
    order: Order | None = None
    runs: Requests = field(default_factory=Requests)
    job: Job[Scored] | None = None
    uploads: dict[tuple[Path, str | None], "Dataset"] = field(default_factory=dict)
    """The last zip and split that was read, so that scoring it again does not unpack it again."""


@cache
def shipped(data: Path | None, dataset: str | None = None) -> Scored | None:
    """With `data` being the very pictures that were scored, they can be opened in Compare."""
    from uavdemo.evaluation.stored_results import shipped_report

    if not (report := shipped_report(dataset)):
        return None
    labels = _labels_of(report, data) if data else None
    return Scored(report, {name: name for name in report.cards}, labels)


def _labels_of(report: "Report", data: Path) -> "Dataset | None":
    from uavdemo.data.formats.endings import short_names

    with suppress(InputError):  # reported if the visitor asks to score it
        dataset = offered_dataset(data, None)
        if short_names(list(dataset.annotations)) == report.evaluation.pictures:
            return dataset
    return None


def offered_dataset(data: Path, split: str | None) -> "Dataset":
    """The dataset given with --data. A folder is read anew, as its labels may have been edited."""
    from uavdemo.data.reader import read_dataset

    return _read_zip(data, split) if data.suffix.lower() == ".zip" else read_dataset(data, split)


@cache
def _read_zip(data: Path, split: str | None) -> "Dataset":
    from uavdemo.data.reader import read_dataset

    return read_dataset(data, split)
