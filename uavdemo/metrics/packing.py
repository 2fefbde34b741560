"""Rearranging a file's whole numbers, without loss, so that they compress far better.

One model's results are much alike at each size and under each protocol. So `1.tallies` is kept as
its change from `0.tallies`, with all low bytes before all high bytes, which are mostly zero.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

_PACKED = ".packed"


def pack(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    packed: dict[str, np.ndarray] = {}
    latest: dict[tuple, np.ndarray] = {}
    for key, array in arrays.items():
        if array.dtype.kind != "i":
            packed[key] = array
            continue
        change = array - latest.get(_series(key, array), 0)
        latest[_series(key, array)] = array
        folded = (change << 1) ^ (change >> 8 * array.itemsize - 1)  # 0, -1, 1, … as 0, 1, 2, …
        digits = folded.astype(f"<i{array.itemsize}")[..., None].view(np.uint8)
        packed[key + _PACKED] = np.moveaxis(digits, -1, 0).copy()
    return packed


def unpack(packed: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """They must come in the order in which they were packed."""
    arrays: dict[str, np.ndarray] = {}
    latest: dict[tuple, np.ndarray] = {}
    for name, digits in packed.items():
        if (key := name.removesuffix(_PACKED)) == name:
            arrays[key] = digits
            continue
        folded = np.stack(list(digits), -1).view(f"<u{len(digits)}")[..., 0]
        change = ((folded >> 1) ^ -(folded & 1)).astype(f"i{len(digits)}")
        series = _series(key, change)
        arrays[key] = latest[series] = change + latest.get(series, 0)
    return arrays


def _series(key: str, array: np.ndarray) -> tuple:
    return key.partition(".")[2], array.shape, array.itemsize
