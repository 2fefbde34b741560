"""Which of a dataset's pictures each name or id in a prediction file means."""

from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.data.formats.endings import Endings
from uavdemo.data.formats.sequences import name_as_frame
from uavdemo.data.formats.tree import grouped
from uavdemo.data.numbering import ImageIds
from uavdemo.data.results.evidence import settle, surest_on_labels
from uavdemo.data.results.format import Results
from uavdemo.errors import InputError


def match_pictures(
    source: Path, results: Results, dataset: Dataset, choice: ImageIds
) -> tuple[dict[str, Path], ImageIds]:
    """The picture of each key that has one, and whether the keys were taken for ids or names."""
    keys = list(results.by_picture)
    ids = dataset.picture_ids if results.may_be_ids and choice != ImageIds.NAMES else {}
    readings = {
        ImageIds.IDS: {key: ids[key] for key in keys if ids.get(key) in dataset.annotations}
    }
    if not (ids and choice == ImageIds.IDS):
        try:
            readings[ImageIds.NAMES] = _by_name(source, keys, dataset, results.by_frame)
        except InputError:
            if not readings[ImageIds.IDS]:
                raise
    readings = {kind: reading for kind, reading in readings.items() if reading}
    if not readings:
        if keys:
            raise no_picture_matches(source, keys[0])
        return {}, ImageIds.NAMES
    possible = list(readings)
    if len(possible) > 1:
        complete = [kind for kind in readings if len(readings[kind]) == len(keys)]
        possible = settle(readings, [], complete, _support(results, dataset, readings.values()))
    if len(possible) > 1:
        by_id, by_name = readings[ImageIds.IDS], readings[ImageIds.NAMES]
        key = next(key for key in keys if by_id.get(key) != by_name.get(key))
        one, other = (each[key].name if key in each else "none" for each in (by_id, by_name))
        raise InputError(
            f"{source}: image_id {key} could be an id of the labels ({one}) or a file's name "
            f"({other}). Say which with --image-ids (Image ids in the Benchmark tab): "
            "ids or names"
        )
    return readings[possible[0]], possible[0]


def no_picture_matches(source: Path, example: str) -> InputError:
    return InputError(f"{source}: none of its pictures, such as {example!r}, is in the dataset")


def _support(
    results: Results, dataset: Dataset, readings: Iterable[dict[str, Path]]
) -> Counter[tuple[str, Hashable]]:
    support: Counter[tuple[str, Hashable]] = Counter()
    for key, picture in {pair for reading in readings for pair in reading.items()}:
        found = results.by_picture[key]
        hits = surest_on_labels(dataset.annotations[picture].xyxy, found.xyxy(), found.scores)
        support[key, picture] = int((hits >= 0).sum())
    return support


def _by_name(source: Path, names: list[str], dataset: Dataset, by_frame: bool) -> dict[str, Path]:
    endings = Endings(dataset.annotations)
    frames = grouped(dataset.annotations, name_as_frame) if by_frame else {}
    # Tools that take ids for numbers drop the leading zeros of 000042.jpg.
    padded = {picture.stem.lstrip("0"): picture.stem for picture in dataset.annotations}
    claims: dict[Path, list[tuple[int, str]]] = {}
    for name in names:
        pictures, depth = (frames.get(name, []), 0) if by_frame else endings.find(name)
        if not pictures and name.isdigit() and not by_frame:
            pictures, depth = endings.find(padded.get(name.lstrip("0"), name))[0], 0
        if len(pictures) > 1:
            raise InputError(f"{source}: {name!r} could be {pictures[0]} or {pictures[1]}")
        for picture in pictures:
            claims.setdefault(picture, []).append((depth, name))
    chosen = {}
    for picture, claimants in claims.items():
        (depth, name), *others = sorted(claimants, reverse=True)
        if others and others[0][0] == depth:
            raise InputError(f"{source}: {name!r} and {others[0][1]!r} both mean {picture.name}")
        chosen[name] = picture
    return chosen
