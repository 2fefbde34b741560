"""The classes that the shipped models know, and when two names are one class."""

import re
import unicodedata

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


def name_key(name: str) -> str:
    """`Awning tricycle` and `awning-tricycle` are one class, however an accent is stored."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()
