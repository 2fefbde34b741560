"""The table of prediction formats, and which of them some files are in."""

from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.rows import is_blank
from uavdemo.data.formats.tree import stem_key
from uavdemo.data.formats.yolo import is_class_list, listed_classes
from uavdemo.data.results import coco, dota, table, visdrone, yolo
from uavdemo.data.results.format import ResultFormat, Results
from uavdemo.errors import InputError

# Where a folder holds several, the first here is read. An Ultralytics run has a predictions.json
# beside text files that may lack their confidences.
FORMATS = (coco.FORMAT, dota.FORMAT, visdrone.FORMAT, yolo.FORMAT, visdrone.SEQUENCES, table.FORMAT)


def read_results(
    source: Path, files: list[Path], folder: Path, dataset: Dataset
) -> tuple[Results, str]:
    """The predictions among the files, which may include logs, and what was read, in words."""
    listed = listed_classes(files) or []
    files = [path for path in files if not is_class_list(path)]
    stems = set(map(stem_key, dataset.annotations))
    for format in FORMATS:
        if own := _files_of(format, files, stems):
            break
    else:
        format, own = _best_guess(source, files, stems)
    what = own[0].name if len(own) == 1 else f"{len(own):,} files such as {own[0].name}"
    return format.read(own, folder, listed), f"{what} as {format.name} results"


def _files_of(format: ResultFormat, files: list[Path], stems: set[str]) -> list[Path]:
    files = [path for path in files if path.suffix.lower() == format.suffix]
    recognised = set(filter(format.recognises, files))
    if not format.per_picture:
        return [path for path in files if path in recognised]
    # Files that are named like pictures decide, and none of them is passed over as a log.
    named = {path for path in files if stem_key(path) in stems}
    filled = {path for path in named if not is_blank(path)}
    folders = {path.parent for path in (recognised & filled if named else recognised)}
    if not folders or 2 * len(recognised & filled) < sum(p.parent in folders for p in filled):
        return []
    return [
        path for path in files if path in named or (path in recognised and path.parent in folders)
    ]


def _best_guess(
    source: Path, files: list[Path], stems: set[str]
) -> tuple[ResultFormat, list[Path]]:
    """Files that are all empty, or faulty from the start; reading them names the fault."""
    texts = [path for path in files if path.suffix.lower() == ".txt"]
    if own := [path for path in texts if stem_key(path) in stems or is_blank(path)]:
        return yolo.FORMAT, own
    for format in (coco.FORMAT, table.FORMAT):
        if len(own := [path for path in files if path.suffix.lower() == format.suffix]) == 1:
            return format, own
    names = ", ".join(format.name for format in FORMATS)
    raise InputError(f"{source}: holds no predictions in a format that is read ({names})")
