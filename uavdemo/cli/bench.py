"""`uavdemo bench` and `race`, which run the timing harness in `benchmarks/`."""

import json
import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

from uavdemo.bundled import bundled
from uavdemo.cli.options import AsJson
from uavdemo.errors import InputError
from uavdemo.files import cache_folder


def bench(
    parts: Annotated[
        list[str] | None,
        typer.Option(
            "--only",
            help="inference, commands, features, explain, evaluation, training, app or visitors; "
            "may be repeated.",
        ),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(help="A photo of up to 2048 px to time on.  [default: the drawn street]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Time this machine beside stock Ultralytics, in one run. Keep it otherwise idle."""
    os.environ.pop("OMP_WAIT_POLICY", None)  # stock is at its best with threads that spin
    from uavdemo.hardware import choose_device, describe

    hardware, suite, out = describe(choose_device()), _harness("suite"), sys.stdout
    rows = []
    if not as_json:
        print(f"{hardware}. A ratio above 1 is in our favour.\n")
    with redirect_stdout(sys.stderr):
        for part, timings in suite.run_parts(parts, picture):
            rows += [asdict(each) | {"part": part, "speedup": each.speedup} for each in timings]
            if not as_json:
                print(suite.markdown_table(part, timings), file=out, flush=True)
    if as_json:
        print(json.dumps({"hardware": hardware, "timings": rows}))


def race(
    data: Annotated[Path, typer.Option(help="A dataset with train and val splits.")],
    minutes: Annotated[float, typer.Option(help="The stock trainer's time.", min=0.01)] = 20,
    as_json: AsJson = False,
) -> None:
    """Train YOLOv8n with Ultralytics' trainer, then with ours in a tenth of the time."""
    from uavdemo.data.reader import read_splits
    from uavdemo.render.table import Table, number, points

    splits = read_splits(data)
    if not {"train", "val"} <= splits.keys():
        raise InputError(f"{data}: needs a train and a val split")
    with redirect_stdout(sys.stderr):
        laps = list(_harness("training").race(splits["train"], splits["val"], minutes))
    rows = [[lap.trainer, number(lap.minutes, ".2f"), points(lap.map50)] for lap in laps]
    table = Table(
        "YOLOv8n from random weights; coco protocol", ["trainer", "minutes", "mAP50"], rows
    )
    print(json.dumps([asdict(lap) for lap in laps]) if as_json else table.as_text().rstrip())


def _harness(module: str) -> ModuleType:
    """Imported by its path: a user's own project may well have a `benchmarks` too."""
    # Only here does Ultralytics itself predict, export and train. It must send nothing.
    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_VERBOSE="false",
        YOLO_CONFIG_DIR=str(cache_folder("ultralytics")),
    )
    if "benchmarks" not in sys.modules:
        spec = util.spec_from_file_location("benchmarks", bundled("benchmarks") / "__init__.py")
        assert spec is not None
        sys.modules["benchmarks"] = util.module_from_spec(spec)
    return import_module(f"benchmarks.{module}")
