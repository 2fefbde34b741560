"""The one public endpoint, /compare."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.data.pictures import picture_size, read_image
from uavdemo.errors import InputError
from uavdemo.models.limits import check_confidence
from uavdemo.turns import turn
from uavdemo.ui.gpu import on_gpu
from uavdemo.ui.handlers import SHORT_JOB, plain_errors, seconds_for_picture
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS, get_detector
from uavdemo.ui.settings import Settings
from uavdemo.ui.uploads import check_picture, room_for


def add_api(settings: Settings) -> None:
    @plain_errors()
    def compare(
        picture_file: str, left: str, right: str, confidence: float
    ) -> dict[str, list[dict[str, Any]]]:
        """Each model's boxes (xyxy, in the upright picture's pixels), scores and classes."""
        if not picture_file:
            raise InputError("no picture was sent")
        picture, confidence = Path(picture_file), check_confidence(confidence)
        check_picture(picture, settings)
        shape = picture_size(picture)
        passes = sum(len(get_detector(key, settings).passes(*shape)) for key in (left, right))
        with room_for(picture, settings), turn() if passes == 2 else nullcontext():
            return _boxes(picture, left, right, confidence, settings)

    inputs = [
        gr.File(label="Picture", visible=False),
        gr.Textbox(DEFAULT_MODELS[0], label="Left model", visible=False),
        gr.Textbox(DEFAULT_MODELS[1], label="Right model", visible=False),
        gr.Number(DEFAULT_CONFIDENCE, label="Confidence", visible=False),
    ]
    options: dict[str, Any] = SHORT_JOB | {
        "api_name": "compare",
        "api_visibility": "public",
        "concurrency_id": "api",
    }
    gr.Button(visible=False).click(compare, inputs, gr.JSON(visible=False), **options)


@on_gpu(seconds_for_picture)
def _boxes(
    picture: Path, left: str, right: str, confidence: float, settings: Settings
) -> dict[str, list[dict[str, Any]]]:
    from uavdemo.comparison.writers import rows

    image = read_image(picture)
    found = {key: get_detector(key, settings)(image, confidence) for key in {left, right}}
    for key, boxes in found.items():
        settings.limits.check(key, len(boxes), settings.limits.boxes, "boxes")
    return {
        side: [{"box": row.box, "score": row.score, "class": row.name} for row in rows(found[key])]
        for side, key in (("left", left), ("right", right))
    }
