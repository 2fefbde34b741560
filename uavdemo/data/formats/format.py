"""What the reader needs to know of a label format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.tree import Splits, Tree
from uavdemo.errors import InputError


class Unusable(InputError):
    """These labels cannot be read, but the folder may hold the same ones in another format."""


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    recognises: Callable[[Path], bool]
    """By a file's content. No two formats may recognise the same file."""
    find_splits: Callable[[Tree, list[Path]], Splits]
    """Given the files of this format in a folder."""
    read_one: Callable[[Path, Path, list[str]], Dataset] | None = None
    """Given a label file, one picture, and names for class numbers."""
    per_picture: bool = True
    """Whether each file is named like its picture."""
    has_regions: bool = False
    """Whether it marks regions to ignore, which a conversion to another format loses."""
