"""Limits on what an uploaded zip or prediction file may hold."""

from pathlib import Path

from uavdemo.data.archive import Unpacking
from uavdemo.errors import InputError
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import scratch_folder

HOSTED_ZIP = {"max_bytes": 10**9, "max_label_bytes": 10**8, "max_files": 20_000}


def unpacking(settings: Settings) -> Unpacking:
    return Unpacking(scratch_folder(), **(HOSTED_ZIP if settings.hosted else {}))


def unpacking_predictions(path: Path, settings: Settings) -> Unpacking:
    """Refuses a file that is too large to be held in memory."""
    limits = unpacking(settings)
    if not path.exists():
        raise InputError(f"{path.name}: the upload has expired; add it again")
    if path.stat().st_size > limits.max_label_bytes:
        raise InputError(
            f"{path.name}: the limit for predictions is {limits.max_label_bytes / 1e6:,.0f} MB"
        )
    return limits
