"""Controls that more than one tab has."""

from typing import Any

import gradio as gr

from uavdemo.metrics.published import USUAL_SIZES

OWN_SIZE = 0


def size_picker(**options: Any) -> gr.Dropdown:
    """Its value `or None` is a detector's `size`."""
    return gr.Dropdown(_choices(), value=OWN_SIZE, label="Input size", filterable=False, **options)


def pick_size(size: int | None) -> Any:
    """The update that sets a size picker, also to a size that it does not list."""
    return gr.update(choices=_choices(size), value=size or OWN_SIZE)


def _choices(extra: int | None = None) -> list[tuple[str, int]]:
    sizes = sorted({*USUAL_SIZES, extra or USUAL_SIZES[0]})
    return [("Each model's own", OWN_SIZE), *((f"{size} px", size) for size in sizes)]
