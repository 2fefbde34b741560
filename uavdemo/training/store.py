"""Decoded training pictures: as many as fit stay in memory, the rest stream from disk."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import psutil
import torch

from uavdemo.boxes import GREY, Letterbox, resize
from uavdemo.data.dataset import Dataset
from uavdemo.data.pictures import read_image
from uavdemo.training.teacher import Targets, Teacher, hard_targets

MOST_HOST_BYTES = 6 * 2**30


class Picture(NamedTuple):
    pixels: torch.Tensor  # H×W×3, uint8
    targets: Targets  # in those pixels


def memory_budget(device: torch.device, processes: int = 1) -> int:
    """Bytes for pictures, leaving most of the memory to training itself."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] // 3
    return min(psutil.virtual_memory().available // 2, MOST_HOST_BYTES) // processes


class PictureStore:
    def __init__(
        self,
        dataset: Dataset,
        size: int,
        paint_ignored: bool,
        device: torch.device,
        budget: int,
        teacher: Teacher | None = None,
    ) -> None:
        self._targets = teacher.targets if teacher else hard_targets
        self.dataset, self.paths = dataset, sorted(dataset.annotations)
        self.size, self.paint_ignored, self.device = size, paint_ignored, device
        self.free_bytes = budget
        self._kept: dict[int, Picture] = {}
        self._decoders = ThreadPoolExecutor(torch.get_num_threads())

    def fetch(self, numbers: Iterable[int]) -> list[Picture]:
        numbers = list(numbers)
        missing = sorted(set(numbers).difference(self._kept))
        fresh = dict(zip(missing, self._decoders.map(self._decode, missing), strict=True))
        for number, picture in fresh.items():
            if picture.pixels.nbytes <= self.free_bytes:
                self.free_bytes -= picture.pixels.nbytes
                self._kept[number] = picture._replace(pixels=picture.pixels.to(self.device))
        return [self._kept.get(number) or fresh[number] for number in numbers]

    def _decode(self, number: int) -> Picture:
        path = self.paths[number]
        image, targets = read_image(path), self._targets(self.dataset, path)
        height, width = image.shape[:2]
        # Small pictures are enlarged crop by crop, which takes less memory.
        fit = Letterbox(width, height, min(self.size, max(width, height)))
        pixels = np.array(resize(image, *fit.resized))
        bounds = fit.resized * 2
        boxes = (targets.boxes * fit.scale).clip(0, bounds)
        if self.paint_ignored and len(regions := self.dataset.unlabelled_regions(path)):
            labelled = boxes[: len(self.dataset.annotations[path])]
            _paint(pixels, (regions * fit.scale).clip(0, bounds), labelled)
        return Picture(torch.from_numpy(pixels), targets._replace(boxes=boxes))


def _paint(pixels: np.ndarray, regions: np.ndarray, objects: np.ndarray) -> None:
    """Grey out the regions, but for the labelled objects in them."""
    original = pixels.copy()
    for left, top, right, bottom in regions.round().astype(int):
        pixels[top:bottom, left:right] = GREY
    for left, top, right, bottom in objects.round().astype(int):
        pixels[top:bottom, left:right] = original[top:bottom, left:right]
