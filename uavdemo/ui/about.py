"""A line on what each of our models is, and the address of its paper."""

from typing import NamedTuple

from uavdemo.metrics.published import PAPERS
from uavdemo.models.card import Card


class About(NamedTuple):
    line: str
    url: str | None = None


_FAMILIES = {
    "yolov8": About(
        "Stock YOLOv8, the papers' baseline", "https://docs.ultralytics.com/models/yolov8/"
    ),
    "spdc-yolo-": About(
        "Paper A: YOLOv8 with a finer pyramid, context and attention blocks, and a dynamic head",
        PAPERS["A"].url,
    ),
    "pmse-yolo-": About(
        "Paper B: YOLOv8 with multi-scale blocks, and a pyramid that adds a finer level",
        PAPERS["B"].url,
    ),
}


def about(card: Card) -> About:
    """A variant of a paper's tables goes by its architecture's name alone."""
    family = _FAMILIES.get(card.architecture[:-1], About(f"A {card.architecture} network"))
    return family._replace(line=f"{family.line}; trained on {card.training.data}.")
