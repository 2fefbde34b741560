"""A line on what each of our models is, and where to read more."""

from typing import NamedTuple

from uavdemo.metrics.published import PAPERS
from uavdemo.models.card import Card


class About(NamedTuple):
    line: str
    url: str | None = None
    source: str | None = None  # what the address leads to


# By an architecture's name, less its last letter, which is the scale.
_FAMILIES = {
    "yolov8": About(
        "Stock YOLOv8, the papers' baseline",
        "https://docs.ultralytics.com/models/yolov8/",
        "Ultralytics",
    ),
    "spdc-yolo-": About(
        "YOLOv8 without its coarsest level, with attention", PAPERS["A"].url, "Paper A"
    ),
    "pmse-yolo-": About(
        "YOLOv8 with multi-scale gates and a finer head", PAPERS["B"].url, "Paper B"
    ),
    "distilled-yolo-": About("Our own: YOLOv8s pruned, then taught by larger models"),
}


def about(card: Card) -> About:
    family = _FAMILIES.get(card.architecture[:-1], About(f"A {card.architecture} network"))
    data = "" if card.training.data.startswith("VisDrone") else f"; trained on {card.training.data}"
    return family._replace(line=f"{family.line}{data}.")
