"""A stranger's ONNX file, in a process that is ended if it takes too much time or memory.

No reading of a graph can bound its cost: shapes and loops may depend on the picture.
"""

import io
import json
import os
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, ClassVar

import numpy as np
import psutil

from uavdemo.bundled import PACKAGE
from uavdemo.errors import InputError, brief
from uavdemo.inference.adapters.onnx_session import GraphFacts, Session
from uavdemo.memory import workers

MOST_GIGABYTES = 1.5  # for all uploads together
# Seconds of CPU time. YOLOv8x needs about 10 for a megapixel.
SECONDS_TO_OPEN, SECONDS_PER_MEGAPIXEL, LEAST_SECONDS = 30, 30, 3
MOST_WAITING = 10  # times as long on the wall clock, where other visitors count too
LARGEST_REPLY = 200_000_000
_CROWDED = "the server is short of memory; try again shortly"
_SETTINGS_KEPT = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT")  # and none of the server's secrets


class BoundedSession:
    """As `Session`. It serves one call at a time, and none after it has passed a limit."""

    _all: ClassVar[weakref.WeakSet["BoundedSession"]] = weakref.WeakSet()
    _owner: int | None = None  # the process whose worker it is; None while it has none

    def __init__(self, path: Path, threads: int) -> None:
        self._path, self._threads, self._stopped = path, threads, ""
        self._busy = threading.Lock()
        with self._busy:
            self._all.add(self)
            self.facts = GraphFacts(**json.loads(self._start()))

    def run(self, pictures: np.ndarray) -> np.ndarray:
        return self._call("run", pictures, 0)

    def count_flops(self, pictures: np.ndarray) -> np.ndarray:
        return self._call("count_flops", pictures, SECONDS_TO_OPEN)

    def _start(self) -> bytes:
        environment = {name: os.environ[name] for name in _SETTINGS_KEPT if name in os.environ}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._path.absolute(), str(self._threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {"PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), *sys.path])},
        )
        self._owner = os.getpid()
        weakref.finalize(self, _end, self._process, self._owner)
        return self._ask([], SECONDS_TO_OPEN)

    def _call(self, method: str, pictures: np.ndarray, seconds: float) -> np.ndarray:
        if self._stopped:
            raise InputError(f"{self._path.name}: {self._stopped}")
        megapixels = pictures[0, 0].size / 1e6
        seconds += max(LEAST_SECONDS, SECONDS_PER_MEGAPIXEL * megapixels)
        if self._owner != os.getpid():  # ZeroGPU forks, and forks share neither pipes nor locks
            self._busy, self._owner = threading.Lock(), None
        with self._busy:
            if not self._owner:
                self._start()
            return _array(self._ask([method.encode(), _bytes(pictures)], seconds))

    def _ask(self, request: list[bytes], seconds: float) -> bytes:
        assert self._process.stdin and self._process.stdout
        answered = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(seconds, answered), daemon=True)
        watcher.start()
        try:
            _send(self._process.stdin, *request)
            error, reply = _receive(self._process.stdout), _receive(self._process.stdout)
        except (EOFError, OSError, OverflowError) as fault:
            self._process.kill()
            crashed = "gives too large an output" if isinstance(fault, OverflowError) else "crashed"
            if not self._owner:
                raise InputError(f"{self._path.name}: {_CROWDED}") from None
            self._stopped = self._stopped or crashed
            raise InputError(f"{self._path.name}: {self._stopped}") from None
        finally:
            answered.set()
            watcher.join()
        if error:
            raise InputError(error[:500].decode(errors="replace"))
        return reply

    def _watch(self, seconds: float, answered: threading.Event) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            used, deadline = sum(process.cpu_times()[:2]), time.monotonic() + MOST_WAITING * seconds
            while not self._stopped and not answered.wait(0.01):
                if process.memory_info().rss > MOST_GIGABYTES * 1e9:
                    self._stopped = f"needs more than the {MOST_GIGABYTES:g} GB that an upload gets"
                elif not self._make_room():
                    self._owner = None
                    process.kill()
                    return
                elif sum(process.cpu_times()[:2]) - used > seconds or time.monotonic() > deadline:
                    self._stopped = f"takes more than the {seconds:.0f} s that an upload gets"
            if self._stopped:
                process.kill()

    def _make_room(self) -> bool:
        """False if this worker must go, as it is the largest of too many."""
        sizes = self.end_idle()
        return sum(sizes.values()) <= _room() or sizes[self] < max(sizes.values())

    @classmethod
    def end_idle(cls) -> dict["BoundedSession", int]:
        """Until the rest fit; they start again when asked. Gives the bytes that each then holds."""
        sizes = {each: each._bytes_held() for each in list(cls._all) if each._owner == os.getpid()}
        for each in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if sum(sizes.values()) > _room() and each._busy.acquire(blocking=False):
                each._owner, sizes[each] = None, 0
                _end(each._process, os.getpid())
                each._busy.release()
        return sizes

    def _bytes_held(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return 0


workers.end_idle = BoundedSession.end_idle


def _room() -> float:
    return min(MOST_GIGABYTES * 1e9, workers.room())


def _end(process: subprocess.Popen, owner: int) -> None:
    if owner == os.getpid():
        with suppress(OSError), process:
            process.kill()


def _send(pipe: IO[bytes], *messages: bytes) -> None:
    for message in messages:
        pipe.write(len(message).to_bytes(8))
        pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes], most: float = LARGEST_REPLY) -> bytes:
    header = pipe.read(8)
    if (length := int.from_bytes(header)) > most:
        raise OverflowError
    if len(header) < 8 or len(message := pipe.read(length)) < length:
        raise EOFError
    return message


def _bytes(array: np.ndarray) -> bytes:
    np.save(stream := io.BytesIO(), array, allow_pickle=False)
    return stream.getvalue()


def _array(message: bytes) -> np.ndarray:
    return np.load(io.BytesIO(message), allow_pickle=False)


def _serve(path: Path, threads: int) -> None:
    """Each answer is an error, empty if there is none, and then a reply. It ends with its pipe."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer

    def refuse(error: Exception, what: str) -> None:
        told = str(error).replace(str(path), path.name) if isinstance(error, InputError) else None
        _send(answers, (told or f"{path.name}: {what} ({brief(error)})").encode(), b"")

    try:
        session = Session(path, threads)
    except Exception as error:
        return refuse(error, "cannot be opened as ONNX")
    _send(answers, b"", json.dumps(asdict(session.facts)).encode())
    while True:
        method, pictures = _receive(requests).decode(), _array(_receive(requests, np.inf))
        try:
            _send(answers, b"", _bytes(getattr(session, method)(pictures)))
        except Exception as error:
            refuse(error, "failed on a picture")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), int(sys.argv[2]))
