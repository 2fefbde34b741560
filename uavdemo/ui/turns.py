"""Whose work a thread is doing, and its claims on the cores and the memory.

Outside a request or a job, and in a fork of the server, nothing here waits or refuses.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from weakref import WeakKeyDictionary

import gradio as gr
from cachetools.func import ttl_cache
from gradio.context import LocalContext

from uavdemo import turns
from uavdemo.errors import InputError, Unwanted
from uavdemo.memory import give_back, is_crowded, resident_bytes, workers
from uavdemo.ui.models import rest_idle
from uavdemo.ui.settings import ELSEWHERE, LOCAL_LIMITS, Limits
from uavdemo.ui.sharing import Cores, Memory, Work

BRIEF_SECONDS = 2
BRIEF_BYTES = 40_000_000  # a 4K picture; the queue bounds how many are open at once
PATIENCE_SECONDS = 20  # of a request that waits for memory; a job waits in the queue
IDLE_SECONDS = 3  # after which a crowded host frees a model's working memory
OVERFULL = 1.15  # times the server's memory; long work is then ended

limits = LOCAL_LIMITS
cores, memory = Cores(), Memory()
job_work: ContextVar[Work | None] = ContextVar("job_work", default=None)
_requests: WeakKeyDictionary[gr.Request, Work] = WeakKeyDictionary()
_thread, _server = threading.local(), os.getpid()


def share(server_limits: Limits) -> None:
    """From now on the models' passes, and all else that asks, take turns."""
    global limits
    limits, memory.size = server_limits, server_limits.picture_memory
    memory.ceiling = limits.server_memory or math.inf
    workers.room = _room_for_workers
    turns.share_by(_turn)


def visitor() -> str:
    request = LocalContext.request.get(None)
    return (request and request.session_hash) or ""


@contextmanager
def room(size: int, what: str) -> Iterator[None]:
    """Hold this many bytes, once they are free. The outermost claim counts."""
    work = _current()
    limits.check_memory(what, size)
    if not work or work.bytes or size <= BRIEF_BYTES:
        yield
        return
    deadline = time.monotonic() + PATIENCE_SECONDS

    def check() -> None:
        work.check()
        if not job_work.get() and time.monotonic() > deadline:
            raise InputError(f"{what}: the server is busy with large pictures; try again shortly")

    with memory.held(work, size, check):
        yield


def time_is_short() -> bool:
    """Whether this job should now save what it has, before it is ended."""
    work = job_work.get()
    return bool(work and limits.job_seconds and work.seconds > 0.9 * limits.job_seconds)


@contextmanager
def _turn() -> Iterator[None]:
    if getattr(_thread, "has_turn", False) or not (work := _current()):
        yield
        return
    with cores.turn(work):
        if limits.server_memory and is_crowded():
            _spare_memory()
            # No header tells how many boxes an uploaded model will pile up over a long job.
            if work.seconds > BRIEF_SECONDS and resident_bytes() > OVERFULL * limits.server_memory:
                raise Unwanted(f"It was stopped, as the server ran short of memory. {ELSEWHERE}")
        _thread.has_turn = True
        try:
            yield
        finally:
            _thread.has_turn = False


@ttl_cache(ttl=1)  # so, at most once a second
def _spare_memory() -> None:
    rest_idle(IDLE_SECONDS)
    give_back()
    workers.end_idle()


def _room_for_workers() -> float:
    if not limits.server_memory or os.getpid() != _server:
        return math.inf
    return OVERFULL * limits.server_memory - resident_bytes()


def _current() -> Work | None:
    if os.getpid() != _server:
        return None
    request = LocalContext.request.get(None)
    if (work := job_work.get()) or not request:
        return work
    if request not in _requests:
        _requests[request] = _work_of_request()
    return _requests[request]


def _work_of_request() -> Work:
    # Gradio marks an event whose page has gone, but lets its handler run on.
    events = LocalContext.blocks.get()._queue.event_ids_to_events  # type: ignore[union-attr]
    event = events.get(LocalContext.event_id.get(None) or "")

    def check() -> None:
        if event and not event.alive:
            raise Unwanted("The page was closed.")

    return Work(visitor(), check, BRIEF_SECONDS)
