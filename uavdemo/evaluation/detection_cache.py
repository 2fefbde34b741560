"""A model's raw detections on disk, so that scoring again does not run it again.

An entry that is missing, damaged or cannot be written only costs the time of running the model.
"""

import hashlib
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import supervision as sv

from uavdemo.data import pictures
from uavdemo.files import cache_folder, digest, replacing
from uavdemo.models.limits import LOWEST_CONFIDENCE

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

Packed = dict[str, np.ndarray]
"""One picture's detections, in a quarter of the memory: each class's name is there only once."""
_ARRAYS = ("xyxy", "scores", "names", "name_ids")
# A detector's fingerprint starts at the pixels. These make the pixels, and the entries.
_CODE = [digest(Path(path)) for path in (pictures.__file__, __file__)]
_DECODERS = [version(name) for name in ("pillow", "pillow-heif", "imagecodecs", "tifffile")]


class DetectionCache:
    """Keyed by the detector's fingerprint, how it sees a picture, and that file's bytes."""

    def __init__(self, root: Path | None, detector: "Detector") -> None:
        root = root or cache_folder("detections")
        self._detector, fingerprint = detector, detector.fingerprint
        self._folder = root / _key(fingerprint, _CODE, _DECODERS) if fingerprint else None

    def detect(self, picture: Path, size: int | None) -> Packed:
        if not (path := self._path(picture, size)):
            return self._run(picture, size)
        with suppress(Exception), zipfile.ZipFile(path) as entry:  # damage raises in many ways
            if entry.testzip() is None:
                return {name: np.load(entry.open(f"{name}.npy")) for name in _ARRAYS}
        found = self._run(picture, size)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                np.savez(draft, allow_pickle=False, **found)
        return found

    def has(self, picture: Path, size: int | None) -> bool:
        path = self._path(picture, size)
        return bool(path and path.exists())

    def _path(self, picture: Path, size: int | None) -> Path | None:
        passes = self._detector.passes(*pictures.picture_size(picture), size)
        return self._folder and self._folder / f"{_key(digest(picture), passes)}.npz"

    def _run(self, picture: Path, size: int | None) -> Packed:
        found = self._detector(pictures.read_image(picture), LOWEST_CONFIDENCE, size)
        names, ids = np.unique(np.array(found.data.get("class_name", []), str), return_inverse=True)
        scores = np.asarray(found.confidence) if len(found) else np.empty(0)
        return dict(zip(_ARRAYS, (found.xyxy, scores, names, ids.astype(np.int32)), strict=True))


@dataclass(frozen=True)
class PackedDetections(Mapping[Path, sv.Detections]):
    packed: dict[Path, Packed]

    def __getitem__(self, picture: Path) -> sv.Detections:
        xyxy, scores, names, ids = (self.packed[picture][name] for name in _ARRAYS)
        return sv.Detections(xyxy, confidence=scores, data={"class_name": names[ids]})

    def __iter__(self) -> Iterator[Path]:
        return iter(self.packed)

    def __len__(self) -> int:
        return len(self.packed)


def _key(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
