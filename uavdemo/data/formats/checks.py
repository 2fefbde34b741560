"""Checks that the structured formats share."""

from functools import cache
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from uavdemo.data.formats.rows import MAX_VALUE, read_text
from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError

T = TypeVar("T")
Number = Annotated[float, Field(gt=-MAX_VALUE, lt=MAX_VALUE)]
PREDICTED = "its boxes have confidences, so they are predictions, not labels"
_adapter = cache(TypeAdapter)
_SIZE_TOLERANCE = 0.05  # public datasets are often a few pixels off in the size they state


def parse_json(path: Path, shape: type[T]) -> T:
    try:
        return _adapter(shape).validate_json(read_text(path))  # type: ignore[arg-type]
    except ValidationError as error:
        raise invalid(path, error) from None


def invalid(path: Path, error: ValidationError) -> InputError:
    """The first fault that validation found, with its place in the document."""
    fault = error.errors(include_input=False)[0]
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"][:3]]
    place = f", {''.join(steps).lstrip('.')}" if steps else ""
    return InputError(f"{path}{place}: {fault['msg']}")


def not_labels(path: Path | None) -> InputError:
    return InputError(f"{path}: {PREDICTED}")


def check_stated_size(labels: Path, picture: Path, width: float, height: float) -> None:
    """Refuse boxes that were drawn on the picture at another size or turned another way."""
    if not width or not height:
        return
    real_width, real_height = picture_size(picture)
    if max(abs(width / real_width - 1), abs(height / real_height - 1)) > _SIZE_TOLERANCE:
        raise InputError(
            f"{labels}: labels {picture.name} as {width:g}×{height:g}, but upright it is "
            f"{real_width}×{real_height}; it was resized or turned after labelling"
        )
