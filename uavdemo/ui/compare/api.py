"""The one public endpoint, /compare."""

from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.data.pictures import picture_size, read_image
from uavdemo.errors import InputError
from uavdemo.models.limits import check_confidence
from uavdemo.ui.gpu import on_gpu
from uavdemo.ui.handlers import SHORT_JOB, plain_errors, seconds_for_picture
from uavdemo.ui.models import DEFAULT_CONFIDENCE, DEFAULT_MODELS, get_detector
from uavdemo.ui.settings import Settings


def add_api(settings: Settings) -> None:
    @plain_errors()
    def compare(
        picture_file: str, left: str, right: str, confidence: float
    ) -> dict[str, list[dict[str, Any]]]:
        """Each model's boxes (xyxy, in the upright picture's pixels), scores and classes."""
        if not picture_file:
            raise InputError("no picture was sent")
        picture_size(picture_file)
        return _boxes(Path(picture_file), left, right, check_confidence(confidence), settings)

    inputs = [
        gr.File(label="Picture", visible=False),
        gr.Textbox(DEFAULT_MODELS[0], label="Left model", visible=False),
        gr.Textbox(DEFAULT_MODELS[1], label="Right model", visible=False),
        gr.Number(DEFAULT_CONFIDENCE, label="Confidence", visible=False),
    ]
    options: dict[str, Any] = SHORT_JOB | {"api_name": "compare", "api_visibility": "public"}
    gr.Button(visible=False).click(compare, inputs, gr.JSON(visible=False), **options)


@on_gpu(seconds_for_picture)
def _boxes(
    picture: Path, left: str, right: str, confidence: float, settings: Settings
) -> dict[str, list[dict[str, Any]]]:
    from uavdemo.comparison.writers import rows

    image = read_image(picture, settings.limits.pixels)
    found = {key: get_detector(key, settings)(image, confidence) for key in {left, right}}
    return {
        side: [{"box": row.box, "score": row.score, "class": row.name} for row in rows(found[key])]
        for side, key in (("left", left), ("right", right))
    }
