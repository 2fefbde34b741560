"""Running one or two models over many pictures and videos."""

import errno
import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.comparison.drawing import shrunk
from uavdemo.comparison.outputs import FrameDetections, Outputs, drawing_bytes
from uavdemo.comparison.predictions import Predictions, detectors_on
from uavdemo.comparison.run import run_models
from uavdemo.comparison.submission import SUBMISSION, left_out
from uavdemo.comparison.writers import Shot
from uavdemo.data.dataset import Dataset
from uavdemo.data.pictures import MAX_PIXELS, decoding_bytes, picture_size, read_image
from uavdemo.data.result_files import result_file
from uavdemo.data.saving import save_picture
from uavdemo.data.sources import Source
from uavdemo.data.video import Frame, VideoWriter, read_frames, video_info
from uavdemo.errors import InputError
from uavdemo.inference.base import Detector
from uavdemo.metrics.class_names import ClassMap, listing
from uavdemo.metrics.ground_truth import GroundTruth
from uavdemo.metrics.protocols import COCO, Protocol
from uavdemo.models.limits import LOWEST_CONFIDENCE
from uavdemo.turns import turn

T = TypeVar("T")
R = TypeVar("R")

# While one worker has the models, another reads or draws. Mosaics go alone, to bound memory.
WORKERS = 3
MOSAIC_PIXELS = 10_000_000
VIDEO_BYTES = 50  # for each pixel of a frame: the decoder's frames, the workers' and the encoder's
THUMBNAIL_SIDE = 640
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

ShotKey = tuple[str, int | None]  # a source's name, and a frame's number or None for its end
Seen = FrameDetections | InputError | None  # None at the end of a video


@dataclass(frozen=True)
class Options:
    formats: Sequence[str] = ()
    conf: float | None = None
    size: int | None = None
    max_rate: float | None = None  # video frames to look at in each second; None for all
    max_pixels: int = MAX_PIXELS
    thumbnails: Path | None = None  # a folder for a small copy of each picture's first drawing
    class_map: ClassMap = field(default_factory=ClassMap)
    labels: Dataset | None = None  # for those of the pictures that it holds
    protocol: Protocol = COCO
    max_boxes: int | None = None  # of one model on one picture


@dataclass
class Outcome:
    """What became of one file. A video's counts are summed over its frames."""

    source: Source
    shots: int = 0
    detections: Counter[str] = field(default_factory=Counter)  # by model
    differences: Counter[str] = field(default_factory=Counter)  # objects, by `Object.difference`
    input_sizes: dict[str, str] = field(default_factory=dict)  # by model
    drawings: list[Path] = field(default_factory=list)
    preview: Path | None = None  # a picture's thumbnail, or a video's chart of counts
    damaged_frames: int = 0
    error: str | None = None

    @property
    def note(self) -> str | None:
        if not self.damaged_frames:
            return None
        return f"{self.source.file_name}: damaged frames left out: {self.damaged_frames:,}"


@dataclass
class Workload:
    """The size of a job, from the files' headers. A file that cannot be read counts as one shot."""

    shots: int = 0
    shapes: Counter[tuple[int, int]] = field(default_factory=Counter)  # of the shots
    longest_video: float = 0
    memory: int = 0  # about the most bytes that it takes at a time

    @property
    def pixels(self) -> int:
        return sum(math.prod(shape) * count for shape, count in self.shapes.items())

    @classmethod
    def of(cls, sources: Sequence[Source], max_rate: float | None = None) -> "Workload":
        work = cls()
        for source in sources:
            frames = 1
            with suppress(Exception):  # reported when its turn comes
                if source.is_video:
                    info = video_info(source.path)
                    frames, shape = info.frame_count(max_rate), info.shape
                    work.longest_video = max(work.longest_video, info.seconds)
                    memory = VIDEO_BYTES * info.pixels
                else:
                    shape = picture_size(source.path)
                    memory = decoding_bytes(source.path) + drawing_bytes(*shape)
                    memory *= 1 if math.prod(shape) > MOSAIC_PIXELS else WORKERS
                work.shapes[shape] += frames
                work.memory = max(work.memory, memory)
            work.shots += frames
        return work


