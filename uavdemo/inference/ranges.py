"""The file beside a checkpoint that holds what `calibration` measured."""

import hashlib
import zipfile
from pathlib import Path

import numpy as np

from uavdemo.errors import InputError
from uavdemo.files import digest, replacing
from uavdemo.models.card import weights_path

FORMAT = 1
Ranges = dict[str, np.ndarray]  # by module name: each input channel's least, greatest and mean


def fingerprint(ranges: Ranges) -> str:
    return hashlib.sha256(b"".join(ranges[name].tobytes() for name in sorted(ranges))).hexdigest()


def ranges_path(model: str | Path) -> Path:
    return weights_path(model).with_suffix(".int8.npz")


def save_ranges(ranges: Ranges, model: str | Path) -> None:
    weights = digest(weights_path(model))
    with replacing(ranges_path(model)) as draft:
        np.savez_compressed(draft, allow_pickle=False, format=FORMAT, weights=weights, **ranges)


def read_ranges(model: str | Path) -> Ranges | None:
    """None unless these very weights were calibrated."""
    path = ranges_path(model)
    if not path.exists():
        return None
    try:
        with np.load(path) as stored:
            ranges = dict(stored)
        if (version := ranges.pop("format").item()) != FORMAT:
            raise ValueError(f"its format is {version}, not {FORMAT}")
        return ranges if ranges.pop("weights").item() == digest(weights_path(model)) else None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: not a calibration that this version reads ({error}); delete it"
        ) from None
