"""One line of the speed table, and how calls are timed for it."""

import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass

ROUNDS = 3


@dataclass(frozen=True)
class Timing:
    job: str
    milliseconds: float
    reference: str | None = None
    reference_milliseconds: float | None = None
    target: float | None = None  # the least speed-up over the reference that we aim for
    gigabytes: float | None = None  # the most memory that the job's process held
    most_gigabytes: float | None = None  # and what we aim to stay under
    size: str = ""  # of the input
    export_milliseconds: float | None = None  # of Ultralytics' OpenVINO export of the reference

    @property
    def speedup(self) -> float | None:
        return self.reference_milliseconds and self.reference_milliseconds / self.milliseconds

    @property
    def export_speedup(self) -> float | None:
        return self.export_milliseconds and self.export_milliseconds / self.milliseconds


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()

    @property
    def milliseconds(self) -> float:
        return 1000 * (time.perf_counter() - self._started)


def time_of(call: Callable[[], object], patience: float = 0) -> float:
    """Milliseconds of one call, or the median of as many as start within `patience` seconds."""
    samples: list[float] = []
    while not samples or sum(samples) < 1000 * patience:
        stopwatch = Stopwatch()
        call()
        samples.append(stopwatch.milliseconds)
    return statistics.median(samples)


def median_times(calls: dict[str, Callable[[], object]], repeats: int = 7) -> dict[str, float]:
    """Milliseconds per call. The calls take turns, so a busy moment hits them all alike."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            time.sleep(0.05)  # the last library's threads stop spinning
            call()
            samples[name] += timeit.repeat(call, repeat=repeats, number=1)
    return {name: 1000 * statistics.median(times) for name, times in samples.items()}
