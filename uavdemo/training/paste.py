"""Long objects cut from the training pictures, and pasted into crops at any angle.

A long box holds little but its object, so it can be turned without a mask and still give a tight
box. Strips of background are pasted too, without a label, so that a pasted edge tells nothing.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import supervision as sv
import torch
from torch import Tensor
from torch.nn import functional

from uavdemo.training.recipe import Recipe
from uavdemo.training.store import Picture, PictureStore

LEAST_ASPECT, LEAST_LENGTH = 2.2, 56  # in the pixels of the picture's file
MOST_OF_A_CLASS = 150
STRIP = (48, 160)  # the height and length at which each is kept
SOFT_EDGE = 3
BACKGROUND_SHARE = 0.3
MOST_LENGTHENING = 1.6
TINTS = (0.6, 1.15)


class Strip(NamedTuple):
    pixels: Tensor  # 3×H×W, lying flat
    size: np.ndarray  # length and breadth, at the run's picture size
    label: int


class Paster:
    def __init__(self, store: PictureStore, recipe: Recipe, counts: np.ndarray) -> None:
        """`counts` are the dataset's objects by class: rare and long ones are pasted most."""
        self._recipe, random = recipe, np.random.default_rng(recipe.seed)
        self._strips: list[Strip] = []
        self._backgrounds: list[Tensor] = []
        for number, places in groupby(_long_objects(store, random), lambda place: place[0]):
            [picture] = store.fetch([number])
            for _, index in places:
                self._keep(picture, index, store, random)
        weights = np.array([strip.size[0] / counts[strip.label] for strip in self._strips])
        self._chances = weights / weights.sum()
        ramps = [torch.arange(side, device=store.device) + 0.5 for side in STRIP]
        across, along = (torch.minimum(ramp, len(ramp) - ramp) / SOFT_EDGE for ramp in ramps)
        self._opacity = torch.minimum(across[:, None], along).clamp(max=1)[None]

    def __call__(self, canvas: Tensor, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Paints on the N×H×W×3 canvas, and gives its new rows, which are as in a `Batch`."""
        count = random.poisson(self._recipe.paste * len(canvas)) if self._strips else 0
        if not count:
            return rows
        room = np.array(canvas.shape[2:0:-1])
        strips = [self._strips[i] for i in random.choice(len(self._strips), count, p=self._chances)]
        sizes = np.array([strip.size for strip in strips])
        sizes *= random.uniform(*self._recipe.scales, (count, 1))
        sizes[:, 0] *= random.uniform(1, MOST_LENGTHENING, count)
        sizes *= np.minimum(1, 0.6 * room.min() / sizes[:, :1])
        cos, sin = np.cos(angles := random.uniform(0, 2 * np.pi, count)), np.sin(angles)
        # From a strip's own coordinates, -1 to 1, to pixels from its centre.
        frames = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * sizes[:, None] / 2
        reaches = np.abs(frames).sum(2)
        half = int(np.ceil(reaches.max()))
        blank = (random.random(count) < BACKGROUND_SHARE) & bool(self._backgrounds)
        pixels = [
            self._backgrounds[random.integers(len(self._backgrounds))] if empty else strip.pixels
            for strip, empty in zip(strips, blank, strict=True)
        ]
        tiles = self._render(torch.stack(pixels), np.linalg.inv(frames) * half, half, random)
        for strip, tile, frame, reach, empty in zip(
            strips, tiles, frames, reaches, blank, strict=True
        ):
            number, (x, y) = random.integers(len(canvas)), np.ceil(reach).astype(int)
            centre = random.integers((x, y), room - (x, y) + 1)
            tile = tile[half - y : half + y, half - x : half + x]
            under = canvas[number, centre[1] - y : centre[1] + y, centre[0] - x : centre[0] + x]
            under.lerp_(tile[..., :3], tile[..., 3:])
            centres = (rows[:, 2:4] + rows[:, 4:6]) / 2 - centre
            hidden = np.abs(centres @ np.linalg.inv(frame).T).max(1) < 1
            rows = rows[~(hidden & (rows[:, 0] == number))]
            if not empty:
                scores = np.arange(rows.shape[1] - 6) == strip.label
                row = [number, strip.label, *(centre - reach), *(centre + reach), *scores]
                rows = np.vstack([rows, row])
        return rows

    def _render(
        self, pixels: Tensor, to_strip: np.ndarray, half: int, random: np.random.Generator
    ) -> Tensor:
        """A square of RGB and opacity for each strip, turned and in other colours."""
        count = len(pixels)
        colours = np.stack([np.eye(3)[random.permutation(3)] for _ in pixels])
        colours *= random.uniform(*TINTS, (count, 3, 1)) ** random.random((count, 1, 1))
        both = np.concatenate([colours, np.pad(to_strip, ((0, 0), (0, 0), (0, 1)))], 1)
        mixing, theta = torch.from_numpy(both).float().to(pixels.device).split([3, 2], 1)
        coloured = (mixing @ pixels.flatten(2).float()).view_as(pixels).clamp(max=255)
        strips = torch.cat([coloured, self._opacity.expand(count, -1, -1, -1)], 1)
        grid = functional.affine_grid(theta, [count, 4, 2 * half, 2 * half], align_corners=False)
        return functional.grid_sample(strips, grid, align_corners=False).permute(0, 2, 3, 1)

    def _keep(
        self, picture: Picture, index: int, store: PictureStore, random: np.random.Generator
    ) -> None:
        boxes, classes, _ = picture.targets
        box, whole = boxes[index].round().astype(int), np.array(picture.pixels.shape[1::-1])
        sides = box[2:] - box[:2]
        if (box[:2] <= 1).any() or (box[2:] >= whole - 1).any() or not sides.all():
            return  # the picture's edge cuts it
        size = np.sort(sides)[::-1] * store.size / whole.max()
        self._strips.append(Strip(_cut(picture, box).to(store.device), size, int(classes[index])))
        start = random.integers(whole - sides)
        elsewhere = np.concatenate([start, start + sides])
        if not sv.box_iou_batch(elsewhere[None], boxes).any():
            self._backgrounds.append(_cut(picture, elsewhere).to(store.device))


def _long_objects(store: PictureStore, random: np.random.Generator) -> list[tuple[int, int]]:
    """The picture and index of some that nothing hides, in order."""
    by_class: dict[int, list[tuple[int, int]]] = {}
    for number, path in enumerate(store.paths):
        labels = store.dataset.annotations[path]
        breadth, length = np.sort(labels.xyxy[:, 2:] - labels.xyxy[:, :2]).T
        suited = length >= np.maximum(LEAST_ASPECT * breadth, LEAST_LENGTH)
        for index in np.flatnonzero(suited & np.equal(labels.data.get("occlusion", 0), 0)):
            by_class.setdefault(np.asarray(labels.class_id)[index], []).append((number, int(index)))
    return sorted(
        places[at]
        for places in by_class.values()
        for at in random.permutation(len(places))[:MOST_OF_A_CLASS]
    )


def _cut(picture: Picture, box: np.ndarray) -> Tensor:
    left, top, right, bottom = box
    pixels = picture.pixels[top:bottom, left:right].permute(2, 0, 1).float()
    flat = pixels.mT if bottom - top > right - left else pixels
    return functional.interpolate(flat[None], STRIP, mode="bilinear", antialias=True)[0].byte()
