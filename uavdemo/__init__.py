"""See how and why one drone-picture detector beats another."""

from importlib import import_module
from typing import Any

from uavdemo.errors import InputError

__version__ = "0.1.0"

# Imported on first use, so that commands which need no torch start at once.
_EXPORTS = {
    "read_image": "uavdemo.data.pictures",
    "read_dataset": "uavdemo.data.reader",
    "load": "uavdemo.inference.detector",
    "compare": "uavdemo.comparison.run",
    "evaluate": "uavdemo.evaluation.run",
    "wrap": "uavdemo.inference.adapters.function",
    "heatmap": "uavdemo.explain.heatmap",
}
__all__ = ["InputError", *_EXPORTS]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'uavdemo' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
