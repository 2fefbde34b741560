"""The benchmark's inputs, all made from the drawn street, so that it needs no real data."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.comparison.writers import WRITERS, Shot
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import picture_size, read_image
from uavdemo.data.saving import save_picture
from uavdemo.data.sources import Source
from uavdemo.data.video import VideoWriter
from uavdemo.metrics.protocols import MAX_DETECTIONS

MOSAICS = ((2, 2), (5, 8))  # streets across and down: a 4K picture, and ten times its pixels
FRAME_RATE = 30

Predictions = Mapping[Path, sv.Detections]


def copies(original: Path, count: int, folder: Path) -> Path:
    folder.mkdir(parents=True)
    for number in range(count):
        shutil.copyfile(original, folder / f"{number}{original.suffix}")
    return folder


def labelled_copies(count: int, folder: Path) -> Path:
    """A dataset in VisDrone's format."""
    copies(STREET.picture, count, folder / "images")
    copies(STREET.picture.with_suffix(".txt"), count, folder / "annotations")
    return folder


def video(frames: int, path: Path) -> Path:
    image, writer = read_image(STREET.picture), VideoWriter(path, FRAME_RATE)
    for number in range(frames):
        writer.write(np.roll(image, 3 * number, axis=1), number / FRAME_RATE)
    writer.close()
    return path


def mosaic(across: int, down: int, folder: Path) -> Path:
    image = np.tile(read_image(STREET.picture), (down, across, 1))
    return save_picture(image, folder / f"mosaic-{across}x{down}")


def megapixels(picture: Path) -> str:
    return f"{np.prod(picture_size(picture)) / 1e6:.0f} MP"


def made_up_predictions(dataset: Dataset, seed: int) -> Predictions:
    """500 shaken copies of each picture's labels. The less shaken, the surer one tends to be."""
    random, predictions = np.random.default_rng(seed), {}
    for path, labels in dataset.annotations.items():
        picks = random.integers(len(labels), size=MAX_DETECTIONS)
        boxes, shake = sv.xyxy_to_xywh(labels.xyxy[picks]), random.random((len(picks), 1))
        boxes = boxes + random.normal(size=boxes.shape) * np.tile(boxes[:, 2:], 2) * shake / 2
        predictions[path] = make_detections(
            sv.xywh_to_xyxy(np.abs(boxes)),
            np.asarray(labels.class_id)[picks],
            dataset.classes,
            (1 - shake[:, 0]) * random.random(len(picks)),
        )
    return predictions


def write_results(classes: list[str], predictions: Predictions, folder: Path) -> Path:
    """In VisDrone's format."""
    folder.mkdir(exist_ok=True)
    size = picture_size(STREET.picture)
    with WRITERS["visdrone"](folder, classes) as write:
        for path, found in predictions.items():
            write(Shot(Source(path, path.stem), *size), found)
    return folder
