"""Where long work lets others go first. Only a server, which has several visitors, asks for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

_take: Callable[[], AbstractContextManager[object]] = nullcontext


def turn() -> AbstractContextManager[object]:
    """Around one piece of computing, such as a network pass. It may wait, or raise `Unwanted`.

    Turns may nest. Within one, wait for no lock whose holder may be waiting for a turn.
    """
    return _take()


def share_by(take: Callable[[], AbstractContextManager[object]]) -> None:
    global _take
    _take = take
