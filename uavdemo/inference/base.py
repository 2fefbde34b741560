"""What every detector does around its network: checking the call, resizing, NMS and tiling."""

from abc import ABC, abstractmethod

import numpy as np
import supervision as sv
import torch
from torch import Tensor

from uavdemo.boxes import Letterbox
from uavdemo.errors import InputError
from uavdemo.inference.nms import suppress
from uavdemo.inference.tiling import detect_whole
from uavdemo.models.card import Card
from uavdemo.models.limits import check_confidence, check_size


class Detector(ABC):
    parameter_count: int  # after fusing
    calibration = ""  # in int8, a fingerprint of the ranges

    def __init__(self, card: Card, runtime_name: str) -> None:
        self.card, self.runtime_name = card, runtime_name
        self.name, self.classes = card.name, card.classes
        self._names = np.array(card.classes)

    def __call__(
        self, image: np.ndarray, conf: float | None = None, size: int | None = None
    ) -> sv.Detections:
        """The objects in an RGB picture, best first. `conf` defaults to the card's threshold.

        `size` is the long side of one pass over the whole picture; None tiles where that helps.
        """
        check_image(image)
        conf = self.threshold(conf)
        if size is None:
            return detect_whole(self.detect, image, conf, self.card.input_size)
        return self.detect(image, conf, check_size(size))

    def threshold(self, conf: float | None) -> float:
        return self.card.confidence if conf is None else check_confidence(conf)

    def prepare(self, width: int, height: int) -> None:  # noqa: B027  (most have nothing to do)
        """Do now whatever the first picture of this size would have to wait for."""

    @torch.no_grad()
    def detect(self, image: np.ndarray, conf: float, long_side: int) -> sv.Detections:
        """One pass of the network over the whole of `image`."""
        letterbox = Letterbox(image.shape[1], image.shape[0], long_side)
        boxes, class_logits = self._candidates(letterbox.apply(image)[None], conf)
        xyxy, scores, classes = suppress(boxes, class_logits, conf)
        xyxy = letterbox.to_picture(xyxy)
        seen = (xyxy[:, 2:] > xyxy[:, :2]).all(1)  # a box in the padding is clipped to nothing
        return sv.Detections(
            xyxy[seen],
            confidence=scores[seen],
            class_id=classes[seen],
            data={"class_name": self._names[classes[seen]]},
        )

    @abstractmethod
    def _candidates(self, pixels: np.ndarray, conf: float) -> tuple[Tensor, Tensor]:
        """For 1×H×W×3 uint8: the xyxy and class logits of at least the anchors above `conf`."""


def check_image(image: object) -> None:
    wanted = "A picture is a uint8 array of H×W×3, as read_image gives"
    if not isinstance(image, np.ndarray):
        raise InputError(f"{wanted}; got a {type(image).__name__}")
    if image.shape[2:] != (3,) or image.dtype != np.uint8 or not image.size:
        raise InputError(f"{wanted}; got {image.dtype} {image.shape}")
