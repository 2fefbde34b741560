"""COCO: one JSON file per split, with `images`, `annotations` and `categories`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, NotRequired

import numpy as np
import supervision as sv
from pydantic import AfterValidator, AliasChoices, Field
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.formats.checks import Number, check_stated_size, not_labels, parse_json
from uavdemo.data.formats.endings import Endings, folded
from uavdemo.data.formats.format import Format
from uavdemo.data.formats.rows import MAX_VALUE, head
from uavdemo.data.formats.shapes import turned
from uavdemo.data.formats.tree import Splits, Tree, grouped, split_named_in
from uavdemo.errors import InputError

# 7, 7.0 and "7" are one id.
Id = Annotated[
    str, Field(coerce_numbers_to_str=True), AfterValidator(lambda id: id.removesuffix(".0"))
]
_Length = Annotated[float, Field(ge=0, lt=MAX_VALUE)]
Box = tuple[Number, Number, _Length, _Length]
_HEAD_BYTES = 1_000_000


class Picture(TypedDict):
    id: Id
    file_name: Annotated[str, Field(validation_alias=AliasChoices("file_name", "filename"))]
    width: NotRequired[_Length | None]
    height: NotRequired[_Length | None]


class Category(TypedDict):
    id: Id
    name: str
    supercategory: NotRequired[Any]


class _Annotation(TypedDict):
    image_id: Id
    category_id: Id
    bbox: Box
    iscrowd: NotRequired[bool | None]
    ignore: NotRequired[bool | None]
    score: NotRequired[float | None]
    attributes: NotRequired[Any]


class _Document(TypedDict):
    images: list[Picture]
    annotations: Annotated[
        list[_Annotation], Field(validation_alias=AliasChoices("annotations", "annotation"))
    ]
    categories: list[Category]


def _recognises(path: Path) -> bool:
    text = head(path, _HEAD_BYTES)
    lists = re.search(r'"(images|annotations?)"\s*:\s*\[\s*[{\]]', text)
    is_task = re.search(r'"result"\s*:\s*\[', text)  # Label Studio's
    return bool(lists) and text.lstrip().startswith("{") and not is_task


def find_splits(tree: Tree, documents: list[Path]) -> Splits:
    def read_only_one(paths: list[Path]) -> Dataset:
        if len(paths) > 1:
            paths = list(filter(_holds_labels, paths)) or paths
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} both hold labels; keep or name just one")
        return _read(paths[0], partial(_find_picture, tree, endings, paths[0]))

    # The COCO download also has captions_*.json and person_keypoints_*.json.
    documents = [path for path in documents if path.name.startswith("instances")] or documents
    endings = Endings(tree.pictures)
    splits = grouped(documents, partial(_split_of, tree))
    return {split: partial(read_only_one, paths) for split, paths in splits.items()}


def _holds_labels(path: Path) -> bool:
    """Rather than a log or predictions."""
    content = path.read_bytes()
    return b'"categories"' in content and not re.search(rb'"score"\s*:\s*0\.\d*[1-9]', content)


def _read_one(path: Path, picture: Path, _: list[str]) -> Dataset:
    wanted = folded(picture.stem)
    dataset = _read(path, lambda n: picture if folded(PureWindowsPath(n).stem) == wanted else None)
    if not dataset.annotations:
        raise InputError(f"{path}: has no entry for {picture.name}")
    return dataset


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


def _read(path: Path, find_picture: Callable[[str], Path | None]) -> Dataset:
    """`find_picture` takes a file_name; it returns None for a picture that is not wanted."""
    document = parse_json(path, _Document)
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

    parent = _empty_parent(document)
    index_of = {category: at for at, category in enumerate(c for c in names if c != parent)}
    classes = [names[category] for category in index_of]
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
        rows = crowds if box.get("iscrowd") or box.get("ignore") else objects
        rows[box["image_id"]].append([*_corners(path, number, box), index_of[box["category_id"]]])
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
        class_numbers=names | ({parent: ""} if parent else {}),
        picture_ids=pictures,
    )


def _empty_parent(document: _Document) -> str | None:
    """The id of the category that Roboflow puts above all others, which has no boxes."""
    if len(document["categories"]) < 2:
        return None
    first, *others = sorted(document["categories"], key=lambda entry: entry["id"].zfill(20))
    is_parent = all(entry.get("supercategory") == first["name"] for entry in others)
    is_parent &= first.get("supercategory") != first["name"]
    is_used = any(box["category_id"] == first["id"] for box in document["annotations"])
    return first["id"] if is_parent and not is_used else None


def _corners(path: Path, number: int, box: _Annotation) -> list[float]:
    """CVAT keeps the unturned box, and its degrees about the centre as an attribute."""
    (x, y, width, height), attributes = box["bbox"], box.get("attributes")
    degrees = attributes.get("rotation") if isinstance(attributes, dict) else 0
    try:
        return turned([x, y, x + width, y + height], float(degrees or 0) % 360)
    except (TypeError, ValueError):
        raise InputError(f"{path}, annotations[{number}]: the rotation is not a number") from None


def class_names(path: Path, categories: list[Category]) -> dict[str, str]:
    """{id: name}, in the order of the ids."""
    _refuse_repeats(path, "category id", [entry["id"] for entry in categories])
    ordered = sorted(categories, key=lambda entry: entry["id"].zfill(20))
    return {entry["id"]: entry["name"].strip() for entry in ordered}


def _refuse_repeats(path: Path, what: str, values: list[str]) -> None:
    for value, count in Counter(values).most_common(1):
        if count > 1:
            raise InputError(f"{path}: {what} {value} is listed {count} times")


def _as_labels(rows: list[list[float]], classes: list[str]) -> sv.Detections:
    table = np.array(rows).reshape(-1, 5)
    return make_detections(table[:, :4], table[:, 4], classes)


FORMAT = Format("coco", ".json", _recognises, find_splits, _read_one, per_picture=False)
