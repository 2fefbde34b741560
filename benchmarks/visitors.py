"""A hosted app with large pictures, and with several visitors at once."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file

from benchmarks.browser import Visitor, visiting
from benchmarks.inputs import Inputs
from benchmarks.processes import Server, serving
from benchmarks.timing import Stopwatch, Timing, time_of
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.data.saving import save_picture
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS

GLANCE_TARGET, CROWDED_TARGET, MEMORY_TARGET_GIGABYTES = 1 / 2, 1 / 8, 4.0
PHOTO, MOSAIC = (5472, 3648), (10_000, 10_000)
UPLOADS = 5
_shifts = count(1)


def time_visitors(inputs: Inputs) -> Iterator[Timing]:
    folder = inputs.new_folder()
    with serving(SPACE_ID="bench/uavdemo", GRADIO_ANALYTICS_ENABLED="False") as server:
        with visiting() as visitor:
            if visitor:
                yield _time_glance(server, visitor, folder)
        yield from _time_crowd(server, folder)


def _time_glance(server: Server, visitor: Visitor, folder: Path) -> Timing:
    """The first upload of each shape, which compiles the models for it, is not the median."""
    visitor.open(server.url)
    ordinary, large = list[float](), list[float]()
    for _ in range(UPLOADS):
        for times, shape in ((ordinary, None), (large, PHOTO)):
            times.append(visitor.upload(_new_picture(shape, folder)))
            visitor.wait_until_final()
    job = "Upload to the first boxes drawn, 20 MP"
    return Timing(job, statistics.median(large), "2 MP", statistics.median(ordinary), GLANCE_TARGET)


def _time_crowd(server: Server, folder: Path) -> Iterator[Timing]:
    def submit(client: Client, picture: Path) -> Future:
        asked = handle_file(picture), *DEFAULT_MODELS, DEFAULT_CONFIDENCE
        return client.submit(*asked, api_name="/compare")

    def ordinary() -> float:
        time.sleep(0.5)
        return time_of(lambda: submit(third, STREET.picture).result())

    def crowd() -> None:
        jobs = list(map(submit, others, mosaics))
        while not any(job.done() for job in jobs):
            crowded.append(ordinary())
        for job in jobs:
            job.result()

    mosaics, crowded = [_new_picture(MOSAIC, folder) for _ in range(2)], list[float]()
    with ExitStack() as stack:
        third, *others = (
            stack.enter_context(closing(Client(server.url, verbose=False))) for _ in range(3)
        )
        alone = statistics.median(ordinary() for _ in range(2 * UPLOADS))
        stopwatch, peak = Stopwatch(), server.peak_gigabytes(crowd)
    job = "The `/compare` API, 2 MP, beside two 100 MP pictures"
    yield Timing(f"{job}: median", statistics.median(crowded), "Alone", alone, CROWDED_TARGET)
    yield Timing(f"{job}: slowest of {len(crowded)}", max(crowded), "Alone", alone, CROWDED_TARGET)
    most = MEMORY_TARGET_GIGABYTES
    yield Timing("Those two pictures", stopwatch.milliseconds, gigabytes=peak, most_gigabytes=most)


def _new_picture(shape: tuple[int, int] | None, folder: Path) -> Path:
    """Streets side by side, shifted so that neither the server nor the browser has seen them."""
    street = np.roll(read_image(STREET.picture), shift := next(_shifts), axis=1)
    width, height = shape or street.shape[1::-1]
    margins = (0, height - street.shape[0]), (0, width - street.shape[1]), (0, 0)
    return save_picture(np.pad(street, margins, mode="wrap"), folder / str(shift))
