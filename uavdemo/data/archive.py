"""Unpacking a zip that anybody may have made."""

import atexit
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from uavdemo.errors import InputError

# zipfile raises RuntimeError for a password and NotImplementedError for an unknown compression.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    OSError,
    ValueError,
)

_TEXT = (".txt", ".json", ".xml", ".csv", ".yaml", ".yml", ".names", ".labels")
# Signs, and how many of them count as a row. One endless line costs as much as many short ones.
_ROW_MARKS = {
    ".txt": {b"\n": 1, b"\r": 1, b",; \t": 16},
    ".json": {b"{": 1, b"[": 3, b",": 16},
    ".xml": {b"<": 16, b"=": 16},
}
_INDEX_BYTES = 1000  # for each file; an index is held in memory at ten times its size


@dataclass(frozen=True)
class Unpacking:
    """Where zips are unpacked, and how much they may hold."""

    folder: Path | None = None
    """None is a temporary folder that lasts until the program ends."""
    max_bytes: int = 50 * 10**9
    max_label_bytes: int = 4 * 10**9
    """Of text, JSON and XML, which unlike pictures are held in memory."""
    max_files: int = 500_000
    max_rows: int | None = None
    """Of all those files, by `count_rows`. Short rows take far more memory than their bytes."""
    deflate_only: bool = False
    """Python expands bzip2 and LZMA in memory, whatever size the entry declares."""


def count_rows(path: Path) -> int:
    """About how many boxes a file of labels or predictions holds, without parsing it."""
    counts = np.zeros(256, int)
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            counts += np.bincount(np.frombuffer(chunk, np.uint8), minlength=256)
    marks = _ROW_MARKS.get(path.suffix.lower(), _ROW_MARKS[".txt"])
    return max(int(counts[list(signs)].sum()) // per_row for signs, per_row in marks.items())


@contextmanager
def unpacked(archive: Path, unpacking: Unpacking) -> Iterator[Path]:
    """Yield a folder with the zip's files. It stays, unless reading it fails."""
    folder = Path(tempfile.mkdtemp(prefix="uavdemo-", dir=unpacking.folder)).resolve()
    if unpacking.folder is None:
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        _extract(archive, folder, unpacking)
        yield folder
    except InputError as error:
        shutil.rmtree(folder, ignore_errors=True)
        # Users know their zip, not our folder.
        raise InputError(str(error).replace(str(folder), str(archive))) from None


def _extract(archive: Path, folder: Path, unpacking: Unpacking) -> None:
    try:
        _check_index(archive, unpacking)
        with zipfile.ZipFile(archive) as opened:
            entries = [
                entry for entry in opened.infolist() if not entry.filename.endswith(("/", "\\"))
            ]
            _check_limits(archive, entries, unpacking, shutil.disk_usage(folder).free)
            targets = [folder.joinpath(*_parts(archive, entry.filename)) for entry in entries]
            for entry, target in zip(entries, targets, strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at the size an entry declares, so the limits cannot be lied past.
                with opened.open(entry) as packed, target.open("xb") as file:
                    shutil.copyfileobj(packed, file)
        if most := unpacking.max_rows:
            rows = sum(count_rows(path) for path in targets if path.suffix.lower() in _TEXT)
            if rows > most:
                raise InputError(f"{archive}: holds about {rows:,} rows; the limit is {most:,}")
    except InputError:
        raise
    except _UNREADABLE as error:
        cause = "it has a password" if "password" in str(error) else error
        raise InputError(f"{archive}: cannot be unpacked: {cause}") from None


def _check_index(archive: Path, limits: Unpacking) -> None:
    with archive.open("rb") as file:
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and end[zipfile._ECD_SIZE] > _INDEX_BYTES * max(limits.max_files, 1000):  # type: ignore[attr-defined]
        raise InputError(f"{archive}: lists too many files; the limit is {limits.max_files:,}")


def _check_limits(
    archive: Path, entries: list[zipfile.ZipInfo], limits: Unpacking, free: int
) -> None:
    total = sum(entry.file_size for entry in entries)
    if len(entries) > limits.max_files:
        raise InputError(
            f"{archive}: holds {len(entries):,} files; the limit is {limits.max_files:,}"
        )
    usual = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
    if limits.deflate_only and any(entry.compress_type not in usual for entry in entries):
        raise InputError(f"{archive}: has an unusual compression; zip it again with the default")
    text = sum(entry.file_size for entry in entries if entry.filename.lower().endswith(_TEXT))
    for size, most, bound in (
        (total, limits.max_bytes, "in all; the limit is"),
        (text, limits.max_label_bytes, "of labels; the limit is"),
        (total, free, "in all; the disk has room for"),
    ):
        if size > most:
            raise InputError(
                f"{archive}: unpacks to {size / 1e6:,.0f} MB {bound} {most / 1e6:,.0f} MB"
            )


def _parts(archive: Path, name: str) -> tuple[str, ...]:
    path = PureWindowsPath(name)  # splits at either kind of slash, and knows drive letters
    if path.anchor or ".." in path.parts:
        raise InputError(f"{archive}: the entry {name[:200]!r} leaves the archive's folder")
    return path.parts
