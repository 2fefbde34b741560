"""Writing pictures."""

from pathlib import Path

import imagecodecs
import numpy as np

from uavdemo.data.result_files import write_result

JPEG_MAX_SIDE = 65_500


def save_picture(image: np.ndarray, stem: Path) -> Path:
    """Write RGB pixels to `stem` plus a suffix: JPEG, unless the picture is too long for it."""
    image = np.ascontiguousarray(image)
    if max(image.shape) > JPEG_MAX_SIDE:
        suffix, content = ".png", imagecodecs.png_encode(image, level=1)
    else:  # colour at full resolution, or a box one pixel wide turns grey
        suffix, content = ".jpg", imagecodecs.jpeg8_encode(image, level=92, subsampling="444")
    return write_result(stem.with_name(stem.name + suffix), content)
