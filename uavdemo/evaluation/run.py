"""`uavdemo.evaluate`, which is also what the `eval` command does."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uavdemo.comparison.predictions import Predictions
from uavdemo.data.dataset import Dataset
from uavdemo.data.numbering import numberings
from uavdemo.data.reader import read_dataset
from uavdemo.errors import InputError
from uavdemo.evaluation.evaluator import Evaluator
from uavdemo.evaluation.predictions import names_for, run_models
from uavdemo.evaluation.seeds import with_runs
from uavdemo.evaluation.steps import with_bar
from uavdemo.metrics.protocols import protocol_named
from uavdemo.render.choices import checked_left_out, checked_names
from uavdemo.render.report import Report

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector


def evaluate(
    data: str | Path | Dataset,
    models: "Iterable[str | Path | Detector] | str | Path | Detector" = (),
    *,
    size: int | Iterable[int] | None = None,
    predictions: Iterable[str | Path] | str | Path = (),
    protocol: str = "coco",
    rules: Iterable[str] | str = (),
    leave_out: Iterable[str] | str = (),
    names: Mapping[str, str] | None = None,
    split: str | None = None,
    class_numbers: Iterable[str] | str = (),
    image_ids: Iterable[str] | str = (),
    each_seed: bool = False,
    trust: bool = False,
    thorough: bool = True,
) -> Report:
    """Score models, and other tools' prediction files, against the first of them.

    Each model runs at each `size`, or else at its own. `rules` merge or rename classes, and those
    to `leave_out` do not count in the mean. `names` maps a model's name to the one to print.
    `class_numbers` and `image_ids` say how to read prediction files: once for all, or for each.
    Runs that differ only in their seed are scored as their mean, unless `each_seed`.
    Unless `thorough`, there are only the scores: no intervals, and no kinds of error.
    """
    models = with_runs(_listed(models))
    paths = [Path(path).expanduser() for path in _listed(predictions)]
    sizes, scoring = _listed(size), protocol_named(protocol)
    if not models and not paths:
        raise InputError("there is nothing to score: give a model or predictions")
    if sizes and not models:
        raise InputError("a size applies to models; a prediction file's boxes are as they are")
    dataset = data if isinstance(data, Dataset) else read_dataset(data, split)
    readings = numberings(len(paths), _listed(class_numbers), _listed(image_ids))
    files = [
        Predictions.read(path, dataset, numbering=reading, name=name)
        for name, path, reading in zip(names_for(paths), paths, readings, strict=True)
    ]
    detectors = [_loaded(model, trust) for model in models]
    evaluator = Evaluator(dataset, _listed(rules), [*detectors, *files], each_seed)
    left_out = checked_left_out(_listed(leave_out), evaluator.dataset.classes)
    names = checked_names(names or {}, list(evaluator.places))
    runs = with_bar(run_models(detectors, list(dataset.annotations), sizes or [None]))
    report = with_bar(evaluator.score([*runs, *([file] for file in files)], [scoring], thorough))
    return replace(report, baseline=next(iter(evaluator.places)), left_out=left_out, names=names)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def _loaded(model: "str | Path | Detector", trust: bool) -> "Detector":
    from uavdemo.inference import detector  # only here: prediction files need no torch

    return detector.load(model, trust=trust) if isinstance(model, str | Path) else model
