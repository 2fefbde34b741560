"""An object detector from Hugging Face's transformers, by name or folder."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv
import torch
from torch import Tensor
from torchvision.ops import box_convert

from uavdemo.errors import InputError
from uavdemo.hardware import choose_device, device_lock
from uavdemo.inference.adapters.foreign import blamed_on, measure_gflops
from uavdemo.inference.base import Detector
from uavdemo.inference.differentiable import Differentiable, RawScores, feature_levels, to_logits
from uavdemo.inference.fingerprint import module_digest
from uavdemo.models.network import count_parameters

CONFIDENCE = 0.5  # the library's own default
_PROBE_SIDE = 512
_INSTALL = 'pip install -c constraints.txt -e ".[transformers]"'
_loading = threading.Lock()  # the library's verbosity is the process's


class TransformersDetector(Detector):
    """The library resizes, and reads the boxes off the output."""

    precision = "float32"

    def __init__(self, source: str, trust: bool = False) -> None:
        if not find_spec("transformers"):
            raise InputError(f"hf:{source}: needs uavdemo's transformers extra: {_INSTALL}")
        folder = Path(source).expanduser()
        with blamed_on(f"hf:{source}", "cannot be loaded as an object detector"):
            self._processor, model = _load(str(folder) if folder.is_dir() else source, trust)
            names = model.config.id2label
            classes = [str(names.get(number, number)) for number in range(max(names) + 1)]
            self._sides = {key: side for key, side in dict(self._processor.size).items() if side}
            super().__init__(folder.absolute().name, classes, max(self._sides.values()), CONFIDENCE)
        self.origin, self.parameters = folder.absolute().parent.name, count_parameters(model)
        self.device = choose_device().type
        self.runtime_name = f"transformers float32{f' on {self.device}' * (self.device != 'cpu')}"
        self._running = device_lock(self.device)
        with self._running:
            self._model = model.to(self.device)

    @torch.no_grad()
    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        with blamed_on(self.name), self._running:
            output = self._model(**self._inputs(image, size).to(self.device))
            [found] = self._processor.post_process_object_detection(
                output, threshold=0, target_sizes=[image.shape[:2]]
            )
            xyxy, scores, ids = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        return self._detections(xyxy.clip(0, image.shape[1::-1] * 2), scores, ids, conf)

    def count_gflops(self, side: int) -> float | None:
        with blamed_on(self.name), self._running:
            inputs = self._inputs(np.zeros((side, side, 3), np.uint8), side).to(self.device)
            return measure_gflops(lambda: self._model(**inputs))

    def differentiable(self) -> Differentiable:
        with blamed_on(self.name, "gives no gradients on the CPU"):
            return self._differentiable

    @cached_property
    def _differentiable(self) -> Differentiable:
        with self._running:
            model = copy.deepcopy(self._model).cpu()

        def run(image: np.ndarray, size: int) -> RawScores:
            inputs, (height, width) = self._inputs(image, size), image.shape[:2]
            inputs["pixel_values"].requires_grad_()
            with torch.enable_grad(), blamed_on(self.name):
                output = model(**inputs)
                logits = output.logits[0]
                if logits.shape[1] > len(self.classes):  # a softmax, whose last class is "nothing"
                    logits = to_logits(logits.softmax(1)[:, :-1])
            shares = box_convert(output.pred_boxes[0].detach(), "cxcywh", "xyxy").numpy()
            return RawScores(shares * ((width, height) * 2), logits, (0, 0, width, height))

        def forward(pictures: Tensor) -> Any:
            return model(pixel_values=pictures)

        # Deepest first: that is the map which the transformer reads.
        levels = sorted(feature_levels(model.modules(), forward, _PROBE_SIDE).items(), reverse=True)
        return Differentiable({f"backbone P{level}": [module] for level, module in levels}, run)

    @cached_property
    def _identity(self) -> str | None:
        if not type(self._model).__module__.startswith("transformers.models."):
            return None  # code of its own
        settings = self._model.config.to_json_string(), self._processor.to_json_string()
        return repr((module_digest(self._model), settings))

    def _usual_size(self, width: int, height: int) -> int:
        if shortest := self._sides.get("shortest_edge"):
            long_side = int(shortest * max(width, height) / min(width, height))
            return min(long_side, self._sides.get("longest_edge", long_side))
        return max(self._sides.values())

    def _inputs(self, image: np.ndarray, size: int) -> Any:
        options: dict[str, Any] = {}
        if size != self._usual_size(*image.shape[1::-1]):
            if "shortest_edge" in self._sides:
                options["size"] = {"shortest_edge": size, "longest_edge": size}
            else:  # it stretches to a fixed shape, whose sides must stay multiples of its stride
                scale = size / max(self._sides.values()) / 32
                sides = self._sides.items()
                options["size"] = {key: 32 * max(round(side * scale), 1) for key, side in sides}
        pixels = np.array(image, order="C")
        return self._processor(
            images=pixels, return_tensors="pt", input_data_format="channels_last", **options
        )


def _load(source: str, trust: bool) -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    with _loading, _quiet():
        processor = AutoImageProcessor.from_pretrained(source, trust_remote_code=trust)
        model, report = AutoModelForObjectDetection.from_pretrained(
            source, trust_remote_code=trust, dtype=torch.float32, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"hf:{source}: has no weights for {missing[0]}, so it is not trained")
    return processor, model.eval().requires_grad_(False)


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
