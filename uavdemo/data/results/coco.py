"""COCO's results: a list of boxes, or a whole document whose annotations have scores."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from uavdemo.data.formats import coco
from uavdemo.data.formats.checks import Number, parse_json
from uavdemo.data.formats.rows import head
from uavdemo.data.formats.shapes import bounds, centred
from uavdemo.data.numbering import ClassNumbers
from uavdemo.data.results.format import Found, ResultFormat, Results, only_table
from uavdemo.errors import InputError


class _Result(TypedDict):
    image_id: coco.Id
    category_id: coco.Id
    score: Annotated[float, Field(ge=0, le=1)]
    bbox: NotRequired[coco.Box]
    poly: NotRequired[tuple[Number, Number, Number, Number, Number, Number, Number, Number]]
    rbox: NotRequired[tuple[Number, Number, Number, Number, Number]]
    file_name: NotRequired[str]
    category_name: NotRequired[str]


class _Document(TypedDict):
    images: list[coco.Picture]
    annotations: list[_Result]
    categories: list[coco.Category]


def _recognises(path: Path) -> bool:
    text = head(path, 2**24)
    is_empty = path.stem == "predictions" and re.fullmatch(r"\s*\[\s*\]\s*", text)
    return bool(is_empty) or all(f'"{key}"' in text for key in ("image_id", "category_id", "score"))


def _read(files: list[Path], folder: Path, listed: list[str]) -> Results:
    path, classes, pictures = only_table(files), {}, {}
    if head(path).lstrip().startswith("{"):
        document = parse_json(path, _Document)
        entries, classes = document["annotations"], coco.class_names(path, document["categories"])
        pictures = {entry["id"]: entry["file_name"] for entry in document["images"]}
    else:
        entries = parse_json(path, list[_Result])
    by_picture: dict[str, Found] = defaultdict(Found)
    numbers = set()
    for number, entry in enumerate(entries):
        name = entry.get("category_name") or classes.get(entry["category_id"])
        if classes and not name:
            raise InputError(f"{path}, [{number}]: no class has the id {entry['category_id']}")
        if not (box := _box(entry)):
            raise InputError(f"{path}, [{number}]: has no bbox")
        picture = entry.get("file_name") or pictures.get(entry["image_id"], entry["image_id"])
        by_picture[picture].add(name or entry["category_id"], entry["score"], box)
        if not name:
            numbers.add(entry["category_id"])
    return Results(
        by_picture,
        numbers,
        may_be_ids=not pictures and not all("file_name" in entry for entry in entries),
        first_number=ClassNumbers.FROM_1 if entries and _is_ultralytics(entries[0]) else None,
        classes=list(classes.values()) or listed,
    )


def _box(entry: _Result) -> list[float] | None:
    if "bbox" in entry:
        x, y, width, height = entry["bbox"]
        return [x, y, x + width, y + height]
    if "poly" in entry:
        return bounds(entry["poly"])
    return bounds(centred(*entry["rbox"])) if "rbox" in entry else None


def _is_ultralytics(entry: _Result) -> bool:
    """It writes the picture's name twice: whole, and as the id."""
    stem = PureWindowsPath(entry.get("file_name", "")).stem
    return "rbox" in entry or (bool(stem) and stem.lstrip("0") == entry["image_id"].lstrip("0"))


FORMAT = ResultFormat("COCO", (".json",), _recognises, _read)
