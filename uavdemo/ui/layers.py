"""A picture in a form that any browser can zoom into."""

import shutil
from itertools import product
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
from PIL import Image, UnidentifiedImageError

from uavdemo.comparison.drawing import shrunk
from uavdemo.data.saving import save_picture
from uavdemo.ui.storage import file_url, scratch_folder

WHOLE_SIDE = 4096  # phones fail on larger pictures
OVERVIEW_SIDE, TILE_SIDE = 2560, 1024


class Layer(TypedDict):
    """A file that shows the `box` of a picture."""

    url: str
    box: tuple[int, int, int, int]
    original_bytes: NotRequired[int]  # if it is the upload itself, which the browser still has


def browser_layers(picture: Path, image: np.ndarray) -> list[Layer]:
    """The whole picture first. If that had to shrink, tiles at full resolution follow."""
    height, width = image.shape[:2]
    folder, whole = scratch_folder(), (0, 0, width, height)
    if max(width, height) <= WHOLE_SIDE:
        if not _is_ordinary_jpeg(picture):
            return [Layer(url=file_url(save_picture(image, folder / "whole")), box=whole)]
        copy = shutil.copyfile(picture, folder / "whole.jpg")
        return [Layer(url=file_url(copy), box=whole, original_bytes=copy.stat().st_size)]
    overview = save_picture(shrunk(image, OVERVIEW_SIDE), folder / "whole")
    layers = [Layer(url=file_url(overview), box=whole)]
    for top, left in product(range(0, height, TILE_SIDE), range(0, width, TILE_SIDE)):
        right, bottom = min(left + TILE_SIDE, width), min(top + TILE_SIDE, height)
        tile = save_picture(image[top:bottom, left:right], folder / f"{left}-{top}")
        layers.append(Layer(url=file_url(tile), box=(left, top, right, bottom)))
    return layers


def draft_layers(draft: np.ndarray, shape: tuple[int, int]) -> list[Layer]:
    """A small copy that stands for a picture of this width and height."""
    return [
        Layer(url=file_url(save_picture(draft, scratch_folder() / "draft")), box=(0, 0, *shape))
    ]


def _is_ordinary_jpeg(picture: Path) -> bool:
    """Whether browsers show the file itself just as we read it."""
    try:
        with Image.open(picture, formats=["JPEG"]) as opened:
            return opened.mode in ("RGB", "L")
    except UnidentifiedImageError:
        return False
