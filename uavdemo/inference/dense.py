"""Detectors that score every cell of a grid, and so need letterboxing and NMS."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
import supervision as sv

from uavdemo.boxes import Letterbox
from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.inference.nms import NMS_IOU, Rows, above, logit_threshold, suppress

Choose = Callable[[np.ndarray, np.ndarray, float], Rows]


class DenseDetector(Detector):
    input_size: int
    nms_iou: float | None = NMS_IOU

    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._pass(image, conf, size, partial(suppress, ceiling=self.guess_ceiling))

    def candidates(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._pass(image, conf, size, above)

    def _pass(self, image: np.ndarray, conf: float, size: int, choose: Choose) -> sv.Detections:
        letterbox = Letterbox(image.shape[1], image.shape[0], size)
        boxes, class_logits = self._candidates(letterbox.apply(image)[None], conf)
        most = self.most_candidates
        if most and (count := int((class_logits >= logit_threshold(conf)).sum())) > most:
            raise InputError(
                f"{self.name}: gives {count:,} boxes in one pass; the limit here is {most:,}"
            )
        # Clipped first, as two boxes that leave the picture may be one inside it.
        boxes = boxes.clip(0, np.array(letterbox.resized * 2, np.float32))
        xyxy, scores, classes = choose(boxes, class_logits, conf)
        return self._detections(letterbox.to_picture(xyxy), scores, classes, conf)

    @abstractmethod
    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[np.ndarray, np.ndarray]:
        """For 1×H×W×3 uint8: the xyxy and class logits of at least the anchors above `conf`."""
