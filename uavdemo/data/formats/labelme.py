"""LabelMe and X-AnyLabeling: a JSON file per picture, whose `shapes` become their bounds."""

import math
import re
from pathlib import Path

from pydantic import BaseModel, Field

from uavdemo.data.formats.checks import Number, check_stated_size, parse_json
from uavdemo.data.formats.named import Parsed, named_format
from uavdemo.data.formats.rows import head
from uavdemo.data.formats.shapes import bounds, centred

_NO_AREA = ("point", "points", "line", "linestrip")


class _Shape(BaseModel):
    label: str = Field(min_length=1)
    points: list[tuple[Number, Number]] = Field(min_length=1)
    shape_type: str | None = None
    score: float | None = None


class _Document(BaseModel):
    shapes: list[_Shape]
    width: Number | None = Field(None, alias="imageWidth")
    height: Number | None = Field(None, alias="imageHeight")


def _recognises(path: Path) -> bool:
    return bool(re.search(r'"(shapes|imageData)"\s*:', head(path)))


def _parse(label: Path, picture: Path) -> Parsed:
    document, parsed = parse_json(label, _Document), Parsed()
    check_stated_size(label, picture, document.width or 0, document.height or 0)
    for shape in document.shapes:
        if shape.shape_type in _NO_AREA or len(shape.points) < 2:
            parsed.remarks.add("Label files with points or lines, which were left out")
            continue
        if shape.score is not None:  # X-AnyLabeling keeps it when a person accepts the box
            parsed.remarks.add("Label files with boxes that a model proposed")
        if shape.shape_type == "circle":
            diameter = 2 * math.dist(*shape.points[:2])
            box = centred(*shape.points[0], diameter, diameter)
        else:
            box = bounds([value for point in shape.points for value in point])
        parsed.boxes.append((shape.label, box))
    return parsed


FORMAT = named_format("labelme", ".json", _recognises, _parse)
