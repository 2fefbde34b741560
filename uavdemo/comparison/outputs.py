"""The folder that a job fills: result files for each model and, for two, their comparison."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from uavdemo.comparison import tables
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.drawing import draw_classes, side_by_side
from uavdemo.comparison.outlines import difference_outlines, match_outlines
from uavdemo.comparison.submission import (
    SUBMISSION,
    SUBMISSION_FILE,
    check_submission,
    submission_writer,
)
from uavdemo.comparison.writers import WRITERS, Shot, Write, check_folder, planned_files
from uavdemo.data.result_files import EarlierResults
from uavdemo.data.sources import BOXES, COUNTS, SIDE_BY_SIDE, Source
from uavdemo.metrics.class_names import ClassMap
from uavdemo.models.names import file_name, unique_names

FORMATS = ("image", *WRITERS)
# The longest side of one panel. A video of two must stay within what browsers decode.
PICTURE_PANEL, VIDEO_PANEL = 6000, 1920
_MATCHES = f".matches{SIDE_BY_SIDE}"


def drawing_bytes(width: int, height: int) -> int:
    """About the memory that `Outputs.draw` takes: a copy, or two panels apart and joined."""
    panel = width * height * min(1, PICTURE_PANEL / max(width, height)) ** 2
    return round(3 * width * height + 12 * panel)


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def classes(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class FrameDetections:
    """What the models found in one picture or frame."""

    shot: Shot
    comparison: Comparison
    seconds: float | None = None  # into the video

    @property
    def counts(self) -> list[int]:
        return [len(self.comparison.found(model)) for model in self.comparison.models]


class Outputs(ExitStack):
    """Use in a `with` block; the tables appear when it ends without an error,
    and only if a picture was recorded, so a run that read nothing leaves an earlier one intact.

    Each model's files go to `folder/<model>/<format>`, less any level that has one choice.
    With a `protocol`, pictures may have labels.
    """

    def __init__(
        self,
        folder: Path,
        models: Sequence[Model],
        formats: Sequence[str],
        protocol: str | None = None,
    ) -> None:
        super().__init__()
        self.folder, self.names = folder, unique_names(models)
        self._models, self._formats = models, list(dict.fromkeys(formats))
        self._protocol, self._is_pair = protocol, len(models) == 2
        self._recorders: list[Callable[[FrameDetections], None]] | None = None
        self._earlier = EarlierResults([])

    def check(self, sources: Sequence[Source], class_map: ClassMap) -> None:
        """Refuse, before anything is written, if a file of the user's would be lost."""
        for side, kind in self._text_formats():
            classes = self._models[side].classes
            if kind == SUBMISSION:
                check_submission(sources, classes, class_map)
            else:
                check_folder(kind, self._place(side, kind), classes, sources)
        self._earlier = EarlierResults(self._files(sources))

    def remove_stale(self, done: Sequence[Source]) -> None:
        """After the `with` block: what only an earlier run wrote about these sources."""
        if self._recorders is not None:
            self._earlier.remove_stale(self._files(done))

    def _files(self, sources: Sequence[Source]) -> Iterator[Path]:
        yield from (self.folder / name for name in tables.FILES if self._is_pair)
        for side, kind in self._text_formats():
            place = self._place(side, kind)
            if kind == SUBMISSION:
                yield place / SUBMISSION_FILE
            else:
                yield from planned_files(kind, place, sources)
        for source in sources:
            suffixes = (".mp4",) if source.is_video else (".jpg", ".png")
            stems = self._stems(source, labelled=True)
            drawn = [Path(f"{stem}{end}") for stem in stems for end in suffixes]
            yield from [*drawn, self.chart_path(source)] if drawn and source.is_video else drawn

    def chart_path(self, video: Source) -> Path:
        return self.folder / f"{video.name}{COUNTS}.png"

    def record(self, detections: FrameDetections) -> None:
        if self._recorders is None:
            with ExitStack() as opened:
                self._recorders = list(self._open(opened, detections.comparison))
                self.enter_context(opened.pop_all())
        for record in self._recorders:
            record(detections)

    def draw(
        self, image: np.ndarray, detections: FrameDetections
    ) -> Iterator[tuple[Path, np.ndarray]]:
        """Each drawing with its path, less the suffix. The last may be `image` itself, drawn on."""
        stems = self._stems(detections.shot.source, bool(detections.comparison.truth))
        return zip(stems, self._drawings(image, detections), strict=True)

    def _stems(self, source: Source, labelled: bool) -> Iterator[Path]:
        if self._is_pair:
            yield self.folder / f"{source.name}{SIDE_BY_SIDE}"
        if self._is_pair and labelled:
            yield self.folder / f"{source.name}{_MATCHES}"
        if "image" in self._formats:
            for side in range(len(self._models)):
                yield self._place(side, "image") / f"{source.name}{BOXES}"

    def _drawings(self, image: np.ndarray, detections: FrameDetections) -> Iterator[np.ndarray]:
        comparison = detections.comparison
        panel = PICTURE_PANEL if detections.shot.frame is None else VIDEO_PANEL
        if self._is_pair:
            yield side_by_side(image, comparison, difference_outlines, panel)
        if self._is_pair and comparison.truth:
            yield side_by_side(image, comparison, match_outlines, panel)
        if "image" in self._formats:
            for name, model in zip(self.names, self._models, strict=True):
                canvas = image if name == self.names[-1] else image.copy()
                yield draw_classes(canvas, comparison, name, model.classes)

    def _text_formats(self) -> list[tuple[int, str]]:
        kinds = [kind for kind in (*WRITERS, SUBMISSION) if kind in self._formats]
        return [(side, kind) for kind in kinds for side in range(len(self._models))]

    def _open(
        self, opened: ExitStack, first: Comparison
    ) -> Iterator[Callable[[FrameDetections], None]]:
        def shown(write: Write, model: str) -> Callable[[FrameDetections], None]:
            return lambda frame: write(
                replace(frame.shot, input_size=frame.comparison.size_of(model)),
                frame.comparison.found(model),
            )

        def everything(write: Write, model: str) -> Callable[[FrameDetections], None]:
            return lambda frame: write(frame.shot, frame.comparison.detections[model])

        for side, kind in self._text_formats():
            place, name = self._place(side, kind), self.names[side]
            if kind == SUBMISSION:
                archive = submission_writer(place, first.class_map)
                yield everything(opened.enter_context(archive), name)
            else:
                writer = WRITERS[kind](place, self._models[side].classes)
                yield shown(opened.enter_context(writer), name)
        if self._is_pair:
            classes = [name for model in self._models for name in model.classes]
            both = opened.enter_context(tables.Tables(self.folder, first, classes, self._protocol))
            yield lambda frame: both.record(_where(frame), frame.comparison)

    def _place(self, side: int, kind: str) -> Path:
        folder = self.folder / file_name(self.names[side]) if len(self.names) > 1 else self.folder
        return folder / kind if len(self._formats) > 1 else folder


def _where(detections: FrameDetections) -> list[object]:
    seconds = None if detections.seconds is None else round(detections.seconds, 3)
    return [detections.shot.source.file_name, detections.shot.frame, seconds]
