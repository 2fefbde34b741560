"""A detector whose right answer is known: it finds red and green blocks on a dark ground."""

import hashlib

import cv2
import numpy as np

from uavdemo.data.dataset import make_detections
from uavdemo.inference.base import Detector
from uavdemo.models.card import Card, Training

CLASSES = ["car", "van"]  # red and green


def blocks(width, height, *objects):
    """A picture of (x1, y1, x2, y2, class index, score) blocks; the brightness is the score."""
    image = np.zeros((height, width, 3), np.uint8)
    for x1, y1, x2, y2, index, score in objects:
        image[y1:y2, x1:x2, index] = round(255 * score)
    return image


class BlockDetector(Detector):
    """Blind to blocks under `least` network pixels; `cars_only` calls every block a car."""

    runtime_name, device, precision, parameters = "stand-in", "cpu", "float32", 1000

    def __init__(self, name="sharp", least=3, cars_only=False, input_size=1024):
        super().__init__(name, CLASSES, input_size)
        training = Training("blocks", 1, "none", "none", 1, 1, 0, "none", "none")
        self.card = Card(name, "blocks", CLASSES, input_size, training)
        self.least, self.cars_only, self.calls = least, cars_only, 0
        self.weights_digest = hashlib.sha256(name.encode()).hexdigest()

    def __call__(self, image, conf=None, size=None):
        self.calls += 1
        return super().__call__(image, conf, size)

    @property
    def _identity(self):
        return repr((self.weights_digest, self.least, self.cars_only))

    def detect(self, image, conf, size):
        scale = min(1, size / max(image.shape[:2]))
        rows = []
        for index in range(len(CLASSES)):
            mask = (image[..., index] > 70).astype(np.uint8)
            outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            for x, y, width, height in map(cv2.boundingRect, outlines):
                score = image[y + height // 2, x + width // 2, index] / 255
                if score >= conf and min(width, height) * scale >= self.least:
                    rows.append([x, y, x + width, y + height, index * (not self.cars_only), score])
        table = np.array(sorted(rows)).reshape(-1, 6)
        return make_detections(table[:, :4], table[:, 4], CLASSES, table[:, 5])
