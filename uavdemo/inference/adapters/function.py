"""Any function from a picture to `sv.Detections`."""

import sys
import uuid
from collections.abc import Callable, Sequence
from importlib import util
from pathlib import Path

import numpy as np
import supervision as sv

from uavdemo.boxes import Letterbox, resize
from uavdemo.errors import InputError
from uavdemo.hardware import choose_device, device_lock
from uavdemo.inference.adapters.foreign import HOW_TO_TRUST, blamed_on, importable
from uavdemo.inference.base import Detector
from uavdemo.models.card import Card
from uavdemo.models.limits import check_confidence, check_size

Function = Callable[[np.ndarray], sv.Detections]


def wrap(
    function: Function,
    classes: Sequence[str],
    name: str | None = None,
    size: int | None = None,
    confidence: float = Card.confidence,
) -> Detector:
    """A detector from a function that takes an RGB array. Let it return its unsure boxes too.

    Its `class_id`s number `classes`. It gets each picture whole and as it is, unless `size` gives
    a long side to resize and tile for.
    """
    if not callable(function):
        raise InputError(f"wrap needs a function; got a {type(function).__name__}")
    if isinstance(classes, str | dict) or not len(classes):
        raise InputError("wrap needs `classes`: a list of names, in the order of their ids")
    name = name or str(getattr(function, "__name__", "function")).strip("<>")
    size = None if size is None else check_size(size)
    return FunctionDetector(function, name, [*map(str, classes)], size, confidence)


def from_script(path: Path, name: str, trust: bool) -> Detector:
    """The detector that a Python file holds under `name`; without a name, its only one."""
    if not trust:
        raise InputError(f"{path}: opening it runs its code. {HOW_TO_TRUST}")
    spec = util.spec_from_file_location(f"uavdemo_script_{uuid.uuid4().hex}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    with importable(path.absolute().parent), blamed_on(path, "failed"):
        spec.loader.exec_module(module)
    held = {key: each for key, each in vars(module).items() if isinstance(each, Detector)}
    if name in held or (not name and len(held) == 1):
        return held[name] if name else held.popitem()[1]
    raise InputError(
        f"{path}: name one of its detectors, as {path.name}:NAME; it has "
        f"{', '.join(held) or 'none. Make one with uavdemo.wrap'}"
    )


class FunctionDetector(Detector):
    def __init__(
        self, function: Function, name: str, classes: list[str], size: int | None, confidence: float
    ) -> None:
        super().__init__(name, classes, size, check_confidence(confidence))
        device = choose_device().type if "torch" in sys.modules else "cpu"
        self._function, self._running = function, device_lock(device)

    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        letterbox = Letterbox(image.shape[1], image.shape[0], size)
        pixels = resize(image, *letterbox.resized).copy()  # it may draw on what it is given
        with blamed_on(self.name):
            with self._running:
                found = self._function(pixels)
            if not isinstance(found, sv.Detections):
                raise InputError(f"{self.name}: gave a {type(found).__name__}, not sv.Detections")
            rows = letterbox.to_picture(found.xyxy), self._scores(found), self._class_ids(found)
            return self._detections(*rows, conf)

    def _scores(self, found: sv.Detections) -> np.ndarray:
        scores = np.ones(len(found)) if found.confidence is None else found.confidence
        if not ((scores >= 0) & (scores <= 1)).all():
            raise InputError(f"{self.name}: gave a confidence that is not from 0 to 1")
        return scores

    def _class_ids(self, found: sv.Detections) -> np.ndarray:
        ids = found.class_id
        if ids is None and "class_name" in found.data:
            numbers = {name: number for number, name in enumerate(self.classes)}
            ids = np.array([numbers.get(name, -1) for name in found.data["class_name"]])
        if ids is None:
            ids = np.full(len(found), 0 if len(self.classes) == 1 else -1)
        if not np.isin(ids, range(len(self.classes))).all():
            raise InputError(
                f"{self.name}: each box needs a class_id from 0 to {len(self.classes) - 1}, "
                "which numbers the classes given to wrap"
            )
        return ids
