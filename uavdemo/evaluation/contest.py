"""Judging entrants on one dataset. The Benchmark tab, `eval` and `rescore` all do it this way."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import TYPE_CHECKING

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.endings import short_names
from uavdemo.data.formats.tree import count_note
from uavdemo.errors import InputError
from uavdemo.evaluation.entrants import Entrant
from uavdemo.metrics.analysis import analyse
from uavdemo.metrics.class_names import EXAMPLE_RULE, ClassMap, listing
from uavdemo.metrics.protocols import MAX_DETECTIONS, Protocol
from uavdemo.metrics.results import Benchmark, ModelResult
from uavdemo.metrics.scoring import Scores, ap_table
from uavdemo.metrics.statistics import describe
from uavdemo.metrics.trial import prepare
from uavdemo.models.card import Card

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector


class Contest:
    def __init__(
        self, dataset: Dataset, rules: Iterable[str], entrants: Sequence["Detector | Entrant"]
    ) -> None:
        """Check the class rules against each entrant's classes, before any model runs."""
        known = chain(dataset.classes, *(each.classes for each in entrants), VISDRONE_CLASSES)
        self.class_map = ClassMap.parse(rules, known)
        self.dataset = self.class_map.relabel(dataset)
        self.notes = [*dataset.notes, *_crowding_note(self.dataset)]
        self.results: list[ModelResult] = []
        self.cards: dict[str, Card] = {}
        self._names: list[str] = []
        unmatched: dict[str, list[str]] = {}
        for each in entrants:
            for note in self._unmatched(each.name, each.classes):
                unmatched.setdefault(note, []).append(each.name)
        self.notes += [f"{', '.join(names)}: {note}" for note, names in unmatched.items()]

    def score(self, entrant: Entrant, protocol: Protocol) -> tuple[str, Scores]:
        """The name and the AP alone, which takes a tenth of the time of `judge`."""
        predictions = self.class_map.translate(entrant.predictions, self.dataset.classes)
        table = ap_table(prepare(self.dataset, predictions, protocol))
        return self._admit(entrant), Scores.from_table(protocol.name, self.dataset.classes, table)

    def judge(self, entrant: Entrant, protocols: Iterable[Protocol]) -> ModelResult:
        predictions = self.class_map.translate(entrant.predictions, self.dataset.classes)
        analyses = {
            each.name: analyse(prepare(self.dataset, predictions, each)) for each in protocols
        }
        self.results.append(ModelResult(self._admit(entrant), analyses, entrant.facts))
        return self.results[-1]

    def benchmark(self) -> Benchmark:
        dataset = self.dataset
        pictures = short_names(list(dataset.annotations))
        return Benchmark(
            dataset.name, dataset.classes, pictures, describe(dataset), self.results, self.notes
        )

    def _admit(self, entrant: Entrant) -> str:
        """Take down an entrant's notes and card, under a name that no other has."""
        names = chain([entrant.name], (f"{entrant.name} ({number})" for number in count(2)))
        name = next(name for name in names if name not in self._names)
        self._names.append(name)
        self.notes += [f"{name}: {note}" for note in entrant.notes]
        if entrant.card:
            self.cards[name] = replace(entrant.card, name=name)
        return name

    def _unmatched(self, name: str, classes: list[str]) -> Iterator[str]:
        ours = self.dataset.classes
        places = self.class_map.indices(classes, ours)
        if classes and ours and (places < 0).all():
            raise InputError(
                f"{name}: none of its classes ({listing(classes)}) is among those of "
                f"{self.dataset.name} ({listing(ours)}). "
                f"Map them with class rules such as {EXAMPLE_RULE!r}"
            )
        if extra := [each for each, place in zip(classes, places, strict=True) if place < 0]:
            yield f"Unmatched predicted classes, left out: {listing(extra)}."
        if missing := [each for place, each in enumerate(ours) if place not in places]:
            yield f"Unmatched dataset classes, counted as missed: {listing(missing)}."


def _crowding_note(dataset: Dataset) -> list[str]:
    crowded = [path for path, labels in dataset.annotations.items() if len(labels) > MAX_DETECTIONS]
    what = f"Pictures with more objects than the {MAX_DETECTIONS} detections that a protocol keeps"
    return count_note(what, crowded)
