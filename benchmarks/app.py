"""The running app: its start, a picture's way through it, and its memory."""

import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file

from benchmarks.browser import Visitor, visiting
from benchmarks.inputs import Inputs, unseen_dataset
from benchmarks.processes import Server, python, serving
from benchmarks.timing import ROUNDS, Stopwatch, Timing, time_of
from uavdemo.comparison import LOWEST_SCORE
from uavdemo.data.pictures import read_image
from uavdemo.data.saving import save_picture
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import load
from uavdemo.models.card import shipped_models
from uavdemo.render.table import pictures
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS

UPLOAD_TARGET, START_TARGET = 1 / 1.25, 1 / 1.3
MEMORY_TARGET_GIGABYTES = 3.0
UPLOADS, PICTURES, FRAMES = 5, (2, 20), (5, 50)
MODELS = "The two models"


def time_app(inputs: Inputs) -> Iterator[Timing]:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # the client ignores its own argument
    detectors = [load(name) for name in DEFAULT_MODELS]
    for detector in detectors:  # what is timed is not their first use
        detector(inputs.image)
    with visiting() as visitor:
        yield _time_start(visitor)
        with _app() as (server, client):
            yield from _time_api(client, detectors, inputs)
            if visitor:
                yield from _time_tabs(server, visitor, detectors, inputs)
        with _app() as (server, client):  # one that has seen no large picture
            yield from _measure_memory(server, client, visitor, inputs)


@contextmanager
def _app() -> Iterator[tuple[Server, Client]]:
    with serving() as server, closing(Client(server.url, verbose=False)) as client:
        yield server, client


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
    job = f"Start, to {'a usable page' if visitor else 'a listening server'}"
    target = START_TARGET if visitor else None
    return Timing(job, start, "Importing gradio and torch", imported, target)


def _time_api(client: Client, detectors: list[Detector], inputs: Inputs) -> Iterator[Timing]:
    _compare(client, inputs.picture, *DEFAULT_MODELS)  # waits for the models to be loaded
    for size, picture in inputs.both_sizes().items():
        image = read_image(picture)
        for detector in detectors:
            detector.prepare(*image.shape[1::-1])
        bare = time_of(partial(_bare, detectors, image, DEFAULT_CONFIDENCE), 1)
        api = time_of(partial(_compare, client, picture, *DEFAULT_MODELS), 1.5)
        yield Timing("The `/compare` API", api, MODELS, bare, size=size)


def _time_tabs(
    server: Server, visitor: Visitor, detectors: list[Detector], inputs: Inputs
) -> Iterator[Timing]:
    visitor.open(server.url)
    uploads, models = [], []
    for number in range(UPLOADS):
        # New pixels each time, so that neither the server nor the browser has seen them.
        picture = save_picture(inputs.shifted(number), inputs.new_folder() / str(number))
        uploads.append(visitor.upload(picture))
        time.sleep(0.5)  # the browser goes on to draw the close-ups
        models.append(time_of(partial(_bare, detectors, inputs.image, LOWEST_SCORE)))
    upload, both = statistics.median(uploads), statistics.median(models)
    usual, large = inputs.both_sizes()
    job = "Compare: upload to both panels drawn"
    yield Timing(job, upload, MODELS, both, UPLOAD_TARGET, size=usual)
    maps = time_of(partial(visitor.open_explain, picture))
    yield Timing("Explain: two maps drawn, the first since the start", maps, size=usual)
    visitor.open_tab("Compare")
    visitor.upload(inputs.picture)
    maps = time_of(partial(visitor.open_explain, inputs.picture))
    yield Timing("Explain: two maps drawn, on a further picture", maps, size=usual)
    yield Timing("Models: two diagrams drawn", time_of(visitor.open_models))
    visitor.open_tab("Compare")
    stopwatch = Stopwatch()
    yield Timing(job, visitor.upload(inputs.large()), size=large)
    visitor.wait_until_final()
    yield Timing("Compare: upload to the last tile", stopwatch.milliseconds, size=large)
    for count in PICTURES:
        whole = time_of(partial(visitor.compare_folder, inputs.pictures(count)))
        yield Timing("Compare: a folder", whole, MODELS, count * both, size=pictures(count))
    for count in FRAMES:
        whole = time_of(partial(visitor.compare_video, inputs.video(count)))
        yield Timing("Compare: a video", whole, MODELS, count * both, size=f"{count} frames")
    for count in PICTURES:
        data = unseen_dataset(count, inputs.new_folder())
        archive = Path(shutil.make_archive(str(inputs.folder / f"set-{count}"), "zip", data))
        visitor.leave()
        visitor.open(server.url)
        scoring = visitor.score(archive, count)
        yield Timing("Benchmark: scoring an upload", scoring, size=pictures(count))
    visitor.leave()


def _bare(detectors: list[Detector], image: np.ndarray, conf: float) -> None:
    for detector in detectors:
        detector(image, conf)


def _measure_memory(
    server: Server, client: Client, visitor: Visitor | None, inputs: Inputs
) -> Iterator[Timing]:
    """A model holds memory for each shape that it has seen, so it sees a drone's usual two."""
    names, image = list(shipped_models()), inputs.image
    four_by_three = save_picture(image[:, : len(image) * 4 // 3], inputs.folder / "four-by-three")

    def compare_all() -> None:
        for picture, name in product((inputs.picture, four_by_three), names):
            _compare(client, picture, name, name)

    jobs: dict[str, Callable[[], object]] = {
        f"First use of all {len(names)} models, at 16:9 and 4:3": compare_all
    }
    if visitor:
        visitor.open(server.url)
        largest = ["spdc-yolo-s", "pmse-yolo-s"]
        jobs["Then Explain, on the two largest"] = partial(visitor.explain, inputs.picture, largest)
    for job, work in jobs.items():
        stopwatch, peak = Stopwatch(), server.peak_gigabytes(work)
        yield Timing(
            job, stopwatch.milliseconds, gigabytes=peak, most_gigabytes=MEMORY_TARGET_GIGABYTES
        )


def _compare(client: Client, picture: Path, left: str, right: str) -> None:
    client.predict(handle_file(picture), left, right, DEFAULT_CONFIDENCE, api_name="/compare")
