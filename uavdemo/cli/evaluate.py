"""`uavdemo eval`: how good models are, and how fast."""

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
