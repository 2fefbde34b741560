"""Write checkpoints' measured scores into their cards, and their curves and counts beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import supervision as sv

from uavdemo.comparison.predictions import Predictions
from uavdemo.data.dataset import Dataset, spread
from uavdemo.errors import InputError
from uavdemo.evaluation.evaluator import Evaluator
from uavdemo.evaluation.latency import time_models
from uavdemo.evaluation.predictions import hardware_of, run_models
from uavdemo.evaluation.steps import with_bar
from uavdemo.evaluation.stored_results import read_results, results_path
from uavdemo.inference import detector as detectors
from uavdemo.inference.base import Detector
from uavdemo.metrics import store
from uavdemo.metrics.protocols import MAX_DETECTIONS, PROTOCOLS, VISDRONE
from uavdemo.metrics.results import Run
from uavdemo.metrics.scoring import Scores, score
from uavdemo.models.card import Card, read_card, write_card
from uavdemo.models.limits import SECOND_GUESS_CEILING

TIMED_PICTURES = 8
SLICE_PICTURES = 32  # few enough for a test to run every model on them


def rescore(checkpoints: Sequence[Path], dataset: Dataset, sizes: Sequence[int] = ()) -> list[Card]:
    """Each is scored at its own size, which its card states, and at the `sizes`."""
    if not any(map(len, dataset.annotations.values())):
        raise InputError(f"{dataset.name}: has no labelled objects to score on")
    models = list(map(detectors.load, checkpoints))
    for model in models:
        model.confidence = Card.confidence  # under the ceiling, the old one would shape the scores
    evaluators = [Evaluator(dataset, [], [model]) for model in models]
    runs = with_bar(run_models(models, list(dataset.annotations), [None, *sizes], TIMED_PICTURES))
    return [_store(*each) for each in zip(checkpoints, evaluators, runs, strict=True)]


def _store(checkpoint: Path, evaluator: Evaluator, runs: Sequence[Predictions]) -> Card:
    evaluation = with_bar(evaluator.score([runs], list(PROTOCOLS.values()))).evaluation
    own = dict(zip(PROTOCOLS, evaluation.results, strict=False))
    assert runs[0].run
    scores: dict[str, Any] = {
        "data": evaluation.dataset,
        "pictures": len(evaluation.pictures),
        "max_detections": MAX_DETECTIONS,
        **{
            name: _rounded(asdict(Scores.from_table(name, evaluation.classes, result.ap)))
            for name, result in own.items()
        },
        "slice": slice_scores(evaluator.dataset, runs[0].detections),
        **_timing(runs[0].run),
    }
    confidence = max(own["coco"].confidence, SECOND_GUESS_CEILING)
    card = replace(read_card(checkpoint), scores=scores, confidence=confidence)
    store.save(evaluation, results_path(checkpoint))
    write_card(card, checkpoint)
    return card


def retime(checkpoints: Sequence[Path], dataset: Dataset) -> list[list[Run]]:
    """Time scored checkpoints together, at all of their stored sizes. No score changes."""
    evaluations = list(map(read_results, checkpoints))
    models: list[Detector] = list(map(detectors.load, checkpoints))
    plans: list[dict[int | None, Run]] = []
    for model, evaluation in zip(models, evaluations, strict=True):
        runs = [result.run for result in evaluation.results if result.run]
        if dataset.name != evaluation.dataset:
            raise InputError(
                f"{model.name}: was scored on {evaluation.dataset}, not on {dataset.name}; "
                "use rescore"
            )
        other = None if model.runtime_name == runs[0].runtime else model.runtime_name
        asked = [None if run.size == model.input_size else run.size for run in runs]
        here = [replace(run, hardware=hardware_of(model), retimed_with=other) for run in runs]
        plans.append(dict(zip(asked, here, strict=True)))
    timed = with_bar(time_models(models, plans, list(dataset.annotations), TIMED_PICTURES))
    for checkpoint, evaluation, plan in zip(checkpoints, evaluations, timed, strict=True):
        by_size = {run.size: run for run in plan.values()}
        results = [replace(result, run=by_size[result.size]) for result in evaluation.results]
        store.save(replace(evaluation, results=results), results_path(checkpoint))
        card = read_card(checkpoint)
        write_card(replace(card, scores=card.scores | _timing(plan[None])), checkpoint)
    return [list(plan.values()) for plan in timed]


def slice_of(dataset: Dataset) -> Dataset:
    return dataset.subset(spread(dataset.annotations, SLICE_PICTURES))


def slice_scores(dataset: Dataset, predictions: Mapping[Path, sv.Detections]) -> dict[str, Any]:
    """The score on a fixed few pictures, by which anybody can check a card in seconds."""
    part = slice_of(dataset)
    found = {picture: predictions[picture] for picture in part.annotations}
    # VisDrone's mean gives little weight to a class of three objects, where rounding can swing AP.
    scores = asdict(score(part, found, VISDRONE.name))
    del scores["per_class"]
    return {"pictures": len(part.annotations), **_rounded(scores)}


def _timing(run: Run) -> dict[str, Any]:
    assert run.latency_ms
    return {
        "latency_ms": round(run.latency_ms, 2),
        "runtime": run.runtime,
        "retimed_with": run.retimed_with,
        "hardware": run.hardware,
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return round(value, 5) if isinstance(value, float) else value
