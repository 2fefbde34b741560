"""The table of prediction formats, and which of them some files are in."""

from dataclasses import replace
from pathlib import Path

from uavdemo.data.dataset import Dataset, spread
from uavdemo.data.formats.endings import folded
from uavdemo.data.formats.rows import first_fields, is_blank
from uavdemo.data.formats.yolo import is_class_list, listed_classes
from uavdemo.data.results import coco, dota, table, visdrone, yolo
from uavdemo.data.results.format import Found, ResultFormat, Results, name_in
from uavdemo.data.results.pictures import no_picture_matches
from uavdemo.errors import InputError

# Where a folder holds several, the first here is read. An Ultralytics run has a predictions.json
# beside text files that may lack their confidences, and a picture may be called task1_a.
FORMATS = (coco.FORMAT, visdrone.FORMAT, yolo.FORMAT, visdrone.SEQUENCES, dota.FORMAT, table.FORMAT)
_SAMPLES = 50


def read_results(
    source: Path, files: list[Path], folder: Path, dataset: Dataset
) -> tuple[Results, str]:
    """The predictions among the files, which may include logs, and what was read, in words."""
    listed = listed_classes(files) or []
    files = [path for path in files if not is_class_list(path)]
    for format in FORMATS:
        if _are_in(format, own := _candidates(format, files, dataset)):
            break
    else:
        format, own = _best_guess(source, files, folder, dataset)
    results = format.read(own, folder, listed)
    if format.file_names:  # other pictures' files are only counted, since they may as well be logs
        taken, places = set(own), {path.parent for path in own}
        others = (path for path in files if path not in taken and path.parent in places)
        strays = {name_in(folder, path): Found() for path in others if _may_hold_boxes(path)}
        results = replace(results, by_picture=strays | results.by_picture)
    what = own[0].name if len(own) == 1 else f"{len(own):,} files such as {own[0].name}"
    return results, f"{what} as {format.name} results"


def _candidates(format: ResultFormat, files: list[Path], dataset: Dataset) -> list[Path]:
    """None that is named after the dataset's pictures is passed over as a log."""
    files = [path for path in files if path.suffix.lower() in format.suffixes]
    if not format.file_names:
        return list(filter(format.recognises, files))
    names = {_key(name) for picture in dataset.annotations for name in format.file_names(picture)}
    return [path for path in files if _key(path.stem) in names]


def _key(name: str) -> str:
    return folded(name).lstrip("0")


def _are_in(format: ResultFormat, files: list[Path]) -> bool:
    if not format.file_names:
        return bool(files)
    filled = spread((path for path in files if not is_blank(path)), _SAMPLES)
    recognised = list(filter(format.recognises, filled))
    places = {path.parent for path in recognised}
    return bool(places) and 2 * len(recognised) >= sum(path.parent in places for path in filled)


def _may_hold_boxes(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and (is_blank(path) or bool(first_fields(path)))


def _best_guess(
    source: Path, files: list[Path], folder: Path, dataset: Dataset
) -> tuple[ResultFormat, list[Path]]:
    """Files that are all empty, or faulty from the start; reading them names the fault."""
    for format in (yolo.FORMAT, visdrone.SEQUENCES):
        if own := _candidates(format, files, dataset):
            return format, own
    for path in filter(_may_hold_boxes, files):
        raise no_picture_matches(source, name_in(folder, path))
    for format in (coco.FORMAT, table.FORMAT):
        if len(own := [path for path in files if path.suffix.lower() in format.suffixes]) == 1:
            return format, own
    names = ", ".join(format.name for format in FORMATS)
    raise InputError(f"{source}: holds no predictions in a format that is read ({names})")
