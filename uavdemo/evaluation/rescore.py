"""Write a checkpoint's measured scores into its card, and its curves and counts beside it."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import supervision as sv

from uavdemo.data.dataset import Dataset, spread
from uavdemo.errors import InputError
from uavdemo.evaluation.contest import Contest
from uavdemo.evaluation.entrants import Entrant
from uavdemo.evaluation.shipped_results import results_path
from uavdemo.metrics import store
from uavdemo.metrics.protocols import COCO, MAX_DETECTIONS, PROTOCOLS, VISDRONE
from uavdemo.metrics.scoring import Scores, score
from uavdemo.models.card import Card, read_card, weights_path, write_card

TIMED_PICTURES = 12
SLICE_PICTURES = 32  # few enough for a test to run every model on them


def rescore(model: str, entrant: Entrant, dataset: Dataset) -> Card:
    """`entrant` is the run of `model`, a name or a checkpoint's path, over the dataset."""
    if not any(map(len, dataset.annotations.values())):
        raise InputError(f"{dataset.name}: has no labelled objects to score on")
    contest = Contest(dataset, [], [entrant])
    result = contest.judge(entrant, PROTOCOLS.values())
    assert result.facts and result.facts.latency_ms
    scores: dict[str, Any] = {
        "data": dataset.name,
        "pictures": len(dataset.annotations),
        "max_detections": MAX_DETECTIONS,
        **{
            name: _rounded(asdict(Scores.from_table(name, contest.dataset.classes, analysis.ap)))
            for name, analysis in result.analyses.items()
        },
        "slice": slice_scores(dataset, entrant.predictions),
        "latency_ms": round(result.facts.latency_ms, 2),
        "runtime": result.facts.runtime,
        "hardware": result.facts.hardware,
    }
    card = replace(
        read_card(model), scores=scores, confidence=result.analyses[COCO.name].confidence
    )
    store.save(contest.benchmark(), results_path(model))
    write_card(card, weights_path(model))
    return card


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


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return round(value, 5) if isinstance(value, float) else value
