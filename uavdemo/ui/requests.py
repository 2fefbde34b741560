"""A visitor's requests: the latest wins, a long one reports progress and outlives its page."""

import contextvars
import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from html import unescape
from typing import Generic, TypeVar

import gradio as gr

from uavdemo.errors import InputError, Unwanted
from uavdemo.ui import turns
from uavdemo.ui.assets import render
from uavdemo.ui.settings import ELSEWHERE
from uavdemo.ui.sharing import Work
from uavdemo.ui.storage import without_storage_folders

T = TypeVar("T")

REFRESH_SECONDS = 0.4
MOST_JOBS = 24  # running or waiting
UNWATCHED_SECONDS = 3  # after which a host's job pauses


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
    """Long work that goes on when the page is reloaded. It takes turns with all other work.

    It ends at its next step or turn, with neither result nor error, once its request is stale.
    On a host it pauses while no page follows it, and ends if none comes back.
    """

    _running: list["Job"] = []  # noqa: RUF012

    def __init__(self, request: Request, work: Callable[[], Steps[T]]) -> None:
        self.request: Request = request
        if sum(job.request.is_current for job in self._running) >= MOST_JOBS:
            raise InputError("too many long jobs are waiting; try again in a few minutes")
        self.result: T | None = None
        self.error: str | None = None  # plain text, for the visitor
        self._progress = Progress("Starting…")
        self._ended = threading.Event()
        self._work, self._followed_at = Work(turns.visitor(), self._check), time.monotonic()
        self._running.append(self)
        # With the handler's context, by which ZeroGPU knows whose quota to use.
        threading.Thread(
            target=contextvars.copy_context().run, args=(self._run, work), name="job", daemon=False
        ).start()

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    @property
    def waiting(self) -> int:
        """Its place in the queue for memory; 0 if it is not waiting."""
        return turns.memory.place(self._work)

    @property
    def progress(self) -> Progress:
        place = self.waiting
        return Progress(f"Waiting: place {place} in the queue") if place else self._progress

    def follow(self) -> Iterator[Progress]:
        """The progress, now and then, until the job has ended or its request is stale."""
        while self.request.is_current and not self.ended:
            self._followed_at = time.monotonic()
            yield self.progress
            self._ended.wait(REFRESH_SECONDS)

    def _check(self) -> None:
        patience, most = turns.limits.absent_seconds, turns.limits.job_seconds
        while True:
            unwatched = time.monotonic() - self._followed_at
            # The main thread ends when the server is stopped, and then waits for this one.
            if not (self.request.is_current and threading.main_thread().is_alive()):
                raise Unwanted("It was cancelled.")
            if most and self._work.seconds > most:
                raise Unwanted(f"It took more than the {most / 60:g} minutes allowed. {ELSEWHERE}")
            if not patience or unwatched < UNWATCHED_SECONDS:
                return
            if unwatched > patience:
                raise Unwanted("It was stopped, because its page had been closed.")
            time.sleep(REFRESH_SECONDS)

    def _run(self, work: Callable[[], Steps[T]]) -> None:
        turns.job_work.set(self._work)
        try:
            with closing(work()) as steps:
                while True:
                    self._check()
                    self._progress = next(steps)
        except StopIteration as end:
            self.result = end.value if self.request.is_current else None
        except Unwanted as reason:
            self.error = str(reason) if self.request.is_current else None
        except (InputError, OSError) as error:
            self.error = without_storage_folders(str(error))
        except gr.Error as error:
            self.error = unescape(error.message)
        except Exception:
            logging.exception("A job failed")
            self.error = "It failed unexpectedly. The server's log has the details."
        finally:
            self._running.remove(self)
            self._ended.set()
