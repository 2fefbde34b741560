"""How visitors share the server's cores and memory. It decides, and knows nothing of Gradio."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cachetools import LRUCache

from uavdemo.memory import resident_bytes

HALF_LIFE_SECONDS = 10  # of the computing that counts against a visitor
GIVE_WAY_SECONDS = 1  # the longest that a turn waits for brief work, which may never let up
_LOOK_SECONDS = 0.2  # how often waiting work checks that it is still wanted


@dataclass(eq=False)
class Work:
    """One request, or one job."""

    visitor: str
    check: Callable[[], None]  # raises if it should end
    brief_seconds: float = 0  # it waits for nobody until it has computed this long
    seconds: float = 0  # that it has computed
    bytes: int = 0  # that it holds or waits for


class Cores:
    """Brief work runs at once. All other work takes turns, the least served visitor first."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Work] = []
        self._running: list[Work] = []
        self._brief: list[Work] = []
        self._served: LRUCache[str, tuple[float, float]] = LRUCache(1000)  # seconds, and when

    @contextmanager
    def turn(self, work: Work) -> Iterator[None]:
        lane = self._brief if work.seconds < work.brief_seconds else self._running
        work.check()
        giving_way = time.monotonic() + GIVE_WAY_SECONDS
        while not self._enter(work, lane, time.monotonic() < giving_way):
            work.check()
        started = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                lane.remove(work)
                work.seconds += (seconds := (now := time.monotonic()) - started)
                self._served[work.visitor] = self._lately(work, now) + seconds, now
                self._changed.notify_all()

    def _enter(self, work: Work, lane: list[Work], gives_way: bool) -> bool:
        def may_begin() -> bool:
            return not (gives_way and self._brief) and self._is_next(work)

        with self._changed:
            if lane is self._running:
                self._waiting.append(work)
                is_next = self._changed.wait_for(may_begin, _LOOK_SECONDS)
                self._waiting.remove(work)
                self._changed.notify_all()
                if not is_next:
                    return False
            lane.append(work)
            return True

    def _is_next(self, work: Work) -> bool:
        """A job's threads may overlap while nobody else waits."""
        if self._running:
            return {*self._running, *self._waiting} == {work}
        now = time.monotonic()
        return work is min(self._waiting, key=lambda each: self._lately(each, now))

    def _lately(self, work: Work, now: float) -> float:
        seconds, then = self._served.get(work.visitor, (0, now))
        return seconds * 0.5 ** ((now - then) / HALF_LIFE_SECONDS)


class Memory:
    """Work that would not fit waits, and the first in line that fits goes next."""

    def __init__(self, size: float = math.inf) -> None:
        self.size = size
        self.ceiling = math.inf  # for the whole process; past it, work goes one at a time
        self._changed = threading.Condition()
        self._waiting: list[Work] = []
        self._holding: list[Work] = []

    def place(self, work: Work) -> int:
        """In the line, from 1; 0 if it does not wait."""
        with self._changed:
            return self._waiting.index(work) + 1 if work in self._waiting else 0

    @contextmanager
    def held(self, work: Work, size: int, check: Callable[[], None]) -> Iterator[None]:
        with self._changed:
            work.bytes = size
            self._waiting.append(work)
        try:
            while not self._enter(work):
                check()
            yield
        finally:
            with self._changed:
                (self._holding if work in self._holding else self._waiting).remove(work)
                work.bytes = 0
                self._changed.notify_all()

    def _enter(self, work: Work) -> bool:
        def is_next() -> bool:
            return work is next(filter(self._fits, self._waiting), None)

        with self._changed:
            if entered := self._changed.wait_for(is_next, _LOOK_SECONDS):
                self._waiting.remove(work)
                self._holding.append(work)
                self._changed.notify_all()
            return entered

    def _fits(self, work: Work) -> bool:
        """A visitor's several jobs together get half."""
        own = sum(each.bytes for each in self._holding if each.visitor == work.visitor)
        if own and not work.brief_seconds and own + work.bytes > self.size / 2:
            return False
        if self._holding and resident_bytes() + work.bytes > self.ceiling:
            return False
        return sum(each.bytes for each in self._holding) + work.bytes <= self.size
