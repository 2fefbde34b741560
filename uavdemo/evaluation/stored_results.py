"""The results that are stored beside a checkpoint's weights, and those of all shipped models."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from uavdemo.errors import InputError
from uavdemo.files import digest
from uavdemo.metrics import store
from uavdemo.metrics.results import Evaluation
from uavdemo.models.card import read_card, weights_path
from uavdemo.models.shipped import shipped_datasets
from uavdemo.render.report import Report


def results_path(model: str | Path) -> Path:
    return weights_path(model).with_suffix(".benchmark.npz")


def read_results(model: str | Path) -> Evaluation:
    """Results that belong to other weights are never shown."""
    if (path := results_path(model)).exists():
        evaluation = store.load(path, read_card(model).input_size)
        run = evaluation.results[0].run
        if run and run.weights_digest == digest(weights_path(model)):
            return evaluation
    raise InputError(
        f"{model}: Its stored results are missing or out of date; `uavdemo rescore` rebuilds them."
    )


def shipped_report(dataset: str | None = None) -> Report | None:
    """On one of `shipped_datasets`, or the first: on the pictures that most were scored on."""
    parts, notes, datasets = {}, [], shipped_datasets()
    for name in datasets.get(dataset or next(iter(datasets), ""), []):
        try:
            parts[name] = read_results(name)
        except InputError as error:
            notes.append(str(error))
    if not parts:
        return None
    [(most, _)] = Counter(map(_data, parts.values())).most_common(1)
    others = [name for name, part in parts.items() if _data(part) != most]
    notes += [
        f"{name}: Not shown, as it was scored on other pictures of {parts.pop(name).dataset}."
        for name in others
    ]
    results = [replace(each, name=name) for name, part in parts.items() for each in part.results]
    first = next(iter(parts.values()))
    evaluation = replace(first, results=results, notes=first.notes + notes)
    return Report(evaluation, {name: read_card(name) for name in parts})


def _data(evaluation: Evaluation) -> tuple[tuple[str, ...], ...]:
    return tuple(evaluation.pictures), tuple(evaluation.classes)
