"""What is slow to derive from a model, kept on disk. A fault there costs only the time again."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from uavdemo.files import cache_folder, replacing
from uavdemo.inference.fingerprint import fingerprint_of

MOST_BYTES, MOST_FILES = 1_000_000_000, 1000
_OURS = "[0-9a-f]" * 32 + "*"  # no draft, and nothing else that the folder may hold
_SEAL = hashlib.sha256().digest_size


class ModelCache:
    """For the model with this digest, under today's code and libraries. None keeps nothing."""

    def __init__(self, digest: str | None, *settings: object) -> None:
        self._key = digest and (digest, settings)

    def read(self, name: object) -> bytes | None:
        if self._key:
            with suppress(OSError):
                stored = (path := self._path(name)).read_bytes()
                if hashlib.sha256(content := stored[_SEAL:]).digest() == stored[:_SEAL]:
                    with suppress(OSError):
                        path.touch()
                    return content
        return None

    def write(self, name: object, content: bytes) -> None:
        if self._key:
            with suppress(OSError):
                with replacing(path := self._path(name)) as draft:
                    draft.write_bytes(hashlib.sha256(content).digest() + content)
                _drop_oldest(path.parent)

    def fact(self, name: object, find: Callable[[], Any]) -> Any:
        """What `find` gives, which must survive JSON."""
        if stored := self.read(name):
            return json.loads(stored)
        found = find()
        self.write(name, json.dumps(found).encode())
        return found

    def _path(self, name: object) -> Path:
        return cache_folder("openvino") / fingerprint_of(self._key, name)[:32]


def _drop_oldest(folder: Path) -> None:
    files, total = {path: path.stat() for path in folder.glob(_OURS)}, 0
    for rank, path in enumerate(sorted(files, key=lambda path: -files[path].st_mtime)):
        total += files[path].st_size
        if rank >= MOST_FILES or total > MOST_BYTES:
            path.unlink(missing_ok=True)
