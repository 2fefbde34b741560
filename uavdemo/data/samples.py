"""Turning sensor samples of any depth into the 8 bits that the models were trained on."""

from collections.abc import Sequence

import numpy as np

STRIP_PIXELS = 2_000_000  # converted at a time, so a mosaic is never held as floats
CLIPPED_PERCENT = 0.05  # at each end: dead and hot pixels must not set the contrast


def to_rgb8(
    samples: np.ndarray,
    nodata: float | None = None,
    colours: Sequence[int] | None = None,
    alpha: int | None = None,
) -> np.ndarray:
    """H×W or H×W×bands samples as RGB. The array may be spent, to save a copy of it.

    `colours` are the bands for red, green and blue: by default the first three, or the first
    alone as grey. Where the band `alpha` is zero, a pixel has no say in the contrast.
    """
    samples = np.atleast_3d(samples)
    colours = list(colours or range(3 if samples.shape[2] >= 3 else 1))
    if samples.dtype == np.uint8 and samples.shape[2] > 3 and samples.flags.c_contiguous:
        return _packed_in_place(samples, colours)
    opacity = None if alpha is None or not samples[..., alpha].any() else samples[..., alpha]
    in_order = colours == list(range(len(colours)))
    samples = samples[..., : len(colours)] if in_order else samples[..., colours]
    height, width, bands = samples.shape
    if samples.dtype == np.uint8:
        return np.ascontiguousarray(samples if bands == 3 else samples.repeat(3, axis=2))
    black, white = _black_and_white(samples, nodata, opacity)
    rgb = np.empty((height, width, 3), np.uint8)
    for rows in strips(width, height):
        raw = samples[rows].astype(np.float64)
        levels = (raw.clip(black, white) - black) * (256 / (white - black))
        rgb[rows] = np.where(_measured(raw, nodata), levels, 0).clip(0, 255)
        if opacity is not None:
            rgb[rows][opacity[rows] == 0] = 0
    return rgb


def strips(width: int, height: int) -> list[slice]:
    """Bands of rows that cover a picture, each small enough to copy freely."""
    step = max(1, STRIP_PIXELS // width)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def _packed_in_place(samples: np.ndarray, colours: list[int]) -> np.ndarray:
    height, width, _ = samples.shape
    rgb = samples.reshape(-1)[: height * width * 3].reshape(height, width, 3)
    for rows in strips(width, height):
        rgb[rows] = samples[rows].take(colours, axis=2)
    return rgb


def _black_and_white(
    samples: np.ndarray, nodata: float | None, opacity: np.ndarray | None
) -> tuple[float, float]:
    step = max(1, round((samples.size / STRIP_PIXELS) ** 0.5))
    values = samples[::step, ::step].astype(np.float64)
    if opacity is not None:
        values = values[opacity[::step, ::step] != 0]
    values = values[_measured(values, nodata)]
    if (values > 0).any() and samples.dtype.kind == "u" and samples.shape[2] == 1:
        values = values[values > 0]  # zero is the empty border of a thermal mosaic
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    if samples.shape[2] == 3 and samples.dtype == np.uint16 and high >= 2**14:
        return 0.0, 2.0**16  # a developed photo on the full scale keeps its exposure
    if high == low:
        low, high = values.min(), values.max()
    return (low, high) if high > low else (low - 1, low + 1)


def _measured(values: np.ndarray, nodata: float | None) -> np.ndarray:
    # GIS tools mark gaps with NaN, a stated value, or the lowest float32.
    return (np.abs(values) < 1e30) & (values != nodata)
