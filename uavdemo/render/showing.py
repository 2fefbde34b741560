"""The part of a benchmark that is on show: some models, one protocol, one class or all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.metrics.differences import Difference, difference
from uavdemo.metrics.protocols import COCO, Protocol
from uavdemo.metrics.published import VISDRONE_VAL_PICTURES
from uavdemo.metrics.results import Analysis, Benchmark, Facts
from uavdemo.models.card import Card
from uavdemo.render import table
from uavdemo.render.style import model_colours

ALL_CLASSES = "all classes"


@dataclass(frozen=True)
class Showing:
    benchmark: Benchmark
    cards: Mapping[str, Card]
    """By model name. Prediction files have none."""
    protocol: Protocol = COCO
    chosen: Sequence[str] = ()
    """The models on show, the baseline first. None chosen means all."""
    row: int = 0
    """Into `row_names`."""

    @cached_property
    def analyses(self) -> dict[str, Analysis]:
        every = {model.name: model.analyses[self.protocol.name] for model in self.benchmark.models}
        return {name: every[name] for name in self.chosen} or every

    @cached_property
    def colours(self) -> dict[str, str]:
        """From all of the models, so that hiding one never recolours another."""
        return model_colours(model.name for model in self.benchmark.models)

    @property
    def baseline(self) -> str:
        return next(iter(self.analyses))

    @property
    def rivals(self) -> list[str]:
        return list(self.analyses)[1:]

    @property
    def row_names(self) -> list[str]:
        return [ALL_CLASSES, *self.benchmark.classes]

    @property
    def objects(self) -> np.ndarray:
        """How many objects count in each row, under this protocol."""
        per_class = self.analyses[self.baseline].tallies[0].sum(axis=1)
        return np.append(per_class.sum(), per_class)

    @property
    def context(self) -> str:
        """What every score has to be read with."""
        pictures = table.pictures(len(self.benchmark.pictures))
        return f"{self.benchmark.dataset}, {pictures}; {self.protocol.title}"

    @property
    def is_visdrone_val(self) -> bool:
        """Whether the papers' figures are about these pictures."""
        classes, pictures = self.benchmark.classes, self.benchmark.pictures
        return tuple(classes) == VISDRONE_CLASSES and len(pictures) == VISDRONE_VAL_PICTURES

    def facts(self, name: str) -> Facts | None:
        return self.benchmark.models[self.benchmark.model_index(name)].facts

    def difference(self, rival: str, row: int, metric: int) -> Difference:
        return difference(self.analyses[self.baseline], self.analyses[rival], row, metric)

    def commonest(self, most: int) -> list[int]:
        """The rows of the classes that a chart has room for, in the dataset's order."""
        return sorted((np.argsort(-self.objects[1:], kind="stable")[:most] + 1).tolist())
