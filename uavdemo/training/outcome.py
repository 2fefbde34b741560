"""What a run made of each model, and what a fine-tune changed."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean, stdev

from uavdemo.data.dataset import Dataset
from uavdemo.evaluation.predictions import run_models
from uavdemo.evaluation.rescore import rescore
from uavdemo.evaluation.steps import with_bar
from uavdemo.inference.detector import load
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.scoring import Scores, score
from uavdemo.models.card import Card, read_card
from uavdemo.render.table import Cell, Table, points, printable

UNKNOWN = "unknown to it"


@dataclass(frozen=True)
class Outcome:
    path: Path
    card: Card
    start: Card | None = None
    before: Scores | None = None  # those of the `start`, at the new model's input size

    def as_text(self) -> str:
        card = self.card
        text = f"{self.path}: {card.training.pixels_seen / 1e9:.3g} billion pixels"
        if coco := card.scores.get(COCO.name):
            text += f", mAP50 {coco['map50']:.1%}, mAP50-95 {coco['map50_95']:.1%} (coco protocol)"
        text += "\n"
        if self.start and self.before:
            text += self._change(self.start, self.before).as_text()
        if self.start and (lost := _missing(self.start.classes, card.classes)):
            text += printable(f"{card.name} no longer finds: {', '.join(lost)}. ")
            text += "A model keeps only the classes of its training data.\n"
        return text

    def _change(self, start: Card, before: Scores) -> Table:
        after, new = self.card.scores[COCO.name], _missing(self.card.classes, start.classes)
        rows = [
            [
                name,
                UNKNOWN if name in new else points(before.per_class[name]["ap50"]),
                points(scores["ap50"]),
            ]
            for name, scores in after["per_class"].items()
        ]
        rows.append(["mean", points(before.map50), points(after["map50"])])
        columns = ["class", f"before ({start.name})", f"after ({self.card.name})"]
        notes = ["A class unknown to a model counts as 0 in its mean."] * bool(new)
        return Table("AP50", columns, rows, notes).on(about_scores(self.card))


def seeds_table(runs: list[list[Outcome]]) -> Table:
    """`runs` are scored, and differ only in their seed."""
    rows = []
    for outcomes in zip(*runs, strict=True):
        row: list[Cell] = [outcomes[0].card.name]
        for metric in ("map50", "map50_95"):
            values = [each.card.scores[COCO.name][metric] for each in outcomes]
            row += [points(fmean(values)), points(stdev(values))]
        rows.append(row)
    columns = ["model", "mAP50", "standard deviation", "mAP50-95", "standard deviation"]
    return Table(f"The mean of {len(runs)} seeds", columns, rows).on(about_scores(runs[0][0].card))


def about_scores(card: Card) -> dict[str, str]:
    size = f"{card.input_size} px"
    return {"data": card.scores["data"], "input size": size, "protocol": "coco protocol"}


def judge(path: Path, card: Card, start: str | None, val: Dataset | None, trust: bool) -> Outcome:
    """Scores the checkpoint at `path`, and the one that it started from."""
    if val and path.suffix == ".pt":
        scores = _score(str(path), card.input_size, val, trust)
        card = replace(card, scores={"data": val.name, COCO.name: asdict(scores)})
    elif val:
        [card] = rescore([path], val)
    if not start:
        return Outcome(path, card)
    before = _score(start, card.input_size, val, trust) if val else None
    return Outcome(path, card, read_card(start), before)


def _score(model: str, size: int, val: Dataset, trust: bool) -> Scores:
    detector = load(model, trust=trust)
    detector.input_size = size
    [[run]] = with_bar(run_models([detector], list(val.annotations), timed_pictures=0))
    return score(val, run.detections)


def _missing(classes: list[str], others: list[str]) -> list[str]:
    places = ClassMap().indices(classes, others)
    return [name for name, place in zip(classes, places, strict=True) if place < 0]
