"""An evaluation as it is shown: some models at one size, one protocol, one class or all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.metrics.differences import Difference, difference
from uavdemo.metrics.flights import HIT_UAV_PICTURE
from uavdemo.metrics.protocols import COCO, Protocol
from uavdemo.metrics.published import BASELINES, VISDRONE_VAL_PICTURES
from uavdemo.metrics.results import AP50, Evaluation, Result
from uavdemo.metrics.subsets import ALL
from uavdemo.models.card import Card, Training
from uavdemo.models.registry import PRUNED_FROM
from uavdemo.render import table
from uavdemo.render.style import model_colours

ALL_CLASSES = "all classes"


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `uavdemo.evaluate` returns. It prints as `eval` does, and is a table in a notebook."""

    evaluation: Evaluation
    cards: Mapping[str, Card]
    """By model name. Only our own checkpoints have one."""
    protocol: Protocol = COCO
    models: Sequence[str] | None = None
    """Those on show. None is all."""
    baseline: str | None = None
    """None sets each paper's model against that paper's baseline, and others against the first."""
    size: int | None = None
    """One of `sizes`. None is all of them in turn."""
    row: int = 0
    """Into `row_names`."""
    left_out: Sequence[str] = ()
    """Classes that do not count in the mean."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What the user calls a model."""
    trainings: Mapping[str, Training] = field(default_factory=dict)
    """By model name. An Ultralytics model that we trained has one, and no card."""

    def to_dict(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        from uavdemo.render.summary import as_dict

        return as_dict(self)

    def save(self, folder: str | Path) -> Path:
        """Write report.html, with every chart and table in every format, as `eval --out` does."""
        from uavdemo.render.pages import write_report

        return write_report(self, Path(folder).expanduser())

    def __repr__(self) -> str:
        from uavdemo.render.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from uavdemo.render.pages import notebook_html

        return notebook_html(self)

    @cached_property
    def curves(self) -> dict[str, list[Result]]:
        """Every model's results by its name, from the smallest size up."""
        classes = self.evaluation.classes
        left_out = [index for index, name in enumerate(classes) if name in self.left_out]
        curves: dict[str, list[Result]] = {name: [] for name in self.evaluation.models}
        for result in sorted(self.evaluation.results, key=lambda result: result.size or 0):
            if result.protocol == self.protocol:
                curves[result.name].append(result.without(left_out))
        return curves

    @property
    def shown(self) -> list[str]:
        """The names of the models on show, a chosen baseline first."""
        chosen = [name for name in self.curves if self.models is None or name in self.models]
        return list(dict.fromkeys([self.baseline, *chosen])) if self.baseline else chosen

    @property
    def sizes(self) -> list[int]:
        """Those that there is a choice between. A model that ran only once stands at each."""
        curves = [curve for curve in self.curves.values() if len(curve) > 1]
        return sorted({result.size for curve in curves for result in curve if result.size})

    @property
    def usual_size(self) -> int | None:
        """The largest of `sizes` that a model was trained for, or else the largest."""
        own = {card.input_size for card in self.cards.values()}
        return max(own.intersection(self.sizes) or self.sizes, default=None)

    def by_size(self) -> list["Report"]:
        if self.size or not self.sizes:
            return [self]
        return [replace(self, size=size) for size in self.sizes]

    def result_of(self, name: str) -> Result:
        curve = self.curves[name]
        return next((result for result in curve if result.size == self.size), curve[-1])

    @cached_property
    def results(self) -> dict[str, Result]:
        """Those on show, by label."""
        return {self.label(name): self.result_of(name) for name in self.shown}

    @cached_property
    def baselines(self) -> dict[str, str]:
        """By name, for each model on show that has one. A model's own need not be on show."""
        own = {} if self.baseline else self.own_baselines
        pairs = {name: own.get(name, self.shown[0]) for name in self.shown}
        return {a: b for a, b in pairs.items() if a != b and a not in own.values()}

    @property
    def own_baselines(self) -> dict[str, str]:
        """The papers', and for a pruned model the one that it was pruned from."""
        parents = {name: PRUNED_FROM.get(card.architecture) for name, card in self.cards.items()}
        return self._that_ran(parents) | self.paper_baselines

    @property
    def paper_baselines(self) -> dict[str, str]:
        """For each of the papers' models, the one that it is meant to improve on."""
        meant = {name: BASELINES.get(self.architecture(name) or "") for name in self.curves}
        return self._that_ran(meant)

    def _that_ran(self, meant: Mapping[str, str | None]) -> dict[str, str]:
        found = {name: self.model_of(each, name) for name, each in meant.items()}
        return {name: model for name, model in found.items() if model}

    def difference(
        self, name: str, row: int = 0, metric: int = AP50, subset: str = ALL
    ) -> Difference:
        pair = self.result_of(self.baselines[name]), self.result_of(name)
        return difference(*pair, row, metric, subset)

    def training(self, name: str) -> Training | None:
        return self.cards[name].training if name in self.cards else self.trainings.get(name)

    def architecture(self, name: str) -> str | None:
        """None for a model that had a teacher, which therefore says nothing about a paper."""
        card = self.cards.get(name)
        return card.architecture if card and not card.training.teachers else None

    def model_of(self, architecture: str | None, beside: str | None = None) -> str | None:
        """The model that stands for one of the papers' architectures.

        If there is one, it is one that learned from the same data as the model `beside` it.
        """
        names = [name for name in self.curves if architecture == (self.architecture(name) or "")]
        data = {name: card.training.data for name, card in self.cards.items()}
        alike = [name for name in names if data[name] == data.get(beside or "")]
        return min(alike or names, key=lambda name: name != architecture, default=None)

    def called(self, name: str) -> str:
        return self.names.get(name, name)

    def label(self, name: str) -> str:
        """With the model's size, unless all have the same."""
        size = "" if self.common_size else f" ({size_in_words(self.result_of(name))})"
        return self.called(name) + size

    @cached_property
    def common_size(self) -> str | None:
        names = [*self.shown, *self.baselines.values()]
        sizes = {size_in_words(self.result_of(name)) for name in names}
        return sizes.pop() if len(sizes) == 1 else None

    @cached_property
    def colours(self) -> dict[str, str]:
        """By name. From all of the models, so that hiding one never recolours another."""
        return model_colours(self.curves)

    def colour(self, result: Result) -> str:
        return self.colours[result.name]

    @property
    def row_names(self) -> list[str]:
        return [ALL_CLASSES, *self.evaluation.classes]

    @property
    def objects(self) -> np.ndarray:
        """How many objects count in each row, under this protocol."""
        first = self.result_of(self.shown[0])
        return np.append(first.subsets[ALL].objects.sum(), first.tallies[0].sum(axis=1))

    @property
    def about(self) -> dict[str, str]:
        """What every score has to be read with."""
        evaluation = self.evaluation
        sizes = {each.common_size or "unequal sizes" for each in self.by_size()}
        about = {
            "data": f"{evaluation.dataset}, {table.pictures(len(evaluation.pictures))}",
            "input size": sizes.pop() if len(sizes) == 1 else "",
            "protocol": self.protocol.title,
            "class rules": "; ".join(evaluation.rules),
            "left out of the mean": ", ".join(self.left_out),
        }
        return {key: text for key, text in about.items() if text}

    @property
    def is_visdrone_val(self) -> bool:
        """Whether the papers' figures are about these pictures."""
        classes, pictures = self.evaluation.classes, self.evaluation.pictures
        return tuple(classes) == VISDRONE_CLASSES and len(pictures) == VISDRONE_VAL_PICTURES

    @property
    def is_hit_uav(self) -> bool:
        return all(HIT_UAV_PICTURE.search(name) for name in self.evaluation.pictures or [""])

    def commonest(self, most: int) -> list[int]:
        """The rows of the classes that a chart has room for, in the dataset's order."""
        return sorted((np.argsort(-self.objects[1:], kind="stable")[:most] + 1).tolist())


def size_in_words(result: Result) -> str:
    if not result.run:
        return "size unknown"
    if not result.run.size:
        return "each picture's own size"
    return f"{result.run.size} px{', tiled' * result.run.tiled}"
