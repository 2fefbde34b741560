"""Writing into a user's folder without harm: only what we wrote, untouched since, is replaced."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from uavdemo.errors import InputError
from uavdemo.files import digest, replacing

# In each folder that we write to: a line for each file, with its digest. Lines are only added,
# and before the file appears, so neither a crash nor a second run at once can disown a file.
RECORD = ".uavdemo-written"


def foreign_files(paths: Iterable[Path]) -> Iterator[Path]:
    """Those that exist, and that we did not write or that were changed since."""
    by_folder = defaultdict(list)
    for path in filter(os.path.lexists, paths):
        by_folder[path.parent].append(path)
    for folder, existing in by_folder.items():
        ours = set(_record(folder).splitlines())
        yield from (
            path for path in existing if not (ours and path.is_file() and _line(path, path) in ours)
        )


def check_replaceable(paths: Iterable[Path]) -> None:
    """Call with every file that a command may write, before it writes the first."""
    for path in foreign_files(paths):
        raise InputError(
            f"{path}: would be replaced, but is not an untouched result of an earlier run; "
            "remove it or choose another output folder"
        )


class EarlierResults:
    """Our files under the names that a run may write. Refuses as `check_replaceable` does."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = set(filter(os.path.lexists, paths))
        check_replaceable(sorted(self._paths))
        folders = {path.parent for path in self._paths}
        self._recorded = {folder: len(_record(folder)) for folder in folders}

    def remove_stale(self, among: Iterable[Path] | None = None) -> None:
        """Those that were not written again would pass for results of this run."""
        fresh = {
            folder / json.loads(line.partition(b" ")[2])
            for folder, length in self._recorded.items()
            for line in _record(folder)[length:].splitlines()
            if line.endswith(b'"')
        }
        stale = (self._paths if among is None else self._paths & set(among)) - fresh
        for path in stale - set(foreign_files(stale)):
            path.unlink(missing_ok=True)


@contextmanager
def result_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. Once complete, the file replaces `path` and is recorded as ours."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        yield draft
        with path.with_name(RECORD).open("ab") as record:
            record.write(b"\n" + _line(path, draft))


def write_result(path: Path, content: str | bytes | bytearray) -> Path:
    with result_file(path) as draft:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
    return path


def _record(folder: Path) -> bytes:
    record = folder / RECORD
    return record.read_bytes() if record.is_file() else b""


def _line(path: Path, content: Path) -> bytes:
    return f"{digest(content)} {json.dumps(path.name)}".encode()
