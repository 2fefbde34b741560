"""A user's own model of the other kinds, each beside its own library running the same file."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import torch

from benchmarks.inference import CONFIDENCE, OWN_TARGET, SIZE, TENFOLD_SIZE
from benchmarks.inputs import Inputs
from benchmarks.stock import stock_call, stock_export, stock_file
from benchmarks.timing import Timing, median_times
from uavdemo.boxes import Letterbox
from uavdemo.inference.detector import load


def time_onnx(inputs: Inputs) -> Iterator[Timing]:
    image, file = inputs.image, stock_file("yolov8n", inputs.folder)
    for size, repeats in (SIZE, 7), (TENFOLD_SIZE, 1):
        shape = Letterbox(image.shape[1], image.shape[0], size).input_shape
        detector = load(path := stock_export(file, shape, "onnx"))
        ours = partial(detector, image, CONFIDENCE, size)
        theirs = stock_call(path, image, imgsz=shape, conf=CONFIDENCE)
        own, stock = median_times({"ours": ours, "theirs": theirs}, repeats).values()
        job = f"Your own YOLOv8n `.onnx`, {detector.precision}"
        yield Timing(job, own, "Ultralytics, on that file", stock, OWN_TARGET, size=f"{size} px")


def time_transformers(inputs: Inputs) -> Iterator[Timing]:
    """With random weights, which take as long as trained ones and need no download."""
    if not find_spec("transformers"):
        return
    import transformers

    image, folder = inputs.image, inputs.new_folder()
    backbone = transformers.ResNetConfig.from_dict({"out_features": ["stage4"]})
    model = transformers.DetrForObjectDetection(transformers.DetrConfig(backbone_config=backbone))
    processor = transformers.DetrImageProcessor()
    model.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    detector = load(f"hf:{folder}")
    model.to(detector.device)

    @torch.inference_mode()
    def theirs() -> None:
        output = model(**processor(images=image, return_tensors="pt").to(model.device))
        processor.post_process_object_detection(output, CONFIDENCE, [image.shape[:2]])

    size = detector.passes(*image.shape[1::-1])[-1].long_side
    ours = partial(detector, image, CONFIDENCE, size)
    own, stock = median_times({"ours": ours, "theirs": theirs}, 1).values()
    job = f"Your own DETR-ResNet-50, {detector.precision}"
    yield Timing(job, own, "transformers", stock, OWN_TARGET, size=f"{size} px")
