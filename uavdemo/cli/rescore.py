"""`uavdemo rescore`, `retime` and `calibrate`, which rewrite the files beside a checkpoint."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from uavdemo.cli.options import Data, Split
from uavdemo.errors import InputError

Checkpoints = Annotated[
    list[str] | None,
    typer.Option("--model", help="A checkpoint's path, or a folder of them; may be repeated."),
]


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
