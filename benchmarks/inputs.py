"""The benchmark's inputs, all made from one picture. By default that is the drawn street."""

import math
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from functools import cache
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

FRAME_RATE = 30

Predictions = Mapping[Path, sv.Detections]


class Inputs:
    """Each file is made once in a run, in a scratch folder."""

    def __init__(self, folder: Path, picture: Path = STREET.picture) -> None:
        self.folder, self.picture, self.image = folder, picture, read_image(picture)
        self.large, self.pictures = cache(self._large), cache(self._pictures)
        self.video = cache(self._video)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def both_sizes(self) -> dict[str, Path]:
        """The picture, and one of ten times its pixels, by their megapixels."""
        paths = self.picture, self.large()
        return {f"{np.prod(picture_size(path)) / 1e6:.0f} MP": path for path in paths}

    def shifted(self, pixels: int) -> np.ndarray:
        return np.roll(self.image, pixels, axis=1)

    def _large(self) -> Path:
        margins = [(0, round(side * (math.sqrt(10) - 1))) for side in self.image.shape[:2]]
        return save_picture(np.pad(self.image, [*margins, (0, 0)], "wrap"), self.folder / "large")

    def _pictures(self, count: int) -> Path:
        folder = self.new_folder()
        for number in range(count):
            save_picture(self.shifted(number), folder / str(number))
        return folder

    def _video(self, frames: int) -> Path:
        writer = VideoWriter(path := self.new_folder() / f"{frames}-frames.mp4", FRAME_RATE)
        for number in range(frames):
            writer.write(self.shifted(3 * number), number / FRAME_RATE)
        writer.close()
        return path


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


def unseen_dataset(count: int, folder: Path) -> Path:
    """As `labelled_copies`, but no cache takes one picture's bytes for another's."""
    for picture in (labelled_copies(count, folder) / "images").iterdir():
        picture.write_bytes(picture.read_bytes() + uuid.uuid4().bytes)  # past the JPEG's end
    return folder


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
