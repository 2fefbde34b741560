"""Batches of augmented crops, cut on the device that holds the pictures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uavdemo.boxes import GREY, padded
from uavdemo.training.colour import jitter_colours
from uavdemo.training.paste import Paster
from uavdemo.training.recipe import Recipe, Stage
from uavdemo.training.store import Picture, PictureStore
from uavdemo.training.teacher import Targets

OFF_CENTRE = 0.35  # how far the chosen object may lie from its crop's centre
SMALLEST_SIDE = 2.0
SAMPLE_SIDE, SAMPLE_BATCHES = 384, 24


class Batch(NamedTuple):
    pictures: Tensor  # N×3×H×W in [0, 1], channels last
    objects: Tensor  # a row each: picture, class, xyxy and, with a teacher, each class's score


class Pane(NamedTuple):
    """The part of a batch that one picture fills."""

    number: int
    left: int
    top: int
    width: int
    height: int


class CropSampler:
    """A batch depends on its seed alone, which is what makes resuming exact."""

    def __init__(self, store: PictureStore, recipe: Recipe) -> None:
        self.store, self.recipe = store, recipe
        labels = [np.asarray(store.dataset.annotations[path].class_id) for path in store.paths]
        classes = np.concatenate(labels).astype(int)
        self._first_object = np.cumsum([0, *map(len, labels)])
        counts = np.bincount(classes)
        weights = counts[classes] ** -float(recipe.rare_class_boost)
        self._chances = np.cumsum(weights) / weights.sum()
        self._paster = Paster(store, recipe, counts) if recipe.paste else None

    def batch(self, stage: Stage, seed: list[int]) -> Batch:
        random = np.random.default_rng(seed)
        panes = [pane for number in range(stage.batch) for pane in _panes(number, stage, random)]
        choices = [self._choose(random) for _ in panes]
        pictures = self.store.fetch(number for number, _ in choices)
        device = self.store.device
        canvas = torch.full((stage.batch, stage.height, stage.width, 3), float(GREY), device=device)
        rows = []
        for pane, picture, (_, chosen) in zip(panes, pictures, choices, strict=True):
            pixels, (boxes, classes, scores) = self._cut(picture, chosen, pane, random)
            # Where the picture is too small to fill the pane, it lies anywhere in it.
            height, width = pixels.shape[:2]
            left = pane.left + random.integers(pane.width - width + 1)
            top = pane.top + random.integers(pane.height - height + 1)
            canvas[pane.number, top : top + height, left : left + width] = pixels
            number = np.full(len(boxes), pane.number)
            rows.append(np.column_stack([number, classes, boxes + (left, top) * 2, scores]))
        table = np.concatenate(rows)
        if self._paster:
            table = self._paster(canvas, table, random)
        objects = torch.from_numpy(table.astype(np.float32)).to(device)
        return Batch(jitter_colours(canvas, self.recipe, random), objects)

    def samples(self) -> Iterator[Tensor]:
        """A hundred crops or so, to measure a network on."""
        side = min(SAMPLE_SIDE, padded(self.store.size))
        for number in range(SAMPLE_BATCHES):
            yield self.batch(Stage(4, side, side, 0.0), [self.recipe.seed, number]).pictures

    def _choose(self, random: np.random.Generator) -> tuple[int, int | None]:
        """A picture, and the object in it to cut around, if any."""
        if random.random() >= self.recipe.on_objects:
            return int(random.integers(len(self.store.paths))), None
        chosen = np.searchsorted(self._chances[:-1], random.random())
        number = int(np.searchsorted(self._first_object, chosen, "right")) - 1
        return number, int(chosen - self._first_object[number])

    def _cut(
        self, picture: Picture, chosen: int | None, pane: Pane, random: np.random.Generator
    ) -> tuple[Tensor, Targets]:
        """Pixels that fit in the pane, with their objects."""
        recipe, (boxes, classes, scores) = self.recipe, picture.targets
        turned = random.random() < recipe.turn
        transposed = turned and random.random() < 2 / 3
        room = np.array((pane.height, pane.width) if transposed else (pane.width, pane.height))
        whole = np.array(picture.pixels.shape[1::-1])
        zoom = random.uniform(*recipe.scales) * self.store.size / whole.max()
        zooms = zoom * (1 + recipe.stretch) ** (random.uniform(-0.5, 0.5) * np.array([1, -1]))
        window = np.clip(np.round(room / zooms), 1, whole).astype(int)
        size = np.where(window < whole, room, np.clip(np.round(window * zooms), 1, room)).astype(
            int
        )
        if chosen is None:
            start = random.integers(whole - window + 1)
        else:
            centre = boxes[chosen].reshape(2, 2).mean(0)
            shift = random.uniform(-OFF_CENTRE, OFF_CENTRE, 2) - 0.5
            start = np.clip(np.round(centre + shift * window), 0, whole - window).astype(int)

        (left, top), (right, bottom) = start, start + window
        pixels = picture.pixels[top:bottom, left:right].to(self.store.device).float()
        pixels = functional.interpolate(
            pixels[None].permute(0, 3, 1, 2), size[::-1].tolist(), mode="bilinear"
        )[0].permute(1, 2, 0)
        uncut = (boxes.reshape(-1, 2, 2) - start) * (size / window)
        corners = uncut.clip(0, size)
        sides, uncut_sides = corners[:, 1] - corners[:, 0], uncut[:, 1] - uncut[:, 0]
        kept = sides.min(1) >= SMALLEST_SIDE
        kept &= sides.prod(1) >= recipe.least_visible * uncut_sides.prod(1)
        corners = corners[kept]

        flips = [random.random() < 0.5, turned and (not transposed or random.random() < 0.5)]
        for axis in np.flatnonzero(flips):
            pixels = pixels.flip(1 - int(axis))
            corners[:, :, axis] = size[axis] - corners[:, ::-1, axis]
        if transposed:
            pixels, corners = pixels.transpose(0, 1), corners[:, :, ::-1]
        return pixels, Targets(corners.reshape(-1, 4), classes[kept], scores[kept])


def _panes(number: int, stage: Stage, random: np.random.Generator) -> list[Pane]:
    if random.random() >= stage.mosaic:
        return [Pane(number, 0, 0, stage.width, stage.height)]
    x, y = (int(side * random.uniform(0.25, 0.75)) for side in (stage.width, stage.height))
    return [
        Pane(number, left, top, width, height)
        for top, height in ((0, y), (y, stage.height - y))
        for left, width in ((0, x), (x, stage.width - x))
    ]
