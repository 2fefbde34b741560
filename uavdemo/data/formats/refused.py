"""Files that are recognised only to say what they are, and what to give in their place."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from uavdemo.data.formats import visdrone, visdrone_video, yolo
from uavdemo.data.formats.checks import PREDICTED
from uavdemo.data.formats.format import Format, Unusable
from uavdemo.data.formats.rows import head


def _refused(
    name: str, suffix: str, recognises: Callable[[Path], bool], why: str, per_picture: bool = False
) -> Format:
    def refuse(path: Path, *_: object) -> NoReturn:
        raise Unusable(f"{path}: {why}")

    return Format(name, suffix, recognises, lambda _, files: refuse(files[0]), refuse, per_picture)


def _is_label_studio(path: Path) -> bool:
    text = head(path)
    return bool(re.search(r'"(rectangle|polygon)labels"|"annotations"\s*:.*"result"', text, re.S))


CVAT = _refused(
    "cvat",
    ".xml",
    lambda path: "<annotations>" in head(path),
    "this is CVAT's own XML, which is not read; export the task as COCO 1.0",
)
LABEL_STUDIO = _refused(
    "label studio",
    ".json",
    _is_label_studio,
    "this is Label Studio's own JSON, which is not read; export the project as COCO",
)
PREDICTIONS = _refused(
    "predictions",
    ".txt",
    lambda path: visdrone.holds_results(path) or yolo.holds_results(path),
    PREDICTED,
    per_picture=True,
)
PREDICTED_SEQUENCES = _refused("predictions", ".txt", visdrone_video.holds_results, PREDICTED)
