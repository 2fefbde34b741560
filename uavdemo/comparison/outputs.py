"""The folder that a job fills: result files for each model and, for two, their differences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import supervision as sv

from uavdemo.comparison.agreement import Agreement, Finding, compare
from uavdemo.comparison.drawing import agreement_labels, draw_classes, side_by_side
from uavdemo.comparison.writers import WRITERS, Shot, Write, planned_files, rows
from uavdemo.data.result_files import check_replaceable
from uavdemo.data.sources import BOXES, COUNTS, SIDE_BY_SIDE, Source
from uavdemo.data.spreadsheets import csv_table
from uavdemo.models.names import file_name, unique_names

FORMATS = ("image", *WRITERS)
# The longest side of one panel. A video of two must stay within what browsers decode.
PICTURE_PANEL, VIDEO_PANEL = 6000, 1920
_COUNTS, _DIFFERENCES = "counts.csv", "differences.csv"


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def classes(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class FrameDetections:
    """What each model found in one picture or frame."""

    shot: Shot
    found: Sequence[sv.Detections]
    seconds: float | None = None  # into the video

    @cached_property
    def findings(self) -> list[Finding]:
        return compare(*self.found) if len(self.found) == 2 else []


class Outputs(ExitStack):
    """Use in a `with` block; the tables appear when it ends without an error,
    and only if a picture was recorded, so a run that read nothing leaves an earlier one intact.

    Each model's files go to `folder/<model>/<format>`, less any level that has one choice.
    """

    def __init__(self, folder: Path, models: Sequence[Model], formats: Sequence[str]) -> None:
        super().__init__()
        self.folder, self.names = folder, [*map(file_name, unique_names(models))]
        self._models, self._formats = models, list(dict.fromkeys(formats))
        self._classes = list(dict.fromkeys(name for model in models for name in model.classes))

    def check(self, sources: Sequence[Source]) -> None:
        """Refuse, before anything is written, if a file of the user's would be lost."""
        files = [self.folder / _COUNTS, self.folder / _DIFFERENCES] if len(self.names) == 2 else []
        for side, kind in self._text_formats():
            classes = self._models[side].classes
            files += planned_files(kind, self._place(side, kind), classes, sources)
        for source in sources:
            suffixes = (".mp4",) if source.is_video else (".jpg", ".png")
            drawn = [Path(f"{stem}{end}") for stem in self._stems(source) for end in suffixes]
            files += [*drawn, self.chart_path(source)] if drawn and source.is_video else drawn
        check_replaceable(files)

    def chart_path(self, video: Source) -> Path:
        return self.folder / f"{video.name}{COUNTS}.png"

    def record(self, detections: FrameDetections) -> None:
        for side, write in self._writers:
            write(detections.shot, detections.found[side])
        if len(self._models) == 2:
            self._record_counts(detections)
            self._record_differences(detections)

    def draw(
        self, image: np.ndarray, detections: FrameDetections
    ) -> Iterator[tuple[Path, np.ndarray]]:
        """Each drawing with its path, less the suffix. The last may be `image` itself, drawn on."""
        return zip(
            self._stems(detections.shot.source), self._drawings(image, detections), strict=True
        )

    def _stems(self, source: Source) -> Iterator[Path]:
        if len(self._models) == 2:
            yield self.folder / f"{source.name}{SIDE_BY_SIDE}"
        if "image" in self._formats:
            for side in range(len(self._models)):
                yield self._place(side, "image") / f"{source.name}{BOXES}"

    def _drawings(self, image: np.ndarray, detections: FrameDetections) -> Iterator[np.ndarray]:
        if len(self._models) == 2:
            panel = PICTURE_PANEL if detections.shot.frame is None else VIDEO_PANEL
            yield side_by_side(image, detections.found, detections.findings, self.names, panel)
        if "image" in self._formats:
            for side, model in enumerate(self._models):
                canvas = image if side == len(self._models) - 1 else image.copy()
                yield draw_classes(canvas, detections.found[side], model.classes)

    def _text_formats(self) -> list[tuple[int, str]]:
        sides = range(len(self._models))
        return [(side, kind) for kind in WRITERS if kind in self._formats for side in sides]

    @cached_property
    def _writers(self) -> list[tuple[int, Write]]:
        writers = []
        with ExitStack() as opened:
            for side, kind in self._text_formats():
                writer = WRITERS[kind](self._place(side, kind), self._models[side].classes)
                writers.append((side, opened.enter_context(writer)))
            if len(self._models) == 2:
                self._open_tables(opened)
            self.enter_context(opened.pop_all())
        return writers

    def _place(self, side: int, kind: str) -> Path:
        folder = self.folder / self.names[side] if len(self.names) > 1 else self.folder
        return folder / kind if len(self._formats) > 1 else folder

    def _open_tables(self, opened: ExitStack) -> None:
        where = ["file", "frame", "seconds"]
        counts = [*where, "model", "objects", "only this model", "class disputed", *self._classes]
        opinions = [f"{name} {part}" for name in self.names for part in ("class", "score")]
        differences = [*where, "difference", "x1", "y1", "x2", "y2", *opinions]
        self._add_count = opened.enter_context(csv_table(self.folder / _COUNTS, counts))
        self._add_difference = opened.enter_context(
            csv_table(self.folder / _DIFFERENCES, differences)
        )

    def _record_counts(self, detections: FrameDetections) -> None:
        tally = Counter(finding.agreement for finding in detections.findings)
        for name, found, own in zip(
            self.names, detections.found, (Agreement.LEFT, Agreement.RIGHT), strict=True
        ):
            classes = Counter(np.asarray(found.data.get("class_name", [])).tolist())
            totals = [len(found), tally[own], tally[Agreement.DISPUTED]]
            per_class = [classes[each] for each in self._classes]
            self._add_count([*_where(detections), name, *totals, *per_class])

    def _record_differences(self, detections: FrameDetections) -> None:
        labels, (left, right) = agreement_labels(self.names), map(rows, detections.found)
        for finding in detections.findings:
            if finding.agreement == Agreement.BOTH:
                continue
            boxes = [
                None if index is None else side[index]
                for side, index in ((left, finding.left), (right, finding.right))
            ]
            opinions = [
                cell for row in boxes for cell in ((row.name, row.score) if row else ("", ""))
            ]
            box = next(row.box for row in boxes if row)
            self._add_difference([*_where(detections), labels[finding.agreement], *box, *opinions])


def _where(detections: FrameDetections) -> list[object]:
    seconds = None if detections.seconds is None else round(detections.seconds, 3)
    return [detections.shot.source.file_name, detections.shot.frame, seconds]
