"""What the commands that set models side by side read first: pictures, labels, models, rules."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavdemo.data.numbering import ClassNumbers, ImageIds, numberings

if TYPE_CHECKING:
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.dataset import Dataset
    from uavdemo.data.sources import Source
    from uavdemo.inference.base import Detector
    from uavdemo.metrics.class_names import ClassMap

LISTED_SKIPS = 20
Rules = Annotated[
    list[str] | None,
    typer.Option("--map", help="A class rule: 'person = pedestrian + people'; may be repeated."),
]
PredictionPaths = Annotated[
    list[Path] | None,
    typer.Option(help="Another tool's results, in the place of a model; may be repeated."),
]
ClassNumbering = Annotated[
    list[ClassNumbers] | None,
    typer.Option(help="How to read class numbers; give it once, or for each --predictions."),
]
PictureNumbering = Annotated[
    list[ImageIds] | None,
    typer.Option(help="How to read COCO image ids; give it once, or for each --predictions."),
]
Labels = Annotated[
    Path | None, typer.Option("--data", help="A dataset that holds the pictures, for their labels.")
]
Protocol = Annotated[str, typer.Option(help="The rules for hits and misses: coco or visdrone.")]


def checked_sources(paths: list[Path], size: int | None) -> list["Source"]:
    """A wrong size, or a lone bad file, is refused before torch is imported."""
    from uavdemo.data.pictures import picture_size
    from uavdemo.data.sources import find_sources, skipped_files
    from uavdemo.data.video import video_info
    from uavdemo.metrics.class_names import listing
    from uavdemo.models.limits import check_size

    if size is not None:
        check_size(size)
    sources = find_sources(paths)
    if len(sources) == 1:
        (video_info if sources[0].is_video else picture_size)(sources[0].path)
    if skipped := skipped_files(paths):
        _say(f"Skipped: {listing(list(map(str, skipped)), LISTED_SKIPS)}")
    return sources


def labelled(
    sources: list["Source"], data: Path | None, split: str | None
) -> tuple[list["Source"], "Dataset | None"]:
    """The sources under the paths that the dataset knows them by, and the dataset."""
    if not data:
        return sources, None
    from uavdemo.comparison.run import as_listed
    from uavdemo.data.reader import read_dataset

    dataset = read_dataset(data, split)
    for note in dataset.notes:
        _say(f"Note: {note}")
    paths = as_listed([source.path for source in sources], dataset)
    return [replace(each, path=path) for each, path in zip(sources, paths, strict=True)], dataset


def load_sides(
    models: Sequence[str],
    predictions: Sequence[Path],
    sources: Sequence["Source"],
    labels: "Dataset | None",
    trust: bool,
    class_numbers: Sequence[str] = (),
    image_ids: Sequence[str] = (),
) -> list["Detector | Predictions"]:
    """The models, then the prediction files."""
    from uavdemo.comparison.predictions import Predictions, unlabelled
    from uavdemo.inference.detector import load
    from uavdemo.models.card import budget_warning

    detectors = [load(model, trust=trust) for model in models]
    dataset = labels or unlabelled([source.path for source in sources])
    readings = zip(predictions, numberings(len(predictions), class_numbers, image_ids), strict=True)
    files = [Predictions.read(path, dataset, numbering=each) for path, each in readings]
    sides: list[Detector | Predictions] = [*detectors, *files]
    if warning := budget_warning(sides):
        _say(warning)
    return sides


def print_notes(sides: Sequence["Detector | Predictions"]) -> None:
    """After the models have run, which may have added some."""
    for side in sides:
        for note in side.notes:
            _say(f"Note: {side.name}: {note}")


def class_rules(
    rules: Sequence[str], sides: Sequence["Detector | Predictions"], labels: "Dataset | None"
) -> "ClassMap":
    from uavdemo.comparison.rules import obvious_rules, parse_rules

    class_lists = [each.classes for each in [*sides, labels] if each]
    class_map = parse_rules(rules, class_lists)
    if offered := obvious_rules(class_lists, class_map):
        options = " ".join(f"--map '{rule}'" for rule in offered)
        _say(f"Note: some classes differ in name alone. To match them, add {options}")
    return class_map


def _say(text: str) -> None:
    print(text, file=sys.stderr)
