"""`uavdemo explain` and `uavdemo faithfulness`: heatmaps, and how far they can be trusted."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from uavdemo.cli.options import MODEL_HELP, AsJson, Conf, Data, Out, Size, Split, Trust
from uavdemo.cli.sides import Labels, Protocol, Rules
from uavdemo.errors import InputError
from uavdemo.explain import options
from uavdemo.explain.options import (
    COLOUR_MAPS,
    DEFAULT_CAM,
    LAYERS,
    METHODS,
    OCCLUSION,
    Question,
    choose,
)

Models = Annotated[list[str], typer.Option("--model", help=f"{MODEL_HELP}; may be repeated.")]


def explain(
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    models: Models,
    out: Out,
    box: Annotated[
        str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Explain the object in this box.")
    ] = None,
    point: Annotated[
        str | None, typer.Option(metavar="X,Y", help="Explain what was found, or missed, here.")
    ] = None,
    class_name: Annotated[
        str | None, typer.Option("--class", help="The one class to show, or the object's class.")
    ] = None,
    data: Labels = None,
    split: Split = None,
    rules: Rules = None,
    protocol: Protocol = "coco",
    method: Annotated[
        str | None,
        typer.Option(
            help=f"{', '.join(METHODS)}.  [default: {OCCLUSION} for one object, else {DEFAULT_CAM}]"
        ),
    ] = None,
    layer: Annotated[
        str | None,
        typer.Option(help=f"For our models: {', '.join(LAYERS)}.  [default: head input]"),
    ] = None,
    conf: Conf = None,
    size: Size = None,
    colour_map: Annotated[
        str, typer.Option(help=f"{', '.join(COLOUR_MAPS)}.")
    ] = options.DEFAULT_COLOUR_MAP,
    opacity: Annotated[
        float, typer.Option(min=0, max=1, help="Of the heatmap.")
    ] = options.DEFAULT_OPACITY,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Write heatmaps of a picture, or of one object with why it was found or missed."""
    question = Question(_numbers(box), _numbers(point), None, class_name, method, layer)
    colour_map = choose(colour_map, COLOUR_MAPS, "colour map")
    from uavdemo.data.pictures import read_image

    image = read_image(picture)  # a bad file is refused before torch is imported
    from uavdemo.comparison.run import compare
    from uavdemo.data.reader import read_dataset
    from uavdemo.explain.explainer import Explainer
    from uavdemo.explain.files import save
    from uavdemo.inference.detector import load
    from uavdemo.render.heat import Look

    detectors = [load(model, trust=trust) for model in dict.fromkeys(models)]
    labels = read_dataset(data, split) if data else None
    comparison = compare(
        picture, detectors, conf, size, labels=labels, rules=rules or (), protocol=protocol
    )
    explainer = Explainer(comparison, detectors, image)
    explanation = explainer.explain(question)
    if all(each.refusal for each in explanation.answers):
        raise InputError(explanation.answers[0].refusal)
    for note in explanation.notes:
        print(note, file=sys.stderr)
    explanation = explainer.with_advice(explainer.with_evidence(explanation))
    files = save(explanation, image, out, picture.stem, Look(colour_map, opacity))
    if as_json:
        print(json.dumps({"models": explanation.summaries(), "files": list(map(str, files))}))
        return
    for each in explanation.answers:
        outcome = f" ({each.diagnosis.outcome})" if each.diagnosis else ""
        advice = f" {each.advice.statement}" if each.advice else ""
        print(f"{each.model}{outcome}: {each.statement}{advice}")
    print(*files, sep="\n")


def faithfulness(
    data: Data,
    models: Models,
    split: Split = None,
    pictures: Annotated[int, typer.Option(min=1, help="How many to sample from the dataset.")] = 20,
    objects: Annotated[
        int, typer.Option(min=0, help="Detections drawn from each picture; 0 takes them all.")
    ] = 2,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", help=f"May be repeated.  [default: {OCCLUSION}, {DEFAULT_CAM}]"),
    ] = None,
    layers: Annotated[
        list[str] | None,
        typer.Option("--layer", help="May be repeated.  [default: as for explain]"),
    ] = None,
    conf: Conf = None,
    size: Size = None,
    deletion: Annotated[bool, typer.Option(help="Without it, only the peaks are checked.")] = True,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Measure how faithful heatmaps are, by deletion, insertion and where they peak."""
    methods = [choose(name, METHODS, "method") for name in methods or (OCCLUSION, DEFAULT_CAM)]
    from tqdm import tqdm

    from uavdemo.data.dataset import spread
    from uavdemo.data.reader import read_dataset
    from uavdemo.explain.faithfulness import Study
    from uavdemo.inference.detector import load

    sample = spread(read_dataset(data, split).annotations, pictures)
    results = []
    for model in models:
        study = Study(load(model, trust=trust), methods, layers or [None], deletion)
        progress = tqdm(sample, study.detector.name, unit="picture", delay=1)
        study.run(progress, objects or None, conf, size)
        results.append({"model": study.detector.name, "rows": study.rows()})
        if not as_json:
            print(study.table().as_text() if study.records else f"{model}: no detections")
    if as_json:
        print(json.dumps({"pictures": len(sample), "results": results}))


def _numbers(text: str | None) -> Any:
    try:
        return None if text is None else tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise InputError(f"{text}: not numbers with commas between them") from None
