"""The results that a visitor is looking at, and what they have chosen to see of them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.errors import InputError
from uavdemo.metrics.protocols import protocol_named

if TYPE_CHECKING:
    from uavdemo.data.dataset import Dataset
    from uavdemo.metrics.class_names import ClassMap
    from uavdemo.metrics.results import Benchmark
    from uavdemo.models.card import Card
    from uavdemo.render.showing import Showing


@dataclass(frozen=True)
class Choice:
    """The state of the controls."""

    models: tuple[str, ...]
    baseline: str | None
    protocol: str
    row: int = 0


@dataclass(frozen=True, eq=False)
class Board:
    benchmark: "Benchmark"
    cards: Mapping[str, "Card"]
    keys: Mapping[str, str]
    """The key under which Compare knows each model. Prediction files have none."""
    labels: "Dataset | None" = None
    """The dataset itself, if it is at hand."""
    class_map: "ClassMap | None" = None

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.benchmark.models]

    def showing(self, choice: Choice) -> "Showing":
        """The controls may still hold choices that were made for other results."""
        from uavdemo.render.showing import Showing

        chosen = [name for name in self.names if name in choice.models] or self.names
        if choice.baseline in self.names:
            chosen = [choice.baseline, *(name for name in chosen if name != choice.baseline)]
        row = choice.row if choice.row <= len(self.benchmark.classes) else 0
        return Showing(self.benchmark, self.cards, protocol_named(choice.protocol), chosen, row)


@dataclass
class Visit:
    own: Board | None = None
    """Results on the visitor's own data, shown instead of the shipped ones."""
    uploads: dict[tuple[Path, str | None], "Dataset"] = field(default_factory=dict)
    """The last zip and split that was read, so that scoring it again does not unpack it again."""
    wanted_run: object = None
    """A token for the run that the visitor waits for; any other run ends at its next step."""


@cache
def shipped_board(data: Path | None) -> Board | None:
    """With `data` being the very pictures that were scored, they can be opened in Compare."""
    from uavdemo.evaluation.shipped_results import load_shipped

    if not (shipped := load_shipped()):
        return None
    benchmark, cards = shipped
    labels = _labels_of(benchmark, data) if data else None
    return Board(benchmark, cards, {name: name for name in cards}, labels)


def _labels_of(benchmark: "Benchmark", data: Path) -> "Dataset | None":
    from uavdemo.data.formats.endings import short_names

    with suppress(InputError):  # reported if the visitor asks to score it
        dataset = offered_dataset(data, None)
        if short_names(list(dataset.annotations)) == benchmark.pictures:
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
