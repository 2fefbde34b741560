"""`uavdemo eval`, `rescore`, `retime` and `calibrate`: how good models are, and how fast."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from uavdemo.cli.options import MODEL_HELP, AsJson, Data, Split, Trust
from uavdemo.cli.sides import ClassNumbering, PictureNumbering, Rules
from uavdemo.errors import InputError


class ProtocolName(StrEnum):
    COCO = "coco"
    VISDRONE = "visdrone"


Checkpoints = Annotated[
    list[str] | None,
    typer.Option("--model", help="A checkpoint's path, or a folder of them; may be repeated."),
]


def evaluate(
    data: Data,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", help=f"{MODEL_HELP}, or the folder of `train --seeds`; may be repeated."
        ),
    ] = None,
    sizes: Annotated[
        list[int] | None,
        typer.Option(
            "--size", help="The input's long side; may be repeated.  [default: each model's own]"
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(help="Another tool's results: a file, folder or zip; may be repeated."),
    ] = None,
    class_numbers: ClassNumbering = None,
    image_ids: PictureNumbering = None,
    protocol: Annotated[
        ProtocolName, typer.Option(help="The rules to score by.")
    ] = ProtocolName.COCO,
    rules: Rules = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(help="A class that is not to count in the mean; may be repeated."),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", help="What to call a model: 'Ours = spdc-yolo-n'; may be repeated."),
    ] = None,
    each_seed: Annotated[
        bool,
        typer.Option("--each-seed", help="List the runs of --seeds one by one, not their mean."),
    ] = False,
    split: Split = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for the report, charts and tables.", file_okay=False),
    ] = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Score models or prediction files. The others are compared with the first."""
    from uavdemo.evaluation import run
    from uavdemo.evaluation.seeds import with_runs
    from uavdemo.render import findings
    from uavdemo.render.choices import parse_names

    models, predictions = with_runs(models or []), predictions or []
    if not models and not predictions:
        raise InputError("eval needs something to score: give --model or --predictions")
    if out:  # to fail now rather than after the models ran
        from uavdemo.render.pages import check_report_folder

        check_report_folder(out, sizes or [])
        out.mkdir(parents=True, exist_ok=True)
    report = run.evaluate(
        data,
        models,
        size=sizes,
        predictions=predictions,
        protocol=protocol,
        rules=rules or [],
        leave_out=leave_out or [],
        names=parse_names(names or []),
        split=split,
        class_numbers=class_numbers or [],
        image_ids=image_ids or [],
        each_seed=each_seed,
        trust=trust,
        thorough=bool(out) or len(models) + len(predictions) > 1,
    )
    for note in findings.warnings(report):
        print(f"Note: {note}", file=sys.stderr)
    print(json.dumps(report.to_dict()) if as_json else report)
    if out:
        print(f"The report is {report.save(out)}", file=sys.stderr if as_json else sys.stdout)


def rescore(
    data: Data,
    models: Checkpoints = None,
    sizes: Annotated[
        list[int] | None,
        typer.Option(
            "--size",
            help="A long side besides its own; may be repeated.  [default: 640, 1024, 1536]",
        ),
    ] = None,
    split: Split = None,
) -> None:
    """Measure checkpoints again, and rewrite their cards and stored Benchmark results.

    Run it on an idle machine: it measures latency too.
    """
    from uavdemo.data.reader import read_dataset
    from uavdemo.evaluation import rescore as job
    from uavdemo.metrics.published import USUAL_SIZES

    paths = _paths(models)
    dataset = read_dataset(data, split)
    for card in job.rescore(_fitting(paths, dataset.classes), dataset, sizes or USUAL_SIZES):
        coco = card.scores["coco"]
        print(
            f"{card.name} at {card.input_size} px: mAP50 {coco['map50'] * 100:.1f}, "
            f"mAP50-95 {coco['map50_95'] * 100:.1f} (coco protocol), "
            f"confidence {card.confidence:.2f}, {card.scores['latency_ms']:.0f} ms"
        )


def retime(data: Data, models: Checkpoints = None, split: Split = None) -> None:
    """Measure only the latency of scored checkpoints again, and store it.

    Run it on an idle machine, with the data that they were scored on.
    """
    from uavdemo.data.reader import read_dataset
    from uavdemo.evaluation import rescore as job

    listed, dataset = _paths(models), read_dataset(data, split)
    paths = _fitting(listed, dataset.classes)
    for path, runs in zip(paths, job.retime(paths, dataset), strict=True):
        times = sorted((run.size or 0, run.latency_ms) for run in runs)
        print(f"{path.stem}: " + ", ".join(f"{ms:.1f} ms at {size} px" for size, ms in times))


def calibrate(data: Data, models: Checkpoints = None) -> None:
    """Let checkpoints run in int8 on a CPU, if that costs them at most 0.3 mAP50.

    Ranges come from the train split, scores from val.
    """
    from uavdemo.evaluation import calibrate as job

    paths = _paths(models)
    pictures, labelled = job.read_pictures(data)
    for path in _fitting(paths, labelled.classes):
        check = job.calibrate(path, pictures, labelled)
        print(
            f"{path.stem}: mAP50 {check.float_map50 * 100:.2f} in float, "
            f"{check.int8_map50 * 100:.2f} in int8; "
            + ("it now runs in int8" if check.passed else "too much is lost, so nothing is changed")
        )


def _fitting(given: list[list[Path]], classes: list[str]) -> list[Path]:
    """A folder may hold models for other data, whose scores and ranges must not be replaced."""
    from uavdemo.classes import name_key
    from uavdemo.models.card import read_card

    wanted, kept = set(map(name_key, classes)), []
    for paths in given:
        known = [len(wanted & set(map(name_key, read_card(path).classes))) for path in paths]
        for path, count in zip(paths, known, strict=True):
            if count == max(known):
                kept.append(path)
            else:
                print(f"{path.stem}: left as it is, since it is for other classes", file=sys.stderr)
    return list(dict.fromkeys(kept))


def _paths(models: list[str] | None) -> list[list[Path]]:
    """The checkpoints in each one. A name is not enough, so no shipped one changes by accident."""
    from uavdemo.models.card import shipped_models, weights_path

    if not models:
        raise InputError("this rewrites checkpoints, so give each one's path with --model")
    paths = []
    for model in models:
        if model in shipped_models():
            raise InputError(
                f"{model}: this would rewrite a shipped checkpoint. To score it, use eval; to "
                f"change it after all, give its path: --model {weights_path(model)}"
            )
        folder = Path(model).expanduser()
        paths.append(sorted(folder.glob("*.safetensors")) or [weights_path(model)])
    return paths
