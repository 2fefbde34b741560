"""`uavdemo predict` and `uavdemo compare`: models over pictures, folders and videos."""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavdemo.cli.options import MODEL_HELP, AsJson, Conf, Out, Size, Split, Trust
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

if TYPE_CHECKING:
    from uavdemo.comparison.batch import BatchRun, Options, Outcome
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.sources import Source
    from uavdemo.inference.base import Detector


class Format(StrEnum):
    IMAGE = "image"
    COCO = "coco"
    VISDRONE = "visdrone"
    YOLO = "yolo"
    CSV = "csv"
    SUBMISSION = "submission"


Sources = Annotated[
    list[Path], typer.Argument(metavar="SOURCE", help="Pictures, videos, or folders of them.")
]
Formats = Annotated[
    list[Format] | None, typer.Option("--format", help="What to write; may be repeated.")
]
Fps = Annotated[
    float | None, typer.Option(min=0.001, help="Look at this many frames of each second of video.")
]


def predict(
    paths: Sources,
    model: Annotated[str, typer.Option(help=MODEL_HELP)],
    out: Out,
    formats: Formats = None,
    conf: Conf = None,
    size: Size = None,
    fps: Fps = None,
    rules: Rules = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Find the objects in pictures and videos. Without --format, writes annotated copies."""
    if rules and Format.SUBMISSION not in (formats or []):
        raise InputError("predict uses --map for --format submission alone")
    sources = checked_sources(paths, size)
    from uavdemo.classes import VISDRONE_CLASSES
    from uavdemo.comparison.batch import Options
    from uavdemo.comparison.rules import parse_rules

    models = load_sides([model], [], sources, None, trust)
    class_map = parse_rules(rules or [], [models[0].classes, VISDRONE_CLASSES])
    options = Options(formats or [Format.IMAGE], conf, size, fps, class_map=class_map)
    _run(sources, models, out, options, as_json)


def compare(
    paths: Sources,
    out: Out,
    names: Annotated[
        list[str] | None, typer.Option("--model", help=f"{MODEL_HELP}; give two.")
    ] = None,
    predictions: PredictionPaths = None,
    class_numbers: ClassNumbering = None,
    image_ids: PictureNumbering = None,
    formats: Formats = None,
    conf: Conf = None,
    size: Size = None,
    fps: Fps = None,
    rules: Rules = None,
    data: Labels = None,
    split: Split = None,
    protocol: Protocol = "coco",
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Put two models side by side, and list where they differ."""
    if (sides := len(names or []) + len(predictions or [])) != 2:
        raise InputError(f"compare needs --model twice, or --predictions for one; got {sides}")
    sources, labels = labelled(checked_sources(paths, size), data, split)
    from uavdemo.comparison.batch import Options
    from uavdemo.metrics.protocols import protocol_named

    scoring = protocol_named(protocol)
    numbering = class_numbers or [], image_ids or []
    models = load_sides(names or [], predictions or [], sources, labels, trust, *numbering)
    class_map = class_rules(rules or [], models, labels)
    options = Options(formats or [], conf, size, fps, class_map=class_map)
    _run(sources, models, out, replace(options, labels=labels, protocol=scoring), as_json)


def _run(
    sources: list["Source"],
    models: Sequence["Detector | Predictions"],
    out: Path,
    options: "Options",
    as_json: bool,
) -> None:
    from tqdm import tqdm

    from uavdemo.comparison.batch import BatchRun, Workload

    batch, total = BatchRun(models, out, options), Workload.of(sources, options.max_rate).shots
    with _stopping_on_interrupt(batch):
        for outcome in tqdm(batch.run(sources), total=total, unit="picture", delay=1):
            if outcome.error:
                tqdm.write(f"uavdemo: {outcome.error}", file=sys.stderr)
    print_notes(models)
    for note in filter(None, [*batch.notes, *(outcome.note for outcome in batch.outcomes)]):
        print(f"Note: {note}", file=sys.stderr)
    if as_json:
        print(json.dumps([_as_json(outcome, batch) for outcome in batch.outcomes]))
    elif any(outcome.shots for outcome in batch.outcomes):
        print(_summary(batch))
    if batch.stopped:
        raise typer.Exit(130)
    if any(outcome.error for outcome in batch.outcomes):
        raise typer.Exit(2)


@contextmanager
def _stopping_on_interrupt(batch: "BatchRun") -> Iterator[None]:
    """The first Ctrl-C keeps what is done; the second ends the program at once."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        print("Stopping; the results so far are kept.", file=sys.stderr)
        batch.stop()

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _as_json(outcome: "Outcome", batch: "BatchRun") -> dict[str, object]:
    keys = ("both", "only left", "only right", "class disputed")
    counts = zip(keys, map(outcome.differences.__getitem__, batch.differences), strict=False)
    return {
        "file": str(outcome.source.path),
        "name": outcome.source.name,
        "frames": outcome.shots,
        "objects": outcome.detections,
        "agreement": {key: count for key, count in counts if count},
        "input_sizes": outcome.input_sizes,
        "drawings": [str(path) for path in outcome.drawings],
        "damaged_frames": outcome.damaged_frames,
        "error": outcome.error,
    }


def _summary(batch: "BatchRun") -> str:
    outcomes, out = batch.outcomes, batch.outputs.folder
    counts = {name: sum(each.detections[name] for each in outcomes) for name in batch.outputs.names}
    counts |= {kind: sum(each.differences[kind] for each in outcomes) for kind in batch.differences}
    width = max(map(len, counts))
    done = sum(not outcome.error for outcome in outcomes)
    unit = "detections" if any(each.source.is_video for each in outcomes) else "objects"
    lines = [
        f"{label:<{width}}  {count:>8,} {unit if label in batch.differences else 'detections'}"
        for label, count in counts.items()
    ]
    return "\n".join([*lines, f"{done} of {len(outcomes)} files done; results are in {out}"])
