"""`layers.sampling.sample_taps` for one picture, compiled for this CPU by Numba."""

from collections.abc import Callable
from functools import cache, partial
from unittest.mock import patch

import numba
import numpy as np
from numba.extending import register_jitable

from uavdemo.files import cache_folder

_MAP = "float32[:, :, ::1]"
_SIGNATURE = f"void({_MAP}, {_MAP}, {_MAP}, {_MAP}, int64, {_MAP}, int64, int64)"


@cache
def sampler(channels: int) -> Callable[..., None]:
    """It fills rows `first` to `last` of `sums`. Knowing the width makes it a quarter faster."""

    def sample_rows(
        values: np.ndarray,
        right: np.ndarray,
        down: np.ndarray,
        masks: np.ndarray,
        stride: int,
        sums: np.ndarray,
        first: int,
        last: int,
    ) -> None:
        # Indices are unsigned, or each would be checked for being negative.
        table, width, one = values.reshape(-1), np.uint64(channels), np.uint64(1)
        _, columns, taps = masks.shape
        per_sum = taps * channels // sums.shape[2]
        own_column = (np.arange(columns * taps) // taps * stride).astype(np.float32)
        cells = np.empty((4, columns * taps), np.uint32)
        shares = np.empty((4, columns * taps), np.float32)
        for row in range(first, last):
            ys = down[row].reshape(-1) + np.float32(row * stride)
            xs = right[row].reshape(-1) + own_column
            _find_corners(ys, xs, masks[row].reshape(-1), values.shape, cells, shares)
            line = sums[row].reshape(-1)
            line[:] = 0
            start = tap = np.uint64(0)
            for _ in range(columns * taps // per_sum):
                for _ in range(per_sum):
                    p, q = cells[0, tap] * width, cells[1, tap] * width
                    r, s = cells[2, tap] * width, cells[3, tap] * width
                    a, b, c, d = shares[0, tap], shares[1, tap], shares[2, tap], shares[3, tap]
                    for k in range(width):
                        upper = a * table[p + k] + b * table[q + k]
                        line[start + k] += upper + c * table[r + k] + d * table[s + k]
                    tap += one
                start += width

    njit = partial(numba.njit, _SIGNATURE, nogil=True, fastmath={"contract", "reassoc"})
    try:
        with patch.object(numba.config, "CACHE_DIR", str(cache_folder("numba"))):
            return njit(cache=True)(sample_rows)
    except Exception:  # a damaged cache fails in many ways
        return njit()(sample_rows)


@register_jitable
def _find_corners(
    ys: np.ndarray,
    xs: np.ndarray,
    masks: np.ndarray,
    shape: tuple[int, ...],
    cells: np.ndarray,
    shares: np.ndarray,
) -> None:
    """The four cells around each point, and their weights."""
    height, width = np.int32(shape[0]), np.int32(shape[1])
    for at in range(len(masks)):
        top, bottom, above, below = _neighbours(ys[at], height)
        left, right, before, after = _neighbours(xs[at], width)
        cells[0, at], shares[0, at] = top * width + left, masks[at] * above * before
        cells[1, at], shares[1, at] = top * width + right, masks[at] * above * after
        cells[2, at], shares[2, at] = bottom * width + left, masks[at] * below * before
        cells[3, at], shares[3, at] = bottom * width + right, masks[at] * below * after


@register_jitable(forceinline=True)
def _neighbours(point: np.float32, size: np.int32) -> tuple:
    """The two pixels around it, and their shares: zero for one outside the map."""
    zero, one, last = np.float32(0), np.float32(1), np.float32(size - 1)
    point = point if (point > -one) & (point < last + one) else -one  # also for a NaN
    before = np.floor(point)
    shares = (one + before - point) * (before >= zero), (point - before) * (before < last)
    return np.int32(max(before, zero)), np.int32(min(before + one, last)), shares[0], shares[1]
