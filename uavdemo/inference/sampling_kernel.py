"""`layers.sampling.sample_taps` for one picture, compiled for this CPU by Numba."""

from collections.abc import Callable
from functools import cache, partial
from unittest.mock import patch

import numba
import numpy as np

from uavdemo.files import cache_folder

_MAP = "float32[:, :, ::1]"
_SIGNATURE = f"void({_MAP}, {_MAP}, {_MAP}, {_MAP}, int64, float32[:, :, :, ::1], int64, int64)"


@cache
def compiled() -> Callable[..., None]:
    njit = partial(numba.njit, _SIGNATURE, nogil=True, fastmath={"contract", "reassoc"})
    try:
        with patch.object(numba.config, "CACHE_DIR", str(cache_folder("numba"))):
            return njit(cache=True)(_sample_rows)
    except Exception:  # a damaged cache fails in many ways
        return njit()(_sample_rows)


def _sample_rows(
    values: np.ndarray,
    right: np.ndarray,
    down: np.ndarray,
    masks: np.ndarray,
    stride: int,
    sums: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Fills rows `first` to `last` of H'×W'×B×C `sums`, where B is 1 or the number of taps."""
    height, width, channels = values.shape
    _, columns, taps = masks.shape
    one = np.float32(1)
    for row in range(first, last):
        for column in range(columns):
            sums[row, column] = 0
            for tap in range(taps):
                y = down[row, column, tap] + np.float32(row * stride)
                x = right[row, column, tap] + np.float32(column * stride)
                if not (-1 < y < height and -1 < x < width):  # NaN too
                    continue
                top, left, mask = np.floor(y), np.floor(x), masks[row, column, tap]
                above = mask * (one + top - y) * np.float32(top >= 0)
                below = mask * (y - top) * np.float32(top + one < height)
                before = (one + left - x) * np.float32(left >= 0)
                after = (x - left) * np.float32(left + one < width)
                # Unsigned, or each index would be checked for being negative.
                y0, y1 = np.uint64(max(int(top), 0)), np.uint64(min(int(top) + 1, height - 1))
                x0, x1 = np.uint64(max(int(left), 0)), np.uint64(min(int(left) + 1, width - 1))
                bag = np.uint64(min(tap, sums.shape[2] - 1))
                a, b, c, d = above * before, above * after, below * before, below * after
                for k in range(channels):
                    upper = a * values[y0, x0, k] + b * values[y0, x1, k]
                    lower = c * values[y1, x0, k] + d * values[y1, x1, k]
                    sums[row, column, bag, k] += upper + lower
