"""Array in, boxes out: our runtimes beside stock Ultralytics and beside eager torch."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.stock import as_stock_model, open_as_stock
from benchmarks.timing import Timing, median_times
from uavdemo.boxes import Letterbox
from uavdemo.inference.detector import load
from uavdemo.models.card import shipped_models
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.yolo_parts import ultralytics

SIZE, CONFIDENCE = 1024, 0.25
STOCK, EXPORT = "stock Ultralytics YOLOv8n", "Ultralytics' OpenVINO export"
CPU_TARGETS = {"yolov8n": 3.0, "spdc-yolo-n": 1.5}
GPU_TARGETS = {"yolov8n": 2.0}
EAGER_TARGET = 2.5
OWN, OWN_TARGET = "that same .pt as a user's model", 2.0


def time_inference(image: np.ndarray) -> Iterator[Timing]:
    targets = GPU_TARGETS if torch.cuda.is_available() else CPU_TARGETS
    small = {name: load(name) for name in CPU_TARGETS}
    export = small["yolov8n"].device == "cpu" and find_spec("openvino") is not None
    with tempfile.TemporaryDirectory() as folder:
        calls = _stock_calls(image, Path(folder), export)
        calls |= {name: partial(each, image, CONFIDENCE, SIZE) for name, each in small.items()}
        own = load(Path(folder, "stock.pt"))
        times = median_times(calls | {OWN: partial(own, image, CONFIDENCE, SIZE)}, repeats=15)
    yield Timing(f"{OWN}, {own.runtime_name}", times[OWN], STOCK, times[STOCK], OWN_TARGET)
    for name, detector in small.items():
        job = f"{name}, {detector.runtime_name}"
        yield Timing(job, times[name], STOCK, times[STOCK], targets.get(name))
        if name == "yolov8n" and EXPORT in times:
            yield Timing(job, times[name], EXPORT, times[EXPORT], 1.0)

    for name in [name for name in shipped_models() if name not in small]:
        pair = {"ours": load(name), "eager": load(name, "torch")}
        times = median_times(
            {key: partial(each, image, CONFIDENCE, SIZE) for key, each in pair.items()}, repeats=3
        )
        job = f"{name}, {pair['ours'].runtime_name}"
        yield Timing(job, times["ours"], "itself in eager float32", times["eager"], EAGER_TARGET)


def _stock_calls(image: np.ndarray, folder: Path, export: bool) -> dict[str, Callable[[], Any]]:
    network, card = load_checkpoint("yolov8n")
    stock = open_as_stock(as_stock_model(network, card.architecture, card.classes), folder)
    shape = Letterbox(image.shape[1], image.shape[0], SIZE).input_shape
    threads, models = torch.get_num_threads(), {STOCK: stock}
    if export:
        import uavdemo.inference.openvino_import  # noqa: F401  (first, to keep its telemetry off)

        with warnings.catch_warnings(action="ignore"):
            exported = stock.export(format="openvino", imgsz=shape)
        models[EXPORT] = ultralytics.YOLO(exported, task="detect")
    bgr = np.ascontiguousarray(image[..., ::-1])
    calls: dict[str, Callable[[], Any]] = {
        name: partial(model.predict, bgr, imgsz=shape, conf=CONFIDENCE, verbose=False)
        for name, model in models.items()
    }
    for call in calls.values():
        call()
    torch.set_num_threads(threads)  # its first call gives up a core, and it is to have them all
    return calls
