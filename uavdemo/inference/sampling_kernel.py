"""`layers.sampling.sample_taps` for one picture, compiled for this CPU by Numba."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic, register_jitable

from uavdemo.files import cache_folder

_BITS = np.uint32(16)  # a bfloat16 is the upper half of a float32
_HALF_STEP = np.uint32(0x8000)


@cache
def sampler(channels: int, bfloat16: bool) -> Callable[..., None]:
    """It fills `sums`. NumPy has no bfloat16, so such values and sums are given as uint16.

    With the width known, the loops over channels are unrolled.
    """

    def sample_rows(
        values: np.ndarray,
        right: np.ndarray,
        down: np.ndarray,
        masks: np.ndarray,
        stride: int,
        sums: np.ndarray,
    ) -> None:
        # Indices are unsigned, or each would be checked for being negative.
        table, width, one = values.reshape(-1), np.uint64(channels), np.uint64(1)
        rows, columns, taps = masks.shape
        per_sum = taps * channels // sums.shape[2]
        own_column = (np.arange(columns * taps) // taps * stride).astype(np.float32)
        cells = np.empty((4, columns * taps), np.uint32)
        shares = np.empty((4, columns * taps), np.float32)
        total: Any = _local_floats(channels)  # type: ignore[call-arg]
        for row in range(rows):
            ys = down[row].reshape(-1) + np.float32(row * stride)
            xs = right[row].reshape(-1) + own_column
            _find_corners(ys, xs, masks[row].reshape(-1), values.shape, cells, shares)
            line = sums[row].reshape(-1)
            start = tap = np.uint64(0)
            for _ in range(columns * taps // per_sum):
                for k in range(width):
                    total[k] = 0
                for _ in range(per_sum):
                    p, q = cells[0, tap] * width, cells[1, tap] * width
                    r, s = cells[2, tap] * width, cells[3, tap] * width
                    a, b, c, d = shares[0, tap], shares[1, tap], shares[2, tap], shares[3, tap]
                    for k in range(width):
                        upper = a * _read(table[p + k]) + b * _read(table[q + k])
                        total[k] += upper + c * _read(table[r + k]) + d * _read(table[s + k])
                    tap += one
                for k in range(width):
                    line[start + k] = _as_bfloat16(total[k]) if bfloat16 else total[k]
                start += width

    floats, maps = (
        numba.float32[:, :, ::1],
        (numba.uint16 if bfloat16 else numba.float32)[:, :, ::1],
    )
    signature = numba.void(maps, floats, floats, floats, numba.int64, maps)
    njit = partial(numba.njit, signature, nogil=True, fastmath={"contract", "reassoc"})
    try:
        with patch.object(numba.config, "CACHE_DIR", str(cache_folder("numba"))):
            return njit(cache=True)(sample_rows)
    except Exception:  # a damaged cache fails in many ways
        return njit()(sample_rows)


@register_jitable(forceinline=True)
def _read(value: np.uint16 | np.float32) -> np.float32:
    if isinstance(value, np.uint16):
        return np.uint32(np.uint32(value) << _BITS).view(np.float32)
    return value


@register_jitable(forceinline=True)
def _as_bfloat16(value: np.float32) -> np.uint16:
    return np.uint16((np.float32(value).view(np.uint32) + _HALF_STEP) >> _BITS)


@intrinsic(prefer_literal=True)
def _local_floats(_typing: Any, count: Any) -> Any:
    """Unlike an array's, they can stay in registers, which halves the kernel's time."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        return alloca_once(builder, context.get_data_type(numba.float32), count.literal_value)

    return numba.types.CPointer(numba.float32)(count), allocate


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
