"""Array in, boxes out: our runtimes beside stock Ultralytics and its OpenVINO export."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.inputs import Inputs
from benchmarks.stock import OWN_MODEL, openvino_export, stock_call, stock_file
from benchmarks.timing import Timing, median_times
from uavdemo.boxes import Letterbox
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import load
from uavdemo.models.card import read_card

SIZE, TENFOLD_SIZE, CONFIDENCE = 1024, 3232, 0.25
OWN_TARGET = 2.0
TARGETS = {"`yolov8n`": 3.5, "`spdc-yolo-n`": 1.5, OWN_MODEL: OWN_TARGET}
DISTILLED, PARENT, DISTILLED_TARGET = "distilled-yolo-n", "yolov8s", 2.0
STOCK, EXPORT = "stock", "export"


def time_inference(inputs: Inputs) -> Iterator[Timing]:
    small = _shipped("yolov8n", "spdc-yolo-n")
    small[OWN_MODEL] = load(stock_file("yolov8n", inputs.folder))
    yield from _beside_stock(inputs, small, "yolov8n", SIZE, repeats=15)
    yield from _beside_stock(inputs, small, "yolov8n", TENFOLD_SIZE, repeats=1)
    large = _shipped(PARENT, "spdc-yolo-s", "pmse-yolo-s", DISTILLED)
    yield from _beside_stock(inputs, large, PARENT, SIZE, repeats=3)
    size = read_card(DISTILLED).input_size
    ours, parent = f"`{DISTILLED}`", f"`{PARENT}`"
    calls = {name: partial(large[name], inputs.image, CONFIDENCE, size) for name in (ours, parent)}
    times = median_times(dict(calls), repeats=5)
    job, beside = f"{ours}, {large[ours].precision}", f"Our {parent}"
    yield Timing(job, times[ours], beside, times[parent], DISTILLED_TARGET, size=f"{size} px")


def _shipped(*names: str) -> dict[str, Detector]:
    return {f"`{name}`": load(name) for name in names}


def _beside_stock(
    inputs: Inputs, detectors: dict[str, Detector], baseline: str, size: int, repeats: int
) -> Iterator[Timing]:
    image, file = inputs.image, stock_file(baseline, inputs.folder)
    shape = Letterbox(image.shape[1], image.shape[0], size).input_shape
    calls: dict[str, Callable[[], object]] = {
        name: stock_call(path, image, imgsz=shape, conf=CONFIDENCE)
        for name, path in {STOCK: file, EXPORT: openvino_export(file, shape)}.items()
        if path
    }
    calls |= {name: partial(each, image, CONFIDENCE, size) for name, each in detectors.items()}
    times = median_times(calls, repeats)
    for name, detector in detectors.items():
        yield Timing(
            f"{name}, {detector.precision}",
            times[name],
            f"Stock YOLO{baseline.removeprefix('yolo')}",
            times[STOCK],
            TARGETS.get(name) if size == SIZE else None,
            size=f"{size} px",
            export_milliseconds=times.get(EXPORT),
        )
