"""The row of example pictures."""

import io
import threading
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from PIL import Image

from uavdemo.data.examples import STREET, Example, examples, fetch_photos
from uavdemo.data.pictures import read_image
from uavdemo.errors import InputError
from uavdemo.models.card import THERMAL_MODELS, shipped_models
from uavdemo.ui.assets import data_url, render
from uavdemo.ui.compare.state import Setup
from uavdemo.ui.models import DEFAULT_MODELS

THUMBNAIL_SIZE = (240, 124)


class ExampleRow:
    """The page is built with the drawn street alone; the rest is prepared in the background."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._listed = examples(folder)
        self._preparing = threading.Thread(target=self._prepare, name="examples", daemon=True)
        self._preparing.start()

    def first_html(self) -> str:
        return _html([STREET])

    def later_html(self) -> Iterator[str]:
        """What is on disk now, and again once the download has ended."""
        if self._preparing.is_alive():
            yield _html(self._listed)
            self._preparing.join()
        yield _html(self._listed)

    def find(self, key: str) -> Example:
        for example in self._listed:
            if _key(example) == key:
                return example
        raise InputError("that example is gone; reload the page")

    def _prepare(self) -> None:
        if not self._folder:
            fetch_photos()
            self._listed = examples()


def suited_to(example: Example, setup: Setup) -> Setup:
    """A shipped model for the other kind of camera gives way. The visitor's own ones stay."""
    pair, shipped = THERMAL_MODELS if example.thermal else DEFAULT_MODELS, shipped_models()
    if example.thermal is None or not set(pair) <= set(shipped):
        return setup
    keys = tuple(
        suited if key in shipped and (key in THERMAL_MODELS) != example.thermal else key
        for key, suited in zip(setup.keys, pair, strict=True)
    )
    return setup if keys == setup.keys else replace(setup, keys=keys, size=None)


def _key(example: Example) -> str:
    return f"{zlib.crc32(bytes(example.picture)):x}"


def _html(listed: list[Example]) -> str:
    thumbnails = [(_key(each), each, _thumbnail(each.picture)) for each in listed]
    credits = dict.fromkeys(example.credit for example in listed if example.credit)
    return render(
        "examples.html", examples=[each for each in thumbnails if each[2]], credits=credits
    )


@cache
def _thumbnail(picture: Path) -> str | None:
    try:
        small = Image.fromarray(read_image(picture))
    except InputError:
        return None
    small.thumbnail(THUMBNAIL_SIZE)
    small.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return data_url("image/jpeg", buffer.getvalue())
