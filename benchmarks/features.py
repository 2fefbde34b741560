"""The command's start, large pictures and export, each at a usual size and at ten times that."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.browser import visiting
from benchmarks.processes import command, python, serving
from benchmarks.timing import Timing, time_of
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import picture_size, read_image
from uavdemo.inference.detector import load
from uavdemo.inference.export import export_model

MODEL = "yolov8n"
EXPORT_SHAPES = ((384, 640), (1216, 2048))


def time_start_up(_folder: Path) -> Iterator[Timing]:
    for argument, needs in (("--help", "typer"), ("models", "torch")):
        bare = time_of(partial(python, "-c", f"import {needs}"), patience=0.5)
        start_up = time_of(partial(command, argument), patience=0.5)
        yield Timing(f"`uavdemo {argument}`", start_up, f"importing {needs}", bare)


def time_tiling(folder: Path) -> Iterator[Timing]:
    detector, pictures = load(MODEL), [inputs.mosaic(*each, folder) for each in inputs.MOSAICS]
    for picture in pictures:
        image, size = read_image(picture), inputs.megapixels(picture)
        passes = detector.passes(*picture_size(picture))
        one_tile = partial(detector, passes[0].crop(image), size=passes[0].long_side)
        one_tile()
        bare = f"one tile × {len(passes)}", len(passes) * time_of(one_tile, patience=0.5)
        yield Timing(f"tiling with {MODEL}, {size}", time_of(partial(detector, image)), *bare)
        predict = partial(command, "predict", picture, "--model", MODEL, "--out", folder / "out")
        yield Timing(f"`predict` with {MODEL}, {size}", time_of(predict), *bare)
    yield from _time_upload(pictures[0])


def _time_upload(picture: Path) -> Iterator[Timing]:
    with visiting() as visitor:
        if not visitor:
            return
        with serving() as server:
            visitor.open(server.url)
            visitor.upload(STREET.picture)  # waits for the models to be loaded
            job = f"a first upload to both panels drawn, {inputs.megapixels(picture)}"
            yield Timing(job, visitor.upload(picture))


def time_export(folder: Path) -> Iterator[Timing]:
    for height, width in EXPORT_SHAPES:
        size = f"{MODEL}, {width}×{height}"
        for kind in ("onnx", "openvino"):
            export = partial(export_model, MODEL, kind, folder, (height, width))
            yield Timing(f"export to {kind}, {size}", time_of(export))
        options = ("--model", MODEL, "--format", "onnx", "--out", folder, "--shape", height, width)
        yield Timing(f"`export` to onnx, {size}", time_of(partial(command, "export", *options)))
