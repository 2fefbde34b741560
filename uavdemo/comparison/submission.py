"""The zip that VisDrone's test server takes: one text file for each picture, and nothing else."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import supervision as sv

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.comparison.writers import Shot, Write, rows, visdrone_line
from uavdemo.data.result_files import result_file
from uavdemo.data.sources import Source
from uavdemo.errors import InputError
from uavdemo.metrics.class_names import ClassMap, listing, name_key
from uavdemo.metrics.protocols import MAX_DETECTIONS

SUBMISSION, SUBMISSION_FILE = "submission", "submission.zip"


def left_out(classes: Sequence[str], class_map: ClassMap) -> list[str]:
    """The classes that have no place in a submission."""
    ids = _towards_visdrone(class_map).indices(classes, VISDRONE_CLASSES)
    return [name for name, index in zip(classes, ids, strict=True) if index < 0]


def _towards_visdrone(class_map: ClassMap) -> ClassMap:
    """A class of VisDrone's keeps its name, whatever it is merged with for a comparison."""
    own = set(map(name_key, VISDRONE_CLASSES))
    return ClassMap({key: name for key, name in class_map.renamed.items() if key not in own})


def check_submission(
    sources: Sequence[Source], classes: Sequence[str], class_map: ClassMap
) -> None:
    if len(left_out(classes, class_map)) == len(classes):
        raise InputError(
            f"a submission needs VisDrone's classes, and this model has {listing(list(classes))}; "
            "give class rules"
        )
    seen: dict[str, Source] = {}
    for source in sources:
        if source.is_video:
            raise InputError(f"{source.file_name}: a submission holds pictures, not videos")
        if (first := seen.setdefault(source.path.stem, source)) is not source:
            raise InputError(
                f"{first.file_name} and {source.file_name}: a submission knows a picture by its "
                "name alone"
            )


@contextmanager
def submission_writer(folder: Path, class_map: ClassMap) -> Iterator[Write]:
    """Give it the boxes down to the lowest confidence. It keeps each picture's best."""

    def write(shot: Shot, found: sv.Detections) -> None:
        ids = _towards_visdrone(class_map).class_ids(found, VISDRONE_CLASSES).tolist()
        known = [row._replace(class_id=id) for row, id in zip(rows(found), ids, strict=True)]
        best = sorted((row for row in known if row.class_id >= 0), key=lambda row: -row.score)
        text = "".join(map(visdrone_line, best[:MAX_DETECTIONS]))
        archive.writestr(f"{shot.source.path.stem}.txt", text)

    with (
        result_file(folder / SUBMISSION_FILE) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        yield write
