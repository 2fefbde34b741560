"""What one tab hands to another: all that the answer there depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uavdemo.comparison.comparison import Comparison
    from uavdemo.comparison.predictions import Predictions
    from uavdemo.data.dataset import Dataset


@dataclass(frozen=True)
class CompareHandoff:
    """A row of the Benchmark list."""

    picture: Path
    models: tuple["str | Predictions", "str | Predictions"]
    """Left and right. A string is a key for `get_detector`; a file has this picture's boxes."""
    thresholds: tuple[float, float]
    labels: "Dataset"
    """Holds the picture. As it was read, before the class rules."""
    protocol: str
    rules: Sequence[str] = ()
    class_name: str | None = None
    """The one class that the row counts, after the rules."""
    size: int | None = None
    """As a detector takes it."""
    listed: tuple[tuple[int, int], ...] = ()
    """Each model's hits and false alarms in the row. Compare says so if it counts others."""


@dataclass(frozen=True)
class ExplainHandoff:
    """What Compare shows, and the object that the visitor chose there."""

    picture: Path
    keys: tuple[str | None, ...]
    """For `get_detector`, in the order of the comparison's models. None for a prediction file."""
    comparison: "Comparison"
    """With the thresholds, size, labels and class rules on show."""
    object_id: int | None = None
