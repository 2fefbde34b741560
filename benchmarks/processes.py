"""The command and the app, each in a process of its own, as a user starts them."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

HOST = "127.0.0.1"
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process

    def peak_gigabytes(self, work: Callable[[], object]) -> float:
        """Its greatest resident memory during `work`, looked at every 10 ms."""

        def watch() -> int:
            peak = self.process.memory_info().rss
            while not done.wait(0.01):
                peak = max(peak, self.process.memory_info().rss)
            return peak

        done = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            peak = pool.submit(watch)
            try:
                work()
            finally:
                done.set()
        return peak.result() / 1e9


def python(*arguments: object, **variables: str) -> None:
    line = [sys.executable, *map(str, arguments)]
    ended = subprocess.run(line, capture_output=True, env=os.environ | variables)
    if ended.returncode:
        raise ChildProcessError(ended.stderr.decode(errors="replace"))


def command(*arguments: object) -> None:
    python("-m", "uavdemo", *arguments)


@contextmanager
def serving(**variables: str) -> Iterator[Server]:
    """The app on a free port of this machine alone. It downloads nothing."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {
        "GRADIO_SERVER_NAME": HOST,
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_SHARE": "false",
        "UAVDEMO_EXAMPLES_URL": "",
        **variables,
    }
    url, arguments = f"http://{HOST}:{port}", [sys.executable, "-u", "-m", "uavdemo", "app"]
    with (
        tempfile.TemporaryDirectory() as folder,
        (log := Path(folder, "log.txt")).open("wb") as output,
        subprocess.Popen(arguments, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while f"URL:  {url}" not in (said := log.read_text(errors="replace")):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ChildProcessError(f"the app did not start: {said}")
                time.sleep(0.02)
            yield Server(url, psutil.Process(process.pid))
        finally:
            process.terminate()
