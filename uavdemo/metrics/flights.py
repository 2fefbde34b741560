"""Which pictures are frames of one flight. They look alike, so they are resampled together."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np

RESAMPLES = 1000
_VISDRONE = re.compile(r"(\d{7})_\d{5}_d_\d{7}")
_NUMBERED_CLIP = re.compile(r"(.*\d\D*?)[_ -]\D*\d+")  # DJI_0005-0018, clip3_frame_12


def flights_of(pictures: Sequence[str]) -> np.ndarray:
    """A flight's number for each picture. Where the names show none, each is its own."""
    names = [_flight(PurePosixPath(picture)) for picture in pictures]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    # A prefix that all share, such as a date, tells no flight from another.
    return np.array([numbers[n] for n in names]) if len(numbers) > 1 else np.arange(len(names))


def _flight(picture: PurePosixPath) -> str:
    found = _VISDRONE.match(picture.stem) or _NUMBERED_CLIP.fullmatch(picture.stem)
    return str(picture.parent / found[1] if found else picture)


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
