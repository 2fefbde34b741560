"""Scoring predictions on one dataset. The Benchmark tab, `eval` and `rescore` all come here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import TYPE_CHECKING

import numpy as np

from uavdemo.classes import VISDRONE_CLASSES, name_key
from uavdemo.comparison.predictions import Predictions
from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.endings import short_names
from uavdemo.data.formats.tree import count_note
from uavdemo.errors import InputError
from uavdemo.evaluation.seeds import group_runs
from uavdemo.evaluation.steps import Step, Steps
from uavdemo.metrics.analysis import analyse
from uavdemo.metrics.class_names import EXAMPLE_RULE, ClassMap, listing
from uavdemo.metrics.flights import flights_of
from uavdemo.metrics.protocols import MAX_DETECTIONS, Protocol
from uavdemo.metrics.results import Evaluation, Result, mean_of
from uavdemo.metrics.statistics import describe, picture_kinds
from uavdemo.metrics.tables import prepare
from uavdemo.render.report import Report

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

_VIDEO_FORMATS = ("uavdt", "visdrone video")


class Evaluator:
    def __init__(
        self,
        dataset: Dataset,
        rules: Iterable[str],
        models: Sequence["Detector | Predictions"],
        each_seed: bool = False,
    ) -> None:
        """Check the class rules against each model's classes, before any of them runs.

        Runs that differ only in their seed count as one model, unless `each_seed`.
        """
        known = [*dataset.classes, *chain(*(model.classes for model in models)), *VISDRONE_CLASSES]
        self.class_map = ClassMap.parse(rules, known)
        self.dataset = self.class_map.relabel(dataset)
        names = set(map(name_key, [*known, *self.dataset.classes]))
        for target in self.class_map.renamed.values():
            if name_key(target) not in names:
                raise InputError(
                    f"class rule for {target!r}: no class has that name, and the rule gives it to "
                    f"none of {dataset.name}'s ({listing(dataset.classes)})"
                )
        self._runs = group_runs(models, each_seed)
        self.places = {name: min(runs.values()) for name, runs in self._runs.items()}
        """By the name to show: where that model, or its first run, stands among the `models`."""
        self._cards, self._trainings = {}, {}
        unmatched: dict[str, list[str]] = {}
        for name, place in self.places.items():
            model = models[place]
            if model.training:
                self._trainings[name] = model.training
            if not isinstance(model, Predictions) and model.card:
                self._cards[name] = model.card
            for note in self._unmatched(name, model.classes):
                unmatched.setdefault(note, []).append(name)
        self._notes = [*dataset.notes, *_crowding_note(self.dataset)]
        self._notes += [f"{', '.join(names)}: {note}" for note, names in unmatched.items()]

    def score(
        self,
        predictions: Sequence[Sequence[Predictions]],
        protocols: Sequence[Protocol],
        thorough: bool = True,
    ) -> Steps[Report]:
        """`predictions` has each model's, one for each size. `thorough` is as for `analyse`."""
        dataset = self.dataset
        results: list[Result] = []
        pictures = short_names(list(dataset.annotations))
        flights = flights_of(list(dataset.annotations), dataset.format in _VIDEO_FORMATS)
        done, total = count(), sum(map(len, predictions)) * len(protocols)
        notes = list(self._notes)

        def analysed(name: str, each: Predictions) -> Steps[list[Result]]:
            found, by_protocol = self.class_map.translate(each.detections, dataset.classes), []
            for protocol in protocols:
                yield Step(f"Scoring {name}", next(done), total)
                tables, kinds = prepare(dataset, found, protocol), self._kinds if thorough else {}
                by_protocol.append(analyse(name, each.run, tables, flights, kinds, thorough))
            return by_protocol

        for name, runs in self._runs.items():
            notes += [f"{name}: {note}" for note in predictions[self.places[name]][0].notes]
            by_seed: dict[int, list[Result]] = {seed: [] for seed in runs}
            for seed, place in runs.items():
                for each in predictions[place]:
                    by_seed[seed] += yield from analysed(name, each)
            for alike in zip(*by_seed.values(), strict=True):
                results.append(mean_of(dict(zip(runs, alike, strict=True))))
        about = dataset.name, dataset.classes, pictures, describe(dataset)
        evaluation = Evaluation(*about, results, notes, list(self.class_map.rules))
        return Report(evaluation, self._cards, protocols[0], trainings=self._trainings)

    @cached_property
    def _kinds(self) -> dict[str, np.ndarray]:
        return picture_kinds(self.dataset)

    def _unmatched(self, name: str, classes: Sequence[str]) -> Iterator[str]:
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
