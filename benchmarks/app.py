"""The running app: its start, a picture's way through it, and its memory."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file

from benchmarks.browser import Visitor, visiting
from benchmarks.processes import Server, python, serving
from benchmarks.timing import ROUNDS, Stopwatch, Timing, median_times, time_of
from uavdemo.comparison import LOWEST_SCORE
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.data.saving import save_picture
from uavdemo.inference.detector import load
from uavdemo.models.card import shipped_models
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS

UPLOAD_TARGET, START_TARGET = 1 / 1.25, 1 / 1.3
MEMORY_TARGET_GIGABYTES = 3.0
UPLOADS = 7
MODELS = "the two models"


def time_app(folder: Path) -> Iterator[Timing]:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # the client ignores its own argument
    with visiting() as visitor:
        yield _time_start(visitor)
        with (
            serving() as server,
            closing(Client(server.url, verbose=False)) as client,
        ):
            yield from _time_pictures(server, client, visitor, folder)
            yield from _measure_memory(server, client, visitor, folder)


def _time_start(visitor: Visitor | None) -> Timing:
    starts, imports = [], []
    for _ in range(ROUNDS):
        imports.append(time_of(partial(python, "-c", "import gradio, torch")))
        stopwatch = Stopwatch()
        with serving() as server:
            if visitor:
                visitor.open(server.url)
            starts.append(stopwatch.milliseconds)
            if visitor:
                visitor.leave()
    start, imported = statistics.median(starts), statistics.median(imports)
    job = f"the app's start, to {'a usable page' if visitor else 'a listening server'}"
    target = START_TARGET if visitor else None
    return Timing(job, start, "importing gradio and torch", imported, target)


def _time_pictures(
    server: Server, client: Client, visitor: Visitor | None, folder: Path
) -> Iterator[Timing]:
    image, detectors = read_image(STREET.picture), [load(name) for name in DEFAULT_MODELS]

    def bare(conf: float) -> None:
        for detector in detectors:
            detector(image, conf)

    calls = {"api": partial(_compare, client, STREET.picture, *DEFAULT_MODELS)}
    times = median_times({**calls, MODELS: partial(bare, DEFAULT_CONFIDENCE)}, repeats=3)
    yield Timing("the /compare API, 2 MP", times["api"], MODELS, times[MODELS])
    if not visitor:
        return
    visitor.open(server.url)
    uploads, models = [], []
    for number in range(UPLOADS):
        # New pixels each time, so that neither the server nor the browser has seen them.
        picture = save_picture(np.roll(image, number, axis=1), folder / str(number))
        uploads.append(visitor.upload(picture))
        time.sleep(0.5)  # the browser goes on to draw the close-ups
        models.append(time_of(partial(bare, LOWEST_SCORE)))
    upload, both = statistics.median(uploads), statistics.median(models)
    yield Timing("upload to both panels drawn, 2 MP", upload, MODELS, both, UPLOAD_TARGET)


def _measure_memory(
    server: Server, client: Client, visitor: Visitor | None, folder: Path
) -> Iterator[Timing]:
    """A model holds memory for each shape that it has seen, so it sees a drone's usual two."""
    names, image = list(shipped_models()), read_image(STREET.picture)
    four_by_three = save_picture(image[:, : len(image) * 4 // 3], folder / "four-by-three")

    def compare_all() -> None:
        for picture, name in product((STREET.picture, four_by_three), names):
            _compare(client, picture, name, name)

    jobs: dict[str, Callable[[], object]] = {
        f"first use of all {len(names)} models, at 16:9 and 4:3": compare_all
    }
    if visitor:
        largest = ["spdc-yolo-s", "pmse-yolo-s"]
        jobs["then Explain, on the two largest"] = partial(visitor.explain, STREET.picture, largest)
    for job, work in jobs.items():
        stopwatch, peak = Stopwatch(), server.peak_gigabytes(work)
        yield Timing(
            job, stopwatch.milliseconds, gigabytes=peak, most_gigabytes=MEMORY_TARGET_GIGABYTES
        )


def _compare(client: Client, picture: Path, left: str, right: str) -> None:
    client.predict(handle_file(picture), left, right, DEFAULT_CONFIDENCE, api_name="/compare")
