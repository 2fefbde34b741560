"""`uavdemo explain` and `uavdemo faithfulness`: heatmaps, and how far they can be trusted."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from uavdemo.cli.options import AsJson, Conf, Data, Out, Size, Split
from uavdemo.errors import InputError
from uavdemo.explain import options
from uavdemo.explain.options import COLOUR_MAPS, LAYERS, METHODS, Question, choose

Models = Annotated[
    list[str], typer.Option("--model", help="A model's name or checkpoint; may be repeated.")
]
_EVERY_SCALE = [layer for layer in LAYERS if " P" not in layer]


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
    method: Annotated[str, typer.Option(help=f"{', '.join(METHODS)}.")] = options.DEFAULT_METHOD,
    layer: Annotated[str, typer.Option(help=f"{', '.join(LAYERS)}.")] = options.DEFAULT_LAYER,
    conf: Conf = None,
    size: Size = None,
    colour_map: Annotated[
        str, typer.Option(help=f"{', '.join(COLOUR_MAPS)}.")
    ] = options.DEFAULT_COLOUR_MAP,
    opacity: Annotated[float, typer.Option(min=0, max=1)] = options.DEFAULT_OPACITY,
    as_json: AsJson = False,
) -> None:
    """Write heatmaps of a picture, or of one object with why it was found or missed."""
    question = Question(_numbers(box), _numbers(point), class_name, method, layer)
    colour_map = choose(colour_map, COLOUR_MAPS, "colour map")
    from uavdemo.data.pictures import read_image

    image = read_image(picture)  # a bad file is refused before torch is imported
    from uavdemo.explain.explainer import Explainer
    from uavdemo.explain.explanation import Explanation, save
    from uavdemo.inference.detector import load
    from uavdemo.models.card import budget_warning
    from uavdemo.render.heat import Look

    detectors = [load(model) for model in dict.fromkeys(models)]
    if note := budget_warning(detectors):
        print(note, file=sys.stderr)
    explanations = [Explanation(Explainer(each, image, conf, size), question) for each in detectors]
    files = save(explanations, out, picture.stem, Look(colour_map, opacity))
    if as_json:
        summaries = [each.summary() for each in explanations]
        print(json.dumps({"models": summaries, "files": list(map(str, files))}))
        return
    for detector, each in zip(detectors, explanations, strict=True):
        outcome = f" ({each.diagnosis.outcome})" if each.diagnosis else ""
        print(f"{detector.name}{outcome}: {each.answer.statement}")
    print(*files, sep="\n")


def faithfulness(
    data: Data,
    models: Models,
    split: Split = None,
    pictures: Annotated[int, typer.Option(min=1, help="How many, spread evenly.")] = 20,
    objects: Annotated[
        int, typer.Option(min=0, help="Detections drawn from each picture; 0 takes them all.")
    ] = 2,
    methods: Annotated[
        list[str] | None, typer.Option("--method", help="May be repeated.  [default: all]")
    ] = None,
    layers: Annotated[
        list[str] | None,
        typer.Option("--layer", help=f"May be repeated.  [default: {', '.join(_EVERY_SCALE)}]"),
    ] = None,
    conf: Conf = None,
    deletion: Annotated[bool, typer.Option(help="Without it, only the peaks are checked.")] = True,
    as_json: AsJson = False,
) -> None:
    """Measure heatmap methods and layers: where their peaks lie, and their deletion curves."""
    methods = list(dict.fromkeys(choose(name, METHODS, "method") for name in methods or METHODS))
    layers = list(dict.fromkeys(choose(name, LAYERS, "layer") for name in layers or _EVERY_SCALE))
    from tqdm import tqdm

    from uavdemo.data.dataset import spread
    from uavdemo.data.reader import read_dataset
    from uavdemo.explain.faithfulness import Study
    from uavdemo.inference.detector import load

    sample = spread(read_dataset(data, split).annotations, pictures)
    results = []
    for model in models:
        study = Study(load(model), methods, layers, deletion)
        progress = tqdm(sample, study.detector.name, unit="picture", delay=1)
        study.run(progress, objects or None, conf)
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
