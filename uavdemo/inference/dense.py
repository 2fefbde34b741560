"""Detectors that score every cell of a grid, and so need letterboxing and NMS."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
import supervision as sv
import torch
from torch import Tensor

from uavdemo.boxes import Letterbox
from uavdemo.inference.base import Detector
from uavdemo.inference.nms import Rows, above, suppress

Choose = Callable[[Tensor, Tensor, float], Rows]


class DenseDetector(Detector):
    input_size: int

    @torch.no_grad()
    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._pass(image, conf, size, partial(suppress, ceiling=self.guess_ceiling))

    @torch.no_grad()
    def candidates(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        """As `detect`, but before NMS and in no order: every class of every anchor above `conf`."""
        return self._pass(image, conf, size, above)

    def _pass(self, image: np.ndarray, conf: float, size: int, choose: Choose) -> sv.Detections:
        letterbox = Letterbox(image.shape[1], image.shape[0], size)
        boxes, class_logits = self._candidates(letterbox.apply(image)[None], conf)
        # Clipped first, as two boxes that leave the picture may be one inside it.
        boxes = boxes.clip(0).minimum(torch.tensor(letterbox.resized * 2))
        chosen = choose(boxes, class_logits, conf)
        xyxy, scores, classes = map(np.asarray, chosen)
        xyxy = letterbox.to_picture(xyxy)
        seen = (xyxy[:, 2:] > xyxy[:, :2]).all(1)  # a box in the padding is clipped to nothing
        return sv.Detections(
            xyxy[seen],
            confidence=scores[seen],
            class_id=classes[seen],
            data={"class_name": np.array(self.classes)[classes[seen]]},
        )

    @abstractmethod
    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[Tensor, Tensor]:
        """For 1×H×W×3 uint8: the xyxy and class logits of at least the anchors above `conf`."""
