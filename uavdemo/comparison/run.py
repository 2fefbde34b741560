"""`uavdemo.compare`: run models on one picture, and group what they find."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.comparison.comparison import Comparison, InputSize
from uavdemo.comparison.replay import Replay
from uavdemo.comparison.rules import parse_rules
from uavdemo.data.dataset import Dataset
from uavdemo.data.pictures import read_image
from uavdemo.data.reader import read_labels
from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.ground_truth import GroundTruth
from uavdemo.metrics.protocols import COCO, protocol_named
from uavdemo.models.card import budget_warning
from uavdemo.models.names import unique_names


def compare(
    image: np.ndarray | str | Path,
    models: Sequence[Detector | str | Path],
    conf: float | Sequence[float] | None = None,
    size: int | None = None,
    *,
    labels: Dataset | str | Path | None = None,
    rules: Sequence[str] | str = (),
    protocol: str = COCO.name,
    trust: bool = False,
) -> Comparison:
    """The objects in an RGB picture or a picture file, each with every model's opinion.

    `conf` is one threshold, or one for each model; by default each has its own. `labels` is the
    picture file's label file, or a dataset that holds it. `rules` read like
    "person = pedestrian + people".
    """
    from uavdemo.inference.detector import load

    if isinstance(models, str | Path) or not isinstance(models, Sequence) or not models:
        raise InputError('give the models as a list, such as ["yolov8n", "spdc-yolo-n"]')
    picture = Path(image) if isinstance(image, str | Path) else None
    pixels = read_image(image) if isinstance(image, str | Path) else image
    detectors = [
        load(each, trust=trust) if isinstance(each, str | Path) else each for each in models
    ]
    if labels is not None and not picture:
        raise InputError("labels belong to a picture's file: give its path instead of its pixels")
    if picture and isinstance(labels, str | Path):
        labels = read_labels(labels, picture, detectors[0].classes)
    dataset = labels if isinstance(labels, Dataset) else None
    class_map = parse_rules(rules, [each.classes for each in [*detectors, dataset] if each])
    truth = None
    if dataset and picture:
        [picture] = as_listed([picture], dataset)
        truth = GroundTruth.of(dataset, picture, class_map, protocol_named(protocol))
    return run_models(pixels, detectors, conf, size, truth, class_map)


def run_models(
    image: np.ndarray,
    detectors: Sequence[Detector],
    conf: float | Sequence[float] | None = None,
    size: int | None = None,
    truth: GroundTruth | None = None,
    class_map: ClassMap | None = None,
    down_to: float = LOWEST_SCORE,
) -> Comparison:
    """`compare`, for models that are loaded, and labels and rules that are read.

    A lower `down_to` adds boxes to the comparison's `detections`, and changes no object.
    """
    confs = list(conf) if isinstance(conf, Sequence) else [conf] * len(detectors)
    if len(confs) != len(detectors):
        raise InputError(f"{len(confs)} thresholds for {len(detectors)} models")
    names = unique_names(detectors)
    thresholds = [detector.threshold(each) for detector, each in zip(detectors, confs, strict=True)]
    lowest = min(LOWEST_SCORE, *thresholds)
    found = [detector(image, conf=min(lowest, down_to), size=size) for detector in detectors]
    sizes = [input_size(detector, (image.shape[1], image.shape[0]), size) for detector in detectors]
    return Comparison(
        dict(zip(names, found, strict=True)),
        dict(zip(names, thresholds, strict=True)),
        truth,
        class_map or (truth.class_map if truth else ClassMap()),
        size,
        lowest,
        input_sizes=dict(zip(names, sizes, strict=True)),
        budget_warning=budget_warning(detectors),
    )


def input_size(detector: Detector, shape: tuple[int, int], size: int | None) -> InputSize | None:
    if isinstance(detector, Replay) or not (size or detector.input_size):
        return None
    passes = detector.passes(*shape, size)
    return InputSize(passes[-1].long_side, tiled=len(passes) > 1)


def as_listed(pictures: Sequence[Path], dataset: Dataset) -> list[Path]:
    """The dataset's own spelling of these paths."""
    names = {picture.name for picture in pictures}
    listed = {each.resolve(): each for each in dataset.annotations if each.name in names}
    for picture in pictures:
        if picture.resolve() not in listed:
            raise InputError(f"{picture}: not among the labelled pictures of {dataset.name}")
    return [listed[picture.resolve()] for picture in pictures]
