"""A model's raw detections on disk, so that scoring again never runs it again."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import supervision as sv

from uavdemo.data.dataset import make_detections
from uavdemo.data.pictures import picture_size, read_image
from uavdemo.files import digest, replacing
from uavdemo.models.limits import LOWEST_CONFIDENCE

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

FORMAT = 1


class DetectionCache:
    """Keyed by the weights, the runtime, the way a picture is tiled, and the picture's bytes."""

    def __init__(self, root: Path, detector: "Detector", weights_digest: str) -> None:
        self._detector = detector
        self._folder = root / _key(weights_digest, detector.fingerprint)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._discard_if_stale()

    def entry(self, picture: Path) -> Path:
        """The file with this picture's detections. The model runs only if there is none yet."""
        passes = self._detector.passes(*picture_size(picture))
        path = self._folder / f"{_key(digest(picture), passes)}.npy"
        if not path.exists():
            _save(path, self._detect(read_image(picture)))
        return path

    def _discard_if_stale(self) -> None:
        """No key can tell that our own code has changed, but the answer to a fixed picture does."""
        blocks = np.random.RandomState(0).randint(256, size=(51, 68, 3), dtype=np.uint8)
        answer, path = self._detect(blocks.repeat(15, 0).repeat(20, 1)), self._folder / "probe.npy"
        if not (path.exists() and _alike(answer[:, 4], np.load(path)[:, 4])):
            for entry in self._folder.glob("[!.]*.npy"):
                entry.unlink(missing_ok=True)
            _save(path, answer)

    def _detect(self, image: np.ndarray) -> np.ndarray:
        found = self._detector(image, conf=LOWEST_CONFIDENCE)
        columns = (found.xyxy, np.asarray(found.confidence), np.asarray(found.class_id))
        return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True)
class CachedDetections(Mapping[Path, sv.Detections]):
    """Read on use, so that only one model's detections are in memory at a time."""

    entries: dict[Path, Path]
    classes: list[str]

    def __getitem__(self, picture: Path) -> sv.Detections:
        table = np.load(self.entries[picture])
        return make_detections(table[:, :4], table[:, 5], self.classes, table[:, 4])

    def __iter__(self) -> Iterator[Path]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


def _key(*facts: object) -> str:
    return hashlib.sha256(repr((FORMAT, facts)).encode()).hexdigest()[:32]


def _save(path: Path, table: np.ndarray) -> None:
    with replacing(path) as draft:
        np.save(draft, table)


def _alike(scores: np.ndarray, others: np.ndarray) -> bool:
    """Equal, but for the rounding that varies with the number of threads."""
    return np.allclose([len(scores), scores.sum()], [len(others), others.sum()], rtol=0.005)
