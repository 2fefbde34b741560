"""Which pictures are frames of one flight. They look alike, so they are resampled together."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

RESAMPLES = 1000
# Night or day, altitude, camera angle, weather and frame: 1_70_70_0_07716.jpg
HIT_UAV_PICTURE = re.compile(r"\b[01]_\d{2,3}_\d0_[01]_\d{5}\.\w+$")
_VISDRONE = re.compile(r"(\d{7})_\d{5}_d_\d{7}")
_NUMBERED_CLIP = re.compile(r"(.*\d\D*?)[_ -]\D*\d+")  # DJI_0005-0018, clip3_frame_12
_FRAME = re.compile(r"(img|frame_?)?\d+")  # in a numbered folder: M0101/img000001


def flights_of(pictures: Sequence[Path], are_frames: bool = False) -> np.ndarray:
    """A flight's number for each picture. Where the paths show none, each is its own.

    `are_frames` says that they are known to come from videos.
    """
    names = list(map(_flight, pictures))
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    # A prefix or folder that all share may be no more than a date or the dataset's name.
    if len(numbers) == 1 and not (are_frames or _VISDRONE.match(pictures[0].stem)):
        return np.arange(len(names))
    return np.array([numbers[name] for name in names])


def _flight(picture: Path) -> Path:
    if found := _VISDRONE.match(picture.stem) or _NUMBERED_CLIP.fullmatch(picture.stem):
        return picture.parent / found[1]
    in_clip = _FRAME.fullmatch(picture.stem) and re.search(r"\d", picture.parent.name)
    return picture.parent if in_clip else picture


def draw(flights: np.ndarray) -> np.ndarray:
    """Pictures × RESAMPLES: how often each picture's flight is drawn, with replacement.

    Every model gets the same draws, which pairs them. Results stored by an earlier release pair
    too, because numpy keeps RandomState's sequence fixed.
    """
    return _draw_flights(int(flights.max()) + 1)[flights]


@lru_cache(maxsize=2)
def _draw_flights(count: int) -> np.ndarray:
    draws = np.random.RandomState(0).randint(count, size=(RESAMPLES, count))
    return np.array([np.bincount(row, minlength=count) for row in draws], np.float32).T.copy()
