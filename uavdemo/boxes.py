"""How a picture lies on the network's input."""

from dataclasses import dataclass

import cv2
import numpy as np

GREY = 114  # padding, in training and in inference
SIDE_MULTIPLE = 32
SMALLEST_INPUT = 64  # OpenVINO needs P4 to hold one of PPA's 4×4 patches


def padded(side: int) -> int:
    return max(-(-side // SIDE_MULTIPLE) * SIDE_MULTIPLE, SMALLEST_INPUT)


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    # Bilinear resizing skips pixels once it shrinks by more than half.
    steep = 2 * width < image.shape[1] or 2 * height < image.shape[0]
    method = cv2.INTER_AREA if steep else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


@dataclass(frozen=True)
class Letterbox:
    """A picture resized to `long_side`, in the top left corner of a padded input."""

    width: int
    height: int
    long_side: int

    @property
    def resized(self) -> tuple[int, int]:
        """Width and height without the padding."""
        scale = self.long_side / max(self.width, self.height)
        return max(round(self.width * scale), 1), max(round(self.height * scale), 1)

    @property
    def input_shape(self) -> tuple[int, int]:
        """Height and width with the padding."""
        width, height = self.resized
        return padded(height), padded(width)

    @property
    def scale(self) -> np.ndarray:
        """Input pixels per picture pixel, for each coordinate of an xyxy box."""
        return np.tile(np.divide(self.resized, (self.width, self.height)), 2)

    def apply(self, image: np.ndarray) -> np.ndarray:
        (width, height), (rows, columns) = self.resized, self.input_shape
        borders = 0, rows - height, 0, columns - width
        resized = resize(image, width, height)
        if resized is not image and not any(borders):
            return resized
        return cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=(GREY,) * 3)

    def to_picture(self, xyxy: np.ndarray) -> np.ndarray:
        return (xyxy / self.scale).clip(0, (self.width, self.height) * 2).astype(np.float32)
