"""Gradient maps on ZeroGPU: a tile at a time, in the process that has no GPU and needs no quota."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from uavdemo.explain.cam.maps import cam
from uavdemo.explain.heat import Grid, Heat
from uavdemo.explain.passes import Passes, Target
from uavdemo.inference.base import Detector
from uavdemo.turns import turn
from uavdemo.ui.gpu import off_gpu
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings


def cam_off_gpu(
    keys: Mapping[Detector, str],
    settings: Settings,
    passes: Passes,
    targets: Sequence[Target],
    method: str,
    layer: str,
) -> Heat:
    """As `cam`. Only a tile's own pixels are sent, and other visitors get their turn between."""
    key, grids = keys[passes.detector], list[Grid]()
    for tile in dict.fromkeys(each.tile for each in targets):
        own = [each for each in targets if each.tile == tile]
        with turn():
            grids += off_gpu(_of_tile, key, settings, tile.crop(passes.image), own, method, layer)
    return Heat(passes.size, tuple(grids))


def _of_tile(
    key: str, settings: Settings, pixels: np.ndarray, targets: list[Target], method: str, layer: str
) -> list[Grid]:
    tile = targets[0].tile
    corner = np.array(tile.region[:2])
    passes = Passes(get_detector(key, settings), pixels, tile.long_side)
    in_tile = [
        replace(each, tile=passes.tiles[0], box=tuple(each.box - np.tile(corner, 2)))
        for each in targets
    ]
    return [
        replace(grid, region=tile.region, corner=tuple((grid.corner + corner).tolist()))
        for grid in cam(passes, in_tile, method, layer).grids
    ]
