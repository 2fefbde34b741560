"""Lets a checkpoint run in int8, if that is shown to cost it next to nothing."""

from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from uavdemo.data.dataset import Dataset, spread
from uavdemo.data.pictures import read_image
from uavdemo.data.reader import read_splits, split_to_score_on
from uavdemo.errors import InputError
from uavdemo.evaluation.predictions import run_models
from uavdemo.evaluation.steps import with_bar
from uavdemo.inference.calibration import measure_ranges
from uavdemo.inference.detector import NetworkDetector
from uavdemo.inference.ranges import save_ranges
from uavdemo.inference.runtimes import INT8, check_runs_int8
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.scoring import score
from uavdemo.models.checkpoint import load_checkpoint

PICTURES = 48
MOST_LOST = 0.003  # of mAP50


@dataclass(frozen=True)
class Int8Check:
    float_map50: float
    int8_map50: float

    @property
    def passed(self) -> bool:
        return self.float_map50 - self.int8_map50 <= MOST_LOST


def read_pictures(data: Path) -> tuple[list[Path], Dataset]:
    """The pictures to measure ranges on, and the labelled ones to try the result on."""
    check_runs_int8()
    splits = read_splits(data)
    labelled = splits[split_to_score_on(splits)]
    if not any(map(len, labelled.annotations.values())):
        raise InputError(f"{labelled.name}: has no labelled objects to try int8 on")
    train = splits.get("train") or labelled
    return spread(train.annotations, PICTURES), labelled


def calibrate(model: Path, pictures: list[Path], labelled: Dataset) -> Int8Check:
    """The ranges are stored beside the weights only if the check is passed."""
    network, card = load_checkpoint(model)
    images = map(read_image, tqdm(pictures, f"measuring {card.name}", unit="picture", disable=None))
    ranges = measure_ranges(network.fused(), images, card.input_size)

    def map50(runtime: str) -> float:
        detector = NetworkDetector(network, card, runtime, ranges)
        [[found]] = with_bar(run_models([detector], list(labelled.annotations), timed_pictures=0))
        return score(labelled, found.detections, COCO.name).map50 or 0.0

    check = Int8Check(map50("openvino"), map50(INT8))
    if check.passed:
        save_ranges(ranges, model)
    return check
