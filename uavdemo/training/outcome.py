"""What a run made of each model, and what a fine-tune changed."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from uavdemo.data.dataset import Dataset
from uavdemo.evaluation.predictions import run_models
from uavdemo.evaluation.rescore import rescore
from uavdemo.evaluation.steps import with_bar
from uavdemo.inference.adapters.ultralytics_checkpoint import read_checkpoint
from uavdemo.inference.detector import load
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.scoring import Scores, score
from uavdemo.models.card import EMBEDDED_CARD, Card, describe_pixels, parse_card, read_card
from uavdemo.render.table import Cell, Table, mean_points, points, printable

UNKNOWN = "unknown to it"


@dataclass(frozen=True)
class Outcome:
    path: Path
    card: Card
    start: Card | None = None
    before: Scores | None = None  # those of the `start`, at the new model's input size

    def as_text(self) -> str:
        card = self.card
        text = f"{self.path}: {describe_pixels(card.training.pixels_seen)}"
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
            row.append(mean_points([each.card.scores[COCO.name][metric] for each in outcomes]))
        rows.append(row)
    title = f"Mean ± standard deviation of {len(runs)} seeds"
    return Table(title, ["model", "mAP50", "mAP50-95"], rows).on(about_scores(runs[0][0].card))


def about_scores(card: Card) -> dict[str, str]:
    size = f"{card.input_size} px"
    return {"data": card.scores["data"], "input size": size, "protocol": "coco protocol"}


class Judge:
    """Scores a job's checkpoints and, once each, those that they started from."""

    def __init__(self, val: Dataset | None, trust: bool) -> None:
        self._val, self._trust = val, trust
        self._score_once = cache(self._score)

    def outcome(self, path: Path, start: str | None) -> Outcome:
        if path.suffix != ".pt":
            [card] = rescore([path], self._val) if self._val else [read_card(path)]
        else:
            card = parse_card(read_checkpoint(path, self._trust).settings[EMBEDDED_CARD], path)
            if self._val:
                scores = asdict(self._score(str(path), card.input_size))
                card = replace(card, scores={"data": self._val.name, COCO.name: scores})
        if not start:
            return Outcome(path, card)
        before = self._score_once(start, card.input_size) if self._val else None
        return Outcome(path, card, read_card(start), before)

    def _score(self, model: str, size: int) -> Scores:
        assert self._val
        detector = load(model, trust=self._trust)
        detector.input_size = size
        [[run]] = with_bar(run_models([detector], list(self._val.annotations), timed_pictures=0))
        return score(self._val, run.detections)


def _missing(classes: list[str], others: list[str]) -> list[str]:
    places = ClassMap().indices(classes, others)
    return [name for name, place in zip(classes, places, strict=True) if place < 0]
