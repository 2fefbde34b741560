"""The input and output of Ultralytics' models, which are the same in a `.pt` and in its exports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
import supervision as sv

from uavdemo.boxes import GREY, Letterbox

if TYPE_CHECKING:
    from torch import Tensor

_LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Frame:
    """A picture on the input, as Ultralytics lays it: resized, and centred in grey."""

    picture: tuple[int, int]  # width and height, as are the other two
    resized: tuple[int, int]
    padded: tuple[int, int]

    @classmethod
    def around(cls, width: int, height: int, size: int, stride: int) -> "Frame":
        resized = Letterbox(width, height, size).resized
        columns, rows = (max(-(-side // stride), 2) * stride for side in resized)
        return cls((width, height), resized, (columns, rows))

    @property
    def offset(self) -> np.ndarray:
        return np.subtract(self.padded, self.resized) // 2

    def apply(self, image: np.ndarray) -> np.ndarray:
        """1×H×W×3 uint8."""
        left, top = self.offset
        right, bottom = np.subtract(self.padded, self.resized) - self.offset
        resized = cv2.resize(image, self.resized, interpolation=cv2.INTER_LINEAR)
        borders = top, bottom, left, right
        return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(GREY,) * 3)[None]

    def to_picture(self, xyxy: np.ndarray) -> np.ndarray:
        """Not clipped."""
        return (xyxy - np.tile(self.offset, 2)) * np.tile(np.divide(self.picture, self.resized), 2)


@dataclass(frozen=True)
class Layout:
    classes: int
    channels: int = 3
    rotated: bool = False  # the last number of each box is an angle
    end_to_end: bool = False  # it needs no NMS, and its upright boxes are corners
    queries: bool = False  # RT-DETR: the picture is stretched, and boxes are shares of it
    ranked: bool = False  # each row is a box, a score and a class, and not a score for each class

    @property
    def needs_nms(self) -> bool:
        return not (self.end_to_end or self.queries)

    def to_channels(self, pictures: "Tensor") -> "Tensor":
        if self.channels == 3:
            return pictures
        red, green, blue = pictures.split(1, 1)
        return _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue

    def split(self, output: "Tensor") -> tuple["Tensor", "Tensor"]:
        """The model's boxes, 1×A×4 or with an angle 1×A×5, and their 1×A×classes scores."""
        import torch
        from torch.nn import functional

        rows = output if self.ranked or self.queries else output.transpose(1, 2)
        boxes = torch.cat([rows[..., :4], rows[..., -1:]], 2) if self.rotated else rows[..., :4]
        if self.ranked:
            return boxes, functional.one_hot(rows[..., 5].long(), self.classes) * rows[..., 4:5]
        return boxes, rows[..., 4 : 4 + self.classes]

    def corners(self, boxes: np.ndarray, frame: Frame) -> np.ndarray:
        """`split`'s boxes as xyxy in the input's pixels. A rotated box gives its bounds."""
        if self.rotated:
            cos, sin = np.abs(np.cos(boxes[:, 4:])), np.abs(np.sin(boxes[:, 4:]))
            boxes = np.hstack([boxes[:, :2], boxes[:, 2:4] * cos + boxes[:, [3, 2]] * sin])
        elif self.queries:
            boxes = boxes * np.array(frame.padded * 2, np.float32)
        elif self.end_to_end:
            return boxes
        return sv.xcycwh_to_xyxy(boxes)
