"""Where visitors' uploads and results live, and when they go."""

import os
import re
import secrets
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from gradio.utils import get_upload_folder

from uavdemo.ui.quota import note_result

_PREFIX, _IN_USE, _LOCK = "uavdemo-", "uavdemo-server", "uavdemo-server-lock"


def storage_root() -> Path:
    return Path(get_upload_folder()).resolve()


def scratch_folder() -> Path:
    """A new folder that the browser may read from. Its name cannot be guessed, and it expires."""
    folder = storage_root() / secrets.token_hex(16)
    folder.mkdir(parents=True)
    note_result(folder)
    return folder


def is_stored(path: Path) -> bool:
    """Whether the path is among the uploads and results."""
    return path.resolve().is_relative_to(storage_root())


def file_url(path: Path) -> str:
    """The address of a stored file, relative to the page."""
    return f"gradio_api/file={quote(path.as_posix())}"


def without_storage_folders(message: str) -> str:
    """A message in which each upload goes by the name that the visitor knows."""
    folders = r"[/\\][0-9a-f]+[/\\](uavdemo-\w+[/\\])?"  # the second holds an unpacked zip
    return re.sub(re.escape(str(storage_root())) + folders, "", message)


def zipped(folder: Path) -> Path:
    """The folder as one download, beside it. Only text is compressed: the rest already is."""
    path = folder.with_name(f"uavdemo-{folder.name}.zip")
    with zipfile.ZipFile(path, "w", compresslevel=1) as archive:
        for file in sorted(folder.rglob("[!.]*")):
            is_text = file.suffix in (".txt", ".csv", ".json")
            method = zipfile.ZIP_DEFLATED if is_text else zipfile.ZIP_STORED
            archive.write(file, file.relative_to(folder), method)
    return path


@contextmanager
def private_storage() -> Iterator[None]:
    """Give Gradio a folder that only this process uses, and remove it at the end.

    Those that killed servers have left are removed first.
    """
    parent = storage_root() if "GRADIO_TEMP_DIR" in os.environ else Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder,
        FileLock(Path(folder, _LOCK)),
    ):
        Path(folder, _IN_USE).touch()  # only now, or another server could find it unlocked
        os.environ["GRADIO_TEMP_DIR"] = str(Path(folder).resolve())
        yield


def _clear_abandoned(parent: Path) -> None:
    for mark in parent.glob(f"{_PREFIX}*/{_IN_USE}"):
        with suppress(OSError):  # its server holds the lock, or it is another user's
            with FileLock(mark.with_name(_LOCK), blocking=False):
                pass
            shutil.rmtree(mark.parent)


def remove_expired(keep_seconds: float, permanent: frozenset[Path] = frozenset()) -> None:
    for entry in set(storage_root().glob("*")) - permanent:  # none, once the server is stopping
        with suppress(OSError):  # a request may be moving or removing it
            written = max(path.lstat().st_mtime for path in [entry, *entry.rglob("*")])
            if time.time() - written <= keep_seconds:
                continue
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
