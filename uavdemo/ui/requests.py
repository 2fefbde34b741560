"""A visitor's requests: the latest wins, a long one reports progress and outlives its page."""

import contextvars
import logging
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from html import unescape
from typing import Generic, TypeVar

import gradio as gr

from uavdemo.errors import InputError
from uavdemo.ui.assets import render
from uavdemo.ui.storage import without_storage_folders

T = TypeVar("T")

REFRESH_SECONDS = 0.4
MOST_JOBS = 16  # running or waiting


@dataclass
class Requests:
    """Part of a tab's state. Each new request makes all earlier ones stale."""

    latest: int = 0

    def begin(self) -> "Request":
        self.latest += 1
        return Request(self, self.latest)

    def cancel(self) -> None:
        self.latest += 1


@dataclass(frozen=True)
class Request:
    requests: Requests
    number: int

    @property
    def is_current(self) -> bool:
        return self.requests.latest == self.number


@dataclass(frozen=True)
class Progress:
    title: str
    done: int = 0
    total: int = 0  # 0 if nobody knows

    def html(self) -> str:
        return render("progress.html", title=self.title, done=self.done, total=self.total)


Steps = Generator[Progress, None, T]
"""Long work: it yields how far it is, and returns its result."""


class Job(Generic[T]):
    """Long work that goes on when the page is reloaded. All visitors' jobs wait in one line.

    It ends at its next step, with neither result nor error, once its request is stale.
    """

    _line: list["Job"] = []  # noqa: RUF012
    _worker = ThreadPoolExecutor(1, "jobs")

    def __init__(self, request: Request, work: Callable[[], Steps[T]]) -> None:
        self.request: Request = request
        if sum(job.request.is_current for job in self._line) >= MOST_JOBS:
            raise InputError("too many long jobs are waiting; try again in a few minutes")
        self.result: T | None = None
        self.error: str | None = None  # plain text, for the visitor
        self._progress = Progress("Starting…")
        self._ended = threading.Event()
        self._line.append(self)
        # With the handler's context, by which ZeroGPU knows whose quota to use.
        self._worker.submit(contextvars.copy_context().run, self._run, work)

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    @property
    def waiting(self) -> int:
        """Its place in the queue; 0 once it has begun."""
        line = list(self._line)
        return line.index(self) if self in line else 0

    @property
    def progress(self) -> Progress:
        place = self.waiting
        return Progress(f"Waiting: place {place} in the queue") if place else self._progress

    def follow(self) -> Iterator[Progress]:
        """The progress, now and then, until the job has ended or its request is stale."""
        while self.request.is_current and not self.ended:
            yield self.progress
            self._ended.wait(REFRESH_SECONDS)

    def _run(self, work: Callable[[], Steps[T]]) -> None:
        try:
            with closing(work()) as steps:
                # The main thread ends when the server is stopped, and then waits for this one.
                while self.request.is_current and threading.main_thread().is_alive():
                    self._progress = next(steps)
        except StopIteration as end:
            self.result = end.value if self.request.is_current else None
        except (InputError, OSError) as error:
            self.error = without_storage_folders(str(error))
        except gr.Error as error:
            self.error = unescape(error.message)
        except Exception:
            logging.exception("A job failed")
            self.error = "It failed unexpectedly. The server's log has the details."
        finally:
            self._line.remove(self)
            self._ended.set()
