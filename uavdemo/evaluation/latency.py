"""Timing models in turns, so that a machine's changes of pace fall on all of them alike."""

import timeit
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from uavdemo.data.dataset import spread
from uavdemo.data.pictures import read_image
from uavdemo.evaluation.steps import Step, Steps
from uavdemo.metrics.results import Run
from uavdemo.turns import turn

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

_PICTURES_A_ROUND = 4  # a change of size may mean compiling, so not after every picture


def time_models(
    detectors: Sequence["Detector"],
    plans: Sequence[Mapping[int | None, Run]],
    pictures: Sequence[Path],
    count: int,
) -> Steps[list[dict[int | None, Run]]]:
    """Each detector's runs, by the size to ask for, with the median time on `count` pictures."""
    chosen, times = spread(pictures, count), defaultdict(list)
    if not chosen:
        return list(map(dict, plans))
    sizes = dict.fromkeys(size for plan in plans for size in plan)
    done, total = 0, len(chosen) * sum(map(len, plans))
    for start, size in product(range(0, len(chosen), _PICTURES_A_ROUND), sizes):
        for image in map(read_image, chosen[start : start + _PICTURES_A_ROUND]):
            for at in (at for at, plan in enumerate(plans) if size in plan):
                yield Step(f"Timing {detectors[at].name}", done := done + 1, total)
                # The better of two calls, as the first on a new shape may have to compile.
                with turn():  # as one, or the wait for each would be timed too
                    call = partial(detectors[at], image, size=size)
                    calls = timeit.repeat(call, repeat=2, number=1)
                times[at, size].append(min(calls) * 1000)
    now = datetime.now(UTC).isoformat()
    return [
        {
            size: replace(run, latency_ms=median(times[at, size]), timed_at=now)
            for size, run in plan.items()
        }
        for at, plan in enumerate(plans)
    ]
