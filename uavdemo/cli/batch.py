"""`uavdemo predict` and `uavdemo compare`: models over pictures, folders and videos."""

import json
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uavdemo.cli.options import AsJson, Conf, Out, Size
from uavdemo.errors import InputError

if TYPE_CHECKING:
    from uavdemo.comparison.batch import BatchRun, Options, Outcome


class Format(StrEnum):
    IMAGE = "image"
    COCO = "coco"
    VISDRONE = "visdrone"
    YOLO = "yolo"
    CSV = "csv"


LISTED_SKIPS = 20
MODEL_HELP = "A shipped model's name, a checkpoint, or an Ultralytics .pt file."
Sources = Annotated[
    list[Path], typer.Argument(metavar="SOURCE...", help="Pictures, videos, or folders of them.")
]
Formats = Annotated[
    list[Format] | None, typer.Option("--format", help="What to write; may be repeated.")
]
Fps = Annotated[
    float | None, typer.Option(min=0.001, help="Look at this many frames of each second of video.")
]


def predict(
    sources: Sources,
    model: Annotated[str, typer.Option(help=MODEL_HELP)],
    out: Out,
    formats: Formats = None,
    conf: Conf = None,
    size: Size = None,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Find the objects in pictures and videos. Writes annotated copies, unless told a format."""
    from uavdemo.comparison.batch import Options

    _run(sources, [model], out, Options(formats or [Format.IMAGE], conf, size, fps), as_json)


def compare(
    sources: Sources,
    models: Annotated[list[str], typer.Option("--model", help=f"{MODEL_HELP} Give two.")],
    out: Out,
    formats: Formats = None,
    conf: Conf = None,
    size: Size = None,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Put two models side by side, and list where they differ."""
    from uavdemo.comparison.batch import Options

    if len(models) != 2:
        raise InputError(f"compare needs --model twice, not {len(models)} times")
    _run(sources, models, out, Options(formats or [], conf, size, fps), as_json)


def _run(
    paths: list[Path], models: list[str], out: Path, options: "Options", as_json: bool
) -> None:
    from tqdm import tqdm

    from uavdemo.comparison.batch import BatchRun, Workload
    from uavdemo.data.pictures import picture_size
    from uavdemo.data.sources import find_sources, skipped_files
    from uavdemo.data.video import video_info
    from uavdemo.models.card import budget_warning
    from uavdemo.models.limits import check_size

    if options.size is not None:
        check_size(options.size)
    sources = find_sources(paths)
    if len(sources) == 1:  # a lone bad file is refused before torch is imported
        (video_info if sources[0].is_video else picture_size)(sources[0].path)
    from uavdemo.inference.detector import load

    detectors = [load(model) for model in models]
    if note := budget_warning(detectors):
        print(note, file=sys.stderr)
    if skipped := skipped_files(paths):
        print(_skipped(skipped), file=sys.stderr)
    batch, total = BatchRun(detectors, out, options), Workload.of(sources, options.max_rate).shots
    with _stopping_on_interrupt(batch):
        for outcome in tqdm(batch.run(sources), total=total, unit="picture", delay=1):
            if outcome.error:
                tqdm.write(f"uavdemo: {outcome.error}", file=sys.stderr)
    for note in filter(None, (outcome.note for outcome in batch.outcomes)):
        print(f"Note: {note}", file=sys.stderr)
    if as_json:
        print(json.dumps([_as_json(outcome) for outcome in batch.outcomes]))
    elif any(outcome.shots for outcome in batch.outcomes):
        print(_summary(batch.outcomes, batch.outputs.names, out))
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


def _as_json(outcome: "Outcome") -> dict[str, object]:
    return {
        "file": str(outcome.source.path),
        "name": outcome.source.name,
        "frames": outcome.shots,
        "objects": outcome.detections,
        "agreement": outcome.agreement,
        "drawings": [str(path) for path in outcome.drawings],
        "damaged_frames": outcome.damaged_frames,
        "error": outcome.error,
    }


def _skipped(files: Sequence[Path]) -> str:
    more = f" and {len(files) - LISTED_SKIPS:,} more" if len(files) > LISTED_SKIPS else ""
    return f"Skipped: {', '.join(map(str, files[:LISTED_SKIPS]))}{more}"


def _summary(outcomes: Sequence["Outcome"], names: Sequence[str], out: Path) -> str:
    from uavdemo.comparison.drawing import agreement_labels

    counts = {name: sum(outcome.detections[name] for outcome in outcomes) for name in names}
    if len(names) == 2:
        tally = sum((outcome.agreement for outcome in outcomes), Counter())
        counts |= {label: tally[kind] for kind, label in agreement_labels(names).items()}
    width = max(map(len, counts))
    done = sum(not outcome.error for outcome in outcomes)
    unit = "detections" if any(each.source.is_video for each in outcomes) else "objects"
    lines = [f"{label:<{width}}  {count:>8,} {unit}" for label, count in counts.items()]
    return "\n".join([*lines, f"{done} of {len(outcomes)} files done; results are in {out}"])
