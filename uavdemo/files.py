"""Where our own files go, and how they are written."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import platformdirs

DRAFT = ".draft"  # what a kill leaves under this suffix passes for no finished file


def cache_folder(name: str) -> Path:
    """A folder for files that can be fetched or built again. Writing to it may still fail.

    Where the user's cache is read-only, this process gets one of its own, which ends with it.
    """
    folder = Path(os.environ.get("UAVDEMO_CACHE") or platformdirs.user_cache_dir("uavdemo")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        with suppress(OSError):
            folder = Path(_spare_cache().name) / name
            folder.mkdir(exist_ok=True)
    return folder


@cache
def _spare_cache() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="uavdemo-cache-", ignore_cleanup_errors=True)


def digest(path: Path) -> str:
    """Ties something stored to the exact file that it was computed from."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a path to write to; `path` changes only once that file is complete.

    Without a `suffix` the draft ends as `path` does, for writers that go by the extension.
    """
    # The end of the name only, since the whole may be as long as a name can be.
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name[-50:]}{suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
