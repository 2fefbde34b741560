"""ZeroGPU, which lends a GPU to a fork of the server for one call, on the visitor's quota.

Once the server's own process has touched CUDA, no fork of it finds a GPU. So it loads models but
runs none, and takes no gradient: torch starts the CUDA driver for those even on the CPU.
"""

import contextvars
import functools
import importlib
import os
import pkgutil
import time
from collections.abc import Callable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

from uavdemo.bundled import PACKAGE
from uavdemo.errors import InputError

P = ParamSpec("P")
K = TypeVar("K")
T = TypeVar("T")

ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
# A call is refused unless 1.5 times its seconds are left, of the 120 that anyone has in a day.
MOST_SECONDS, SHORT_SECONDS = 40, 20
SPARE_SECONDS = 6  # of a short call: for the fork to start, and for its last piece of work
_FORKS_USE = ("comparison", "data", "evaluation", "explain", "inference", "ui")


def before_forking(load: Callable[[], object]) -> None:
    """Import all that forks use, and call `load`.

    A fork would spend quota on an import, or wait for ever for one that a thread was in.
    """

    def work() -> None:
        for part in _FORKS_USE:
            for module in pkgutil.walk_packages([str(PACKAGE / part)], f"uavdemo.{part}."):
                importlib.import_module(module.name)
        load()

    # `spaces` emulates CUDA on the main thread only, where copying a network takes minutes.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(work).result()


def on_gpu(seconds: Callable[..., int]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Mark a module-level function that runs models, and takes at most `seconds(*arguments)`.

    On ZeroGPU it runs in a fork, so its arguments and result must pickle.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def lent(*args: Any) -> T:
            [result] = _borrow(min(seconds(*args), MOST_SECONDS), _once, lent, *args)
            return result

        return lent if ZERO_GPU else function  # type: ignore[return-value]

    return decorate


def in_short_calls(
    work: Callable[Concatenate[Set[K], P], Iterator[tuple[K, T]]],
    results: dict[K, T],
    *args: P.args,
    **_: P.kwargs,
) -> Iterator[K]:
    """On ZeroGPU, a long job as short calls. Yields each key as it is added to `results`.

    `work(done, *args)` yields a key and a result for each piece whose key is not in `done`.
    """
    while True:
        finished = False
        for piece in _borrow(SHORT_SECONDS, _short_call, work, frozenset(results), *args):
            if not (finished := piece is None):
                results.update([piece])
                yield piece[0]
        if finished:
            return


def off_gpu(function: Callable[..., T], *args: Any) -> T:
    """On ZeroGPU, call it in a process that has no GPU. That costs no quota, and may take long."""
    if not ZERO_GPU:
        return function(*args)
    from joblib.externals.loky import get_reusable_executor

    on_cpu = {"CUDA_VISIBLE_DEVICES": "", "SPACES_ZERO_GPU": "", "UAVDEMO_RUNTIME": ""}
    return get_reusable_executor(1, timeout=None, env=on_cpu).submit(function, *args).result()


def _once(lent: Any, *args: Any) -> Iterator[Any]:
    yield lent.__wrapped__(*args)  # pickle knows the function only by its wrapper's name


def _short_call(work: Callable[..., Iterator[T]], *args: Any) -> Iterator[T | None]:
    """The pieces that there is time for, and then None if no more are left."""
    deadline = time.monotonic() + SHORT_SECONDS - SPARE_SECONDS
    for piece in work(*args):
        yield piece
        if time.monotonic() > deadline:
            return
    yield None


def _borrow(seconds: int, steps: Callable[..., Iterator[Any]], *args: Any) -> Iterator[Any]:
    for step in _in_fork(seconds, steps, *args):
        if isinstance(step, InputError):
            raise step
        yield step


def _in_fork(_seconds: int, steps: Callable[..., Iterator[Any]], *args: Any) -> Iterator[Any]:
    # A fork may serve later visitors too, so it must not see the first one's context.
    context, running = contextvars.Context(), steps(*args)
    try:
        while True:
            yield context.run(next, running)
    except StopIteration:
        pass
    except InputError as error:  # if raised, it would lose its message on the way back
        yield error


if ZERO_GPU:
    import spaces

    # One function for all work, as only calls of the same function share a fork and its caches.
    _in_fork = spaces.GPU(duration=lambda seconds, *_: seconds)(_in_fork)
