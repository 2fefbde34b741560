"""How a user says what the numbers in a prediction file stand for."""

from dataclasses import dataclass
from enum import StrEnum


class ClassNumbers(StrEnum):
    AUTO = "auto"
    IDS = "ids"
    """The label files' own numbers."""
    FROM_0 = "from-0"
    FROM_1 = "from-1"
    ALL_FROM_0 = "all-from-0"
    """Counting what is listed but is no class too, such as DontCare."""
    ALL_FROM_1 = "all-from-1"


class ImageIds(StrEnum):
    AUTO = "auto"
    IDS = "ids"
    """Those of the COCO labels."""
    NAMES = "names"
    """The pictures' file names."""


@dataclass(frozen=True)
class Numbering:
    """`auto` goes by the evidence, and refuses a file that can be read in two ways."""

    classes: ClassNumbers = ClassNumbers.AUTO
    pictures: ImageIds = ImageIds.AUTO