class BatchRun:
    """A job. Iterating `run()` does the work; `outcomes` then says what became of each file."""

    def __init__(
        self, models: Sequence[Detector | Predictions], folder: Path, options: Options
    ) -> None:
        protocol = options.protocol.name if options.labels else None
        self.outputs = Outputs(folder, models, options.formats, protocol)
        self.outcomes: list[Outcome] = []
        self._size_warning: str | None = None
        self._models, self._options = models, options
        self.stopped = False
        self.pixels = 0  # looked at so far
        self.seen: dict[ShotKey, Seen] | None = None
        """If given what `look_ahead` yields, `run` asks no model, and stops where that ends."""

    @property
    def differences(self) -> list[str]:
        """The keys of an outcome's `differences`, in the order of tables."""
        names = self.outputs.names
        return ["both", *(f"only {name}" for name in names), "class disputed"] * (len(names) == 2)

    @property
    def notes(self) -> list[str]:
        """What whoever reads the results must know."""
        notes = [self._size_warning] if self._size_warning else []
        for name, model in zip(self.outputs.names, self._models, strict=True):
            lost = left_out(model.classes, self._options.class_map)
            if lost and SUBMISSION in self._options.formats:
                notes.append(
                    f"{name}'s submission lacks {listing(lost)}, which are not VisDrone's classes. "
                    "A rule such as 'pedestrian = person' keeps one."
                )
        return notes

    def stop(self) -> None:
        """Start nothing new. What is under way is finished, and every file is left valid."""
        self.stopped = True

    def run(self, sources: Sequence[Source]) -> Generator[Outcome, None, None]:
        """Yields the file's outcome so far after each picture, each frame and each failure."""
        self.outputs.check(sources, self._options.class_map)
        with self.outputs:
            for alone, group in groupby(takewhile(self._reaches, sources), _goes_alone):
                if not alone:
                    yield from self._pictures(group, WORKERS)
                    continue
                for source in group:
                    yield from (
                        self._video(source) if source.is_video else self._pictures([source], 1)
                    )
        self.outputs.remove_stale([outcome.source for outcome in self.outcomes])

    def look_ahead(
        self, sources: Sequence[Source], done: Set[ShotKey]
    ) -> Iterator[tuple[ShotKey, Seen]]:
        """Only the models' part of the work, on what is not `done`. It writes nothing."""
        for source in (each for each in sources if (each.name, None) not in done):
            end: Seen = None
            try:
                if source.is_video:
                    for frame in read_frames(source.path, self._options.max_rate):
                        if (key := (source.name, frame.number)) not in done:
                            yield key, self._look(source, frame.image, frame)
                else:
                    end = self._look(source, read_image(source.path, self._options.max_pixels))
            except Exception as error:
                end = InputError(describe(error))
            yield (source.name, None), end

    def _pictures(self, sources: Iterable[Source], workers: int) -> Iterator[Outcome]:
        for outcome, detections in _in_order(self._picture, sources, workers):
            self.outcomes.append(outcome)
            if detections:
                with _failing_alone(outcome):
                    self._record(outcome, detections)
            yield outcome

    def _picture(self, source: Source) -> tuple[Outcome, FrameDetections | None]:
        outcome = Outcome(source)
        with _failing_alone(outcome):
            image = read_image(source.path, self._options.max_pixels)
            detections = self._look(source, image)
            with turn():
                self._save_drawings(outcome, image, detections)
        return outcome, None if outcome.error else detections

    def _save_drawings(self, outcome: Outcome, image: np.ndarray, found: FrameDetections) -> None:
        thumbnails = self._options.thumbnails
        for stem, drawing in self.outputs.draw(image, found):
            outcome.drawings.append(save_picture(drawing, stem))
            if thumbnails and not outcome.preview:
                small = shrunk(drawing, THUMBNAIL_SIDE)
                outcome.preview = save_picture(small, thumbnails / outcome.source.name)

    def _video(self, source: Source) -> Iterator[Outcome]:
        outcome = Outcome(source)
        self.outcomes.append(outcome)
        timeline: list[tuple[float, ...]] = []
        with _failing_alone(outcome):
            for detections in self._frames(source, outcome):
                timeline.append((detections.seconds or 0, *detections.counts))
                self._record(outcome, detections)
                yield outcome
            if outcome.drawings:
                from uavdemo.comparison.timeline import save_timeline

                seconds, *counts = zip(*timeline, strict=True)
                chart = self.outputs.chart_path(source)
                lines = dict(zip(self.outputs.names, counts, strict=True))
                save_timeline(chart, seconds, lines, outcome.input_sizes)
                outcome.preview = chart
        if outcome.error:
            yield outcome

    def _frames(self, source: Source, outcome: Outcome) -> Iterator[FrameDetections]:
        def look(frame: Frame) -> tuple[FrameDetections, list[tuple[Path, np.ndarray]]]:
            detections = self._look(source, frame.image, frame)
            with turn():
                return detections, list(self.outputs.draw(frame.image, detections))

        def count_damage() -> None:
            outcome.damaged_frames += 1

        def results() -> Iterator[tuple[FrameDetections, list[tuple[Path, np.ndarray]]]]:
            with _failing_alone(outcome):  # the frames before a failure still make a video
                frames = read_frames(source.path, self._options.max_rate, count_damage)
                yield from _in_order(
                    look, takewhile(partial(self._reaches, source), frames), WORKERS
                )

        rate = min(video_info(source.path).rate, self._options.max_rate or np.inf)
        writers: dict[Path, VideoWriter] = {}
        with ExitStack() as opened:
            for detections, drawings in results():
                for stem, drawing in drawings:
                    if (path := Path(f"{stem}.mp4")) not in writers:
                        draft = opened.enter_context(result_file(path))
                        writers[path] = opened.enter_context(closing(VideoWriter(draft, rate)))
                    writers[path].write(drawing, detections.seconds or 0)
                yield detections
        outcome.drawings += writers

    def _look(
        self, source: Source, image: np.ndarray, frame: Frame | None = None
    ) -> FrameDetections:
        if self.seen is not None:
            end = self.seen.get((source.name, None))
            seen = self.seen.get((source.name, frame.number), end) if frame else end
            if isinstance(seen, FrameDetections):
                return seen
            raise seen or InputError("changed while it was read")
        options, path, truth = self._options, source.path, None
        if frame and any(isinstance(model, Predictions) for model in self._models):
            raise InputError("a prediction file cannot be compared on a video")
        detectors = detectors_on(self._models, path)
        if options.labels and path in options.labels.annotations:
            truth = GroundTruth.of(options.labels, path, options.class_map, options.protocol)
        down_to = LOWEST_CONFIDENCE if SUBMISSION in options.formats else LOWEST_SCORE
        try:
            comparison = run_models(
                image, detectors, options.conf, options.size, truth, options.class_map, down_to
            )
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"a model failed on it ({describe(error)})") from error
        if (count := max(map(len, comparison.detections.values()))) > (options.max_boxes or count):
            raise InputError(f"a model gives {count:,} boxes; the limit is {options.max_boxes:,}")
        shot = Shot(source, image.shape[1], image.shape[0], frame.number if frame else None)
        return FrameDetections(shot, comparison, frame.seconds if frame else None)

    def _record(self, outcome: Outcome, detections: FrameDetections) -> None:
        self.outputs.record(detections)
        self.pixels += detections.shot.width * detections.shot.height
        outcome.shots += 1
        comparison = detections.comparison
        outcome.detections.update(dict(zip(comparison.models, detections.counts, strict=True)))
        outcome.input_sizes = {model: comparison.size_of(model) for model in comparison.models}
        self._size_warning = self._size_warning or comparison.size_warning
        if self.differences:
            outcome.differences.update(each.difference for each in comparison.shown)

    def _reaches(self, source: Source, frame: Frame | None = None) -> bool:
        if self.seen is None or (source.name, None) in self.seen:
            return not self.stopped
        if frame:
            self.stopped |= (source.name, frame.number) not in self.seen
        else:
            self.stopped |= all(name != source.name for name, _ in self.seen)
        return not self.stopped


@contextmanager
def _failing_alone(outcome: Outcome) -> Iterator[None]:
    """Whatever goes wrong with one file becomes its error. Only a full disk ends the batch."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise
        path = outcome.source.path
        cause = describe(error).removeprefix(f"{path}: ").removeprefix(f"{path.name}: ")
        outcome.error = f"{outcome.source.file_name}: {cause}"


def describe(error: Exception) -> str:
    """Any error as one line for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return " ".join(f"{type(error).__name__}: {error}".split())[:200].removesuffix(":")


def _goes_alone(source: Source) -> bool:
    return source.is_video or _picture_pixels(source) > MOSAIC_PIXELS


def _picture_pixels(source: Source) -> int:
    try:
        width, height = picture_size(source.path)
    except InputError:  # reported when its turn comes
        return 0
    return width * height


def _in_order(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like `map` on threads, but never more than `workers` items ahead of the reader."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, work, item))
                if len(pending) == workers:
                    yield pending.popleft().result()
        except InputError:  # a video broke off: its last good frames still count
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
