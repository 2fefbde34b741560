"""Training speed: pixels per second, and time to accuracy beside Ultralytics' own trainer."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import torch
import yaml
from PIL import Image

from benchmarks.inputs import Inputs
from benchmarks.timing import Timing, median_times
from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.data.dataset import Dataset
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.data.reader import read_labels
from uavdemo.hardware import choose_device
from uavdemo.inference.detector import load
from uavdemo.metrics.scoring import score
from uavdemo.models.limits import LOWEST_CONFIDENCE
from uavdemo.training.crops import CropSampler
from uavdemo.training.learner import Learner
from uavdemo.training.loop import train
from uavdemo.training.plan import choose_trainee, make_plan
from uavdemo.training.recipe import choose_recipe
from uavdemo.training.store import PictureStore, memory_budget
from uavdemo.yolo_parts import ultralytics

HEAD_STARTS = (10, 20)  # how many times less time our trainer gets
SPDC_TARGET = 0.6  # of yolov8n's pixels per second


@dataclass(frozen=True)
class Lap:
    trainer: str
    minutes: float  # on the wall clock, with start-up and decoding
    map50: float


def time_steps(_: Inputs) -> Iterator[Timing]:
    """Whole steps of the `fast` recipe, cutting the batch included."""
    dataset = read_labels(STREET.picture.with_suffix(".txt"), STREET.picture, VISDRONE_CLASSES)
    device = choose_device()
    recipe = choose_recipe("fast", set(), device.type)
    store = PictureStore(dataset, 1408, True, device, memory_budget(device))
    sampler, stage = CropSampler(store, recipe), recipe.stage(0)

    def step(learner: Learner) -> None:
        learner.step(sampler.batch(stage, [0]), 1, 0.5)
        if device.type == "cuda":
            torch.cuda.synchronize()

    names = ("yolov8n", "spdc-yolo-n")
    learners = {
        name: Learner(choose_trainee(name), dataset.classes, recipe, device) for name in names
    }
    times = median_times({name: partial(step, each) for name, each in learners.items()}, 3)
    ours, baseline, size = times["spdc-yolo-n"], times["yolov8n"], f"{stage.pixels / 1e6:.2f} MP"
    yield Timing("A step of `spdc-yolo-n`", ours, "`yolov8n`", baseline, SPDC_TARGET, size=size)


def race(dataset: Dataset, val: Dataset, minutes: float) -> Iterator[Lap]:
    """YOLOv8n from random weights: stock for `minutes`, then ours for a tenth and a twentieth."""
    device = choose_device()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        config = _as_yolo_copy(dataset, folder / "data")
        started = time.monotonic()
        weights = _train_stock(config, minutes, folder / "stock")
        yield Lap("stock Ultralytics", _minutes_since(started), _map50(weights, val))
        for head_start in HEAD_STARTS:
            started, out = time.monotonic(), folder / str(head_start)
            recipe = choose_recipe("fast", set(), device.type)
            plan = make_plan(
                [choose_trainee("yolov8n")], dataset, recipe, None, minutes / head_start
            )
            train(plan, dataset, out, device)
            yield Lap("ours", _minutes_since(started), _map50(out / "yolov8n.safetensors", val))


def _minutes_since(started: float) -> float:
    return (time.monotonic() - started) / 60


def _map50(weights: Path, val: Dataset) -> float:
    detector = load(weights)
    found = {path: detector(read_image(path), LOWEST_CONFIDENCE) for path in val.annotations}
    return score(val, found).map50 or 0.0


def _train_stock(config: Path, minutes: float, folder: Path) -> Path:
    # Without a font of this name it would download one.
    font = Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf"
    ultralytics.utils.USER_CONFIG_DIR.mkdir(exist_ok=True)
    for name in ("Arial.ttf", "Arial.Unicode.ttf"):
        shutil.copyfile(font, ultralytics.utils.USER_CONFIG_DIR / name)
    model, threads = ultralytics.YOLO("yolov8n.yaml"), torch.get_num_threads()
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))
    # Its check of plain `amp` downloads weights.
    amp = "bf16" if torch.cuda.is_available() else False
    model.train(data=config, time=minutes / 60, project=folder, amp=amp, val=False, plots=False)
    torch.set_num_threads(threads)
    return next(folder.rglob("last.pt"))


def _as_yolo_copy(dataset: Dataset, folder: Path) -> Path:
    """A copy, because Ultralytics writes into the data that it reads."""
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    for number, (path, labels) in enumerate(dataset.annotations.items()):
        picture = Image.fromarray(read_image(path))
        picture.save(folder / f"images/{number}.jpg", quality=95)
        corners = (labels.xyxy / (picture.size * 2)).clip(0, 1).reshape(-1, 2, 2)
        rows = np.column_stack([np.asarray(labels.class_id), corners.mean(1), np.ptp(corners, 1)])
        np.savetxt(folder / f"labels/{number}.txt", rows, "%g")
    # It always validates at the end; on one picture, that costs it no time.
    (folder / "one.txt").write_text("./images/0.jpg\n")
    config = {"path": str(folder), "train": "images", "val": "one.txt", "names": dataset.classes}
    (folder / "data.yaml").write_text(yaml.safe_dump(config), "utf-8")
    return folder / "data.yaml"
