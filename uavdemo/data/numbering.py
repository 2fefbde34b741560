"""How a user says what the numbers in a prediction file stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from uavdemo.errors import InputError

E = TypeVar("E", bound=StrEnum)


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


def numberings(files: int, classes: Sequence[str], pictures: Sequence[str]) -> list[Numbering]:
    """One for each prediction file, from options that are given once for all or once for each."""
    return list(
        map(Numbering, _each(files, classes, ClassNumbers), _each(files, pictures, ImageIds))
    )


def _each(files: int, given: Sequence[str], kind: type[E]) -> list[E]:
    values = list(given) or ["auto"]
    if len(values) not in (1, files) or not set(values) <= set(kind):
        raise InputError(
            f"{', '.join(values)}: give one of {', '.join(kind)}, "
            "once for all prediction files or once for each"
        )
    return [kind(value) for value in values] * (files // len(values))
