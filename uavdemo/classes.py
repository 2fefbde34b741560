"""The classes that the shipped models know, and when two names are one class."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from uavdemo.errors import InputError

LONGEST_NAME = 100  # each box carries its class's name, as wide as the longest

# In VisDrone's order: a class's index is its category number minus one.
VISDRONE_CLASSES = (
    "pedestrian",
    "people",
    "bicycle",
    "car",
    "van",
    "truck",
    "tricycle",
    "awning-tricycle",
    "bus",
    "motor",
)


def check_class_names(names: Iterable[str], owner: object) -> list[str]:
    names = list(names)
    if len(longest := max(names, key=len, default="")) > LONGEST_NAME:
        raise InputError(
            f"{owner}: the class name {longest[:20]!r}… has {len(longest):,} characters; "
            f"the limit is {LONGEST_NAME}"
        )
    return names


@lru_cache(1024)
def name_key(name: str) -> str:
    """`Awning tricycle` and `awning-tricycle` are one class, however an accent is stored."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()
