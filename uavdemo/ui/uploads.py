"""Limits on the work that an upload may ask for. Each is checked before that work begins."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.data.archive import Unpacking, count_rows
from uavdemo.data.pictures import decoding_bytes, picture_size
from uavdemo.errors import InputError
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import scratch_folder
from uavdemo.ui.turns import room

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

HOSTED_ZIP = Unpacking(
    max_bytes=10**9, max_label_bytes=10**8, max_files=20_000, max_rows=500_000, deflate_only=True
)
HOSTED_LABEL_ROWS = 200_000  # of labels alone; predictions are many more


def check_picture(picture: Path, settings: Settings) -> None:
    if not picture.exists():
        raise InputError(f"{picture.name}: the upload has expired; open it again")
    (width, height), limits = picture_size(picture), settings.limits
    limits.check(picture.name, width * height / 1e6, limits.pixels / 1e6, "megapixels")
    limits.check(picture.name, max(width, height), limits.side, "pixels on its long side")
    limits.check_memory(picture.name, decoding_bytes(picture))


def room_for(
    picture: Path, settings: Settings, more: int = 0, draft_side: int | None = None
) -> AbstractContextManager[None]:
    """Around all use of a picture's pixels. The work takes `more` bytes besides."""
    check_picture(picture, settings)
    return room(
        min(decoding_bytes(picture, draft_side) + more, settings.limits.picture_memory),
        picture.name,
    )


def check_passes(
    detectors: Sequence["Detector"],
    sizes: Sequence[int | None],
    shapes: Iterable[tuple[tuple[int, int], int]],
    settings: Settings,
) -> None:
    """For a job in which each model sees, at each size, so many pictures of each shape."""
    passes = (
        count * len(detector.passes(*shape, size))
        for shape, count in shapes
        for detector in detectors
        for size in sizes
    )
    if most := settings.limits.job_passes:
        settings.limits.check("This job", sum(passes), most, "passes of a network")


def unpacking(settings: Settings) -> Unpacking:
    return replace(HOSTED_ZIP if settings.hosted else Unpacking(), folder=scratch_folder())


def unpacking_predictions(path: Path, settings: Settings) -> Unpacking:
    """Refuses a file that is too large to be held in memory."""
    limits = unpacking(settings)
    _check_text(path, limits.max_label_bytes, limits.max_rows, settings)
    return limits


def check_labels(path: Path, settings: Settings) -> None:
    if settings.hosted:
        _check_text(path, HOSTED_ZIP.max_label_bytes, HOSTED_LABEL_ROWS, settings)


def _check_text(path: Path, most_bytes: int, most_rows: int | None, settings: Settings) -> None:
    if not path.exists():
        raise InputError(f"{path.name}: the upload has expired; add it again")
    settings.limits.check(path.name, path.stat().st_size / 1e6, most_bytes / 1e6, "MB")
    if most_rows and path.suffix.lower() != ".zip":
        settings.limits.check(path.name, count_rows(path), most_rows, "rows")
