"""COCO: one JSON file per split, with `images`, `annotations` and `categories`."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, NotRequired, TypeVar

import numpy as np
import supervision as sv
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from uavdemo.data.dataset import CocoIds, Dataset, make_detections
from uavdemo.data.formats.checks import check_stated_size, invalid, not_labels
from uavdemo.data.formats.endings import Endings
from uavdemo.data.formats.rows import MAX_VALUE, read_text
from uavdemo.data.formats.tree import Splits, Tree, grouped, split_named_in
from uavdemo.errors import InputError

T = TypeVar("T")
# 7, 7.0 and "7" are one id.
Id = Annotated[
    str, Field(coerce_numbers_to_str=True), AfterValidator(lambda id: id.removesuffix(".0"))
]
Number = Annotated[float, Field(gt=-MAX_VALUE, lt=MAX_VALUE)]
_Length = Annotated[float, Field(ge=0, lt=MAX_VALUE)]
Box = tuple[Number, Number, _Length, _Length]
_HEAD_BYTES = 1_000_000


class Picture(TypedDict):
    id: Id
    file_name: str
    width: NotRequired[_Length | None]
    height: NotRequired[_Length | None]


class Category(TypedDict):
    id: Id
    name: str


class _Annotation(TypedDict):
    image_id: Id
    category_id: Id
    bbox: Box
    iscrowd: NotRequired[bool | None]
    score: NotRequired[float | None]


class _Document(TypedDict):
    images: list[Picture]
    annotations: list[_Annotation]
    categories: list[Category]


def find_documents(tree: Tree) -> list[Path]:
    """The JSON files that look like COCO labels."""
    documents = [path for path in tree.ending_in(".json") if _mentions_labels(path)]
    # The COCO download also has captions_*.json and person_keypoints_*.json.
    return [path for path in documents if path.name.startswith("instances")] or documents


def _mentions_labels(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return b'"images"' in head or b'"annotations"' in head


def find_splits(tree: Tree, documents: list[Path]) -> Splits:
    def read_only_one(paths: list[Path]) -> Dataset:
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} both hold labels; keep or name just one")
        return read(paths[0], partial(_find_picture, tree, endings, paths[0]))

    endings = Endings(tree.pictures)
    splits = grouped(documents, partial(_split_of, tree))
    return {split: partial(read_only_one, paths) for split, paths in splits.items()}


def _split_of(tree: Tree, document: Path) -> str:
    return split_named_in("/".join((*tree.folders_of(document), document.stem)))


def _find_picture(tree: Tree, endings: Endings, document: Path, name: str) -> Path:
    """Among pictures of one name, the written folders decide, then the split."""
    found, _ = endings.find(name)
    if not found:
        raise InputError(f"{document}: its picture {name[:200]!r} is not in the dataset")
    if len(found) > 1:
        split = _split_of(tree, document)
        found = [picture for picture in found if tree.split_of(picture) == split] or found
    if len(found) > 1:
        raise InputError(f"{document}: {name[:200]!r} could be {found[0]} or {found[1]}")
    return found[0]


def read(path: Path, find_picture: Callable[[str], Path | None]) -> Dataset:
    """`find_picture` takes a file_name; it returns None for a picture that is not wanted."""
    document = parse_json(path, read_text(path), _Document)
    scores = {box.get("score") for box in document["annotations"]}
    if None not in scores and scores - {0, 1}:
        raise not_labels(path)
    names = class_names(path, document["categories"])
    _refuse_repeats(path, "image id", [entry["id"] for entry in document["images"]])
    pictures = {}
    for entry in document["images"]:
        if picture := find_picture(entry["file_name"]):
            check_stated_size(path, picture, entry.get("width") or 0, entry.get("height") or 0)
            pictures[entry["id"]] = picture
    _refuse_repeats(path, "picture", [picture.as_posix() for picture in pictures.values()])

    classes = list(names.values())
    index_of = {category: index for index, category in enumerate(names)}
    known = {entry["id"] for entry in document["images"]}
    objects: dict[str, list[list[float]]] = defaultdict(list)
    crowds: dict[str, list[list[float]]] = defaultdict(list)
    for number, box in enumerate(document["annotations"]):
        if box["image_id"] not in known:
            raise InputError(
                f"{path}, annotations[{number}]: no image has the id {box['image_id']}"
            )
        if box["category_id"] not in index_of:
            raise InputError(
                f"{path}, annotations[{number}]: no category has the id {box['category_id']}"
            )
        rows = crowds if box.get("iscrowd") else objects
        rows[box["image_id"]].append([*box["bbox"], index_of[box["category_id"]]])
    return Dataset(
        "",
        "coco",
        classes,
        {picture: _as_labels(objects[key], classes) for key, picture in pictures.items()},
        crowds={
            picture: _as_labels(crowds[key], classes)
            for key, picture in pictures.items()
            if key in crowds
        },
        coco_ids=CocoIds(pictures, names),
    )


def parse_json(path: Path, text: str, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(text)
    except ValidationError as error:
        raise invalid(path, error) from None


def class_names(path: Path, categories: list[Category]) -> dict[str, str]:
    """{id: name}, in the order of the ids."""
    _refuse_repeats(path, "category id", [entry["id"] for entry in categories])
    ordered = sorted(categories, key=lambda entry: entry["id"].zfill(20))
    return {entry["id"]: entry["name"] for entry in ordered}


def _refuse_repeats(path: Path, what: str, values: list[str]) -> None:
    for value, count in Counter(values).most_common(1):
        if count > 1:
            raise InputError(f"{path}: {what} {value} is listed {count} times")


def _as_labels(rows: list[list[float]], classes: list[str]) -> sv.Detections:
    table = np.array(rows).reshape(-1, 5)
    return make_detections(sv.xywh_to_xyxy(table[:, :4]), table[:, 4], classes)
