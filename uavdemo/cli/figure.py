"""`uavdemo figure`: any number of models on chosen pictures, as a figure for a paper."""

from pathlib import Path
from typing import Annotated

import typer

from uavdemo.cli.options import MODEL_HELP, Conf, Out, Size, Split, Trust
from uavdemo.cli.sides import (
    ClassNumbering,
    Labels,
    PictureNumbering,
    PredictionPaths,
    Protocol,
    Rules,
    checked_sources,
    class_rules,
    labelled,
    load_sides,
    print_notes,
)
from uavdemo.errors import InputError


def figure(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PICTURE", help="One for each row, from the top.")
    ],
    out: Out,
    models: Annotated[
        list[str] | None, typer.Option("--model", help=f"{MODEL_HELP}; may be repeated.")
    ] = None,
    predictions: PredictionPaths = None,
    class_numbers: ClassNumbering = None,
    image_ids: PictureNumbering = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", help="A title for each column: the models, then the predictions."),
    ] = None,
    conf: Conf = None,
    size: Size = None,
    rules: Rules = None,
    data: Labels = None,
    split: Split = None,
    protocol: Protocol = "coco",
    trust: Trust = False,
) -> None:
    """Draw a figure for a paper: a row for each picture, and a column for each model."""
    if not (count := len(models or []) + len(predictions or [])):
        raise InputError("a figure needs --model or --predictions")
    if names and len(names) != count:
        raise InputError(f"{len(names)} names for {count} models and prediction files")
    sources = checked_sources(paths, size)
    from uavdemo.comparison.figure import FILES, Row, check_picture_count, save_figure
    from uavdemo.data.result_files import check_replaceable

    check_picture_count(len(sources))
    check_replaceable(out / name for name in FILES)
    from uavdemo.comparison.predictions import detectors_on
    from uavdemo.comparison.run import run_models
    from uavdemo.data.pictures import read_image
    from uavdemo.metrics.ground_truth import GroundTruth
    from uavdemo.metrics.protocols import protocol_named

    scoring = protocol_named(protocol)
    sources, labels = labelled(sources, data, split)
    numbering = class_numbers or [], image_ids or []
    sides = load_sides(models or [], predictions or [], sources, labels, trust, *numbering)
    for side, name in zip(sides, names or [], strict=False):
        side.name = name
    class_map, rows = class_rules(rules or [], sides, labels), []
    for source in sources:
        image, detectors = read_image(source.path), detectors_on(sides, source.path)
        truth = GroundTruth.of(labels, source.path, class_map, scoring) if labels else None
        comparison = run_models(image, detectors, conf, size, truth, class_map)
        rows.append(Row.of(source.file_name, image, comparison))
    print_notes(sides)
    print(*save_figure(rows, out), sep="\n")
