"""`uavdemo eval`, `rescore` and `calibrate`: how good models are, on labelled pictures."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavdemo.cli.options import AsJson, Data, Split
from uavdemo.errors import InputError

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector


class ProtocolName(StrEnum):
    COCO = "coco"
    VISDRONE = "visdrone"


Models = Annotated[
    list[str] | None, typer.Option("--model", help="A model's name or path; may be repeated.")
]


def evaluate(
    data: Data,
    models: Models = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(
            help="VisDrone or YOLO result files' folder, or COCO results; may be repeated."
        ),
    ] = None,
    protocol: Annotated[
        ProtocolName, typer.Option(help="The rules to score by.")
    ] = ProtocolName.COCO,
    rules: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            help="Merge or rename classes: 'person = pedestrian + people'; may be repeated.",
        ),
    ] = None,
    split: Split = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for the report, charts and tables.", file_okay=False),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score models or prediction files. The others are compared with the first."""
    from uavdemo.data.reader import read_dataset
    from uavdemo.evaluation.contest import Contest
    from uavdemo.evaluation.entrants import (
        TIMED_PICTURES,
        names_for,
        read_entrant,
        run_with_progress,
    )
    from uavdemo.evaluation.score_sheet import fill_in
    from uavdemo.metrics.protocols import protocol_named

    if not models and not predictions:
        raise InputError("eval needs something to score: give --model or --predictions")
    dataset = read_dataset(data, split)
    paths = predictions or []
    files = [read_entrant(*named, dataset) for named in zip(names_for(paths), paths, strict=True)]
    detectors = [(model, _load(model)) for model in models or []]
    contest = Contest(dataset, rules or [], [*(detector for _, detector in detectors), *files])
    if out:  # to fail now rather than after the models ran
        from uavdemo.render.report import check_report_folder

        check_report_folder(out)
        out.mkdir(parents=True, exist_ok=True)
    runs = [
        run_with_progress(detector, model, dataset, TIMED_PICTURES if out else 0)
        for model, detector in detectors
    ]
    sheet = fill_in(contest, [*runs, *files], protocol_named(protocol), out)
    for note in sheet.notes:
        print(f"Note: {note}", file=sys.stderr)
    print(json.dumps(sheet.as_json()) if as_json else sheet.as_text())


def rescore(data: Data, models: Models = None, split: Split = None) -> None:
    """Measure checkpoints again, and rewrite their cards and stored Benchmark results.

    Without --model, all shipped models. Run it on an idle machine: it measures latency too.
    """
    from uavdemo.data.reader import read_dataset
    from uavdemo.evaluation import rescore as job
    from uavdemo.evaluation.entrants import run_with_progress
    from uavdemo.models.card import read_card, shipped_models

    cards = {model: read_card(model) for model in models or shipped_models()}
    dataset = read_dataset(data, split)
    for model in cards:
        entrant = run_with_progress(_load(model), model, dataset, job.TIMED_PICTURES)
        card = job.rescore(model, entrant, dataset)
        coco = card.scores["coco"]
        print(
            f"{card.name}: mAP50 {coco['map50'] * 100:.1f}, mAP50-95 {coco['map50_95'] * 100:.1f} "
            f"(coco protocol), confidence {card.confidence:.2f}, {card.scores['latency_ms']:.0f} ms"
        )


def calibrate(data: Data, models: Models = None) -> None:
    """Let checkpoints run in int8 on a CPU, if that costs them at most 0.3 mAP50.

    Without --model, all shipped models. Ranges come from the train split, scores from val.
    """
    from uavdemo.evaluation import calibrate as job
    from uavdemo.models.card import read_card, shipped_models

    cards = {model: read_card(model) for model in models or shipped_models()}
    pictures, labelled = job.read_pictures(data)
    for model, card in cards.items():
        trial = job.calibrate(model, pictures, labelled)
        print(
            f"{card.name}: mAP50 {trial.float_map50 * 100:.2f} in float, "
            f"{trial.int8_map50 * 100:.2f} in int8; "
            + ("it now runs in int8" if trial.passed else "too much is lost, so nothing is changed")
        )


def _load(model: str) -> "Detector":
    from uavdemo.inference.detector import load  # only here: prediction files need no torch

    return load(model)
