"""The features that Python offers, each beside the bare models where it runs any."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.timing import Timing, time_of
from uavdemo.comparison import LOWEST_SCORE
from uavdemo.comparison.batch import BatchRun, Options
from uavdemo.comparison.run import compare
from uavdemo.data.pictures import read_image
from uavdemo.data.sources import find_sources
from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import load
from uavdemo.inference.export import export_model
from uavdemo.render.table import pictures

MODELS = ("yolov8n", "spdc-yolo-n")
BARE = "The bare models"
SHOTS, BATCH_TARGET = (5, 50), 0.9
EXPORT_SHAPES = ((384, 640), (1216, 2048))


def time_comparing(inputs: Inputs) -> Iterator[Timing]:
    """A large picture is tiled. Its bare time is that of its passes, without their merging."""
    detectors = list(map(load, MODELS))
    for size, picture in inputs.both_sizes().items():
        yield Timing("`read_image`", time_of(partial(read_image, picture), 0.3), size=size)
        image = read_image(picture)
        for detector in detectors:
            detector.prepare(*image.shape[1::-1])
        bare = time_of(partial(_passes, detectors, image, LOWEST_SCORE), 1)
        both = time_of(partial(compare, image, detectors), 1)
        yield Timing("`compare`", both, BARE, bare, size=size)


def time_batches(inputs: Inputs) -> Iterator[Timing]:
    """From the files to their annotated copies, with the models loaded."""
    detectors = list(map(load, MODELS))

    def run(source: Path) -> None:
        batch = BatchRun(detectors, inputs.new_folder(), Options())
        deque(batch.run(find_sources([source])), maxlen=0)
        if error := next(filter(None, (outcome.error for outcome in batch.outcomes)), None):
            raise InputError(error)

    models = partial(_passes, detectors, inputs.image, LOWEST_SCORE)
    models()
    bare = time_of(models, 2)
    jobs = [("a folder", pictures(count), count, inputs.pictures(count)) for count in SHOTS]
    jobs += [("a video", f"{count} frames", count, inputs.video(count)) for count in SHOTS]
    for job, size, count, source in jobs:
        whole = time_of(partial(run, source))
        yield Timing(f"Comparing {job}", whole, BARE, count * bare, BATCH_TARGET, size=size)


def time_export(inputs: Inputs) -> Iterator[Timing]:
    for kind, name in (("onnx", "ONNX"), ("openvino", "OpenVINO")):
        for shape in EXPORT_SHAPES:
            export = partial(export_model, MODELS[0], kind, inputs.new_folder(), shape)
            yield Timing(f"Export to {name}", time_of(export), size=f"{shape[1]} px")


def _passes(detectors: Sequence[Detector], image: np.ndarray, conf: float) -> None:
    for detector in detectors:
        for each in detector.passes(*image.shape[1::-1]):
            detector.detect(each.crop(image), conf, each.long_side)
