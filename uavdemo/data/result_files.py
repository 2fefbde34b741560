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
        record = folder / RECORD
        ours = set(record.read_bytes().splitlines()) if record.is_file() else set()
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


def _line(path: Path, content: Path) -> bytes:
    return f"{digest(content)} {json.dumps(path.name)}".encode()
