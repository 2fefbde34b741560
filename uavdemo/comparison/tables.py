"""The tables of two models' comparisons: counts, differences and, with labels, hits and misses."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.objects import XYXY, Agreement, Opinion
from uavdemo.data.result_files import write_result
from uavdemo.data.spreadsheets import csv_table
from uavdemo.metrics.class_names import name_key

FILES = COUNTS, DIFFERENCES, MATCHES, SETTINGS = (
    "counts.csv",
    "differences.csv",
    "matches.csv",
    "settings.json",
)
_WHERE, _BOX = ("file", "frame", "seconds"), ("x1", "y1", "x2", "y2")
_SETTING = ("input size", "confidence")


class Tables(ExitStack):
    """The files appear when the `with` block ends without an error."""

    def __init__(
        self, folder: Path, first: Comparison, classes: Sequence[str], protocol: str | None
    ) -> None:
        """`classes` are the models' own. Without a `protocol`, no picture has labels."""
        super().__init__()
        renamed = [first.class_map.rename(name) for name in classes]
        self._classes = {name_key(name): name for name in reversed(renamed)}
        self._keys = list(dict.fromkeys(map(name_key, renamed)))
        self._labelled = bool(protocol)
        totals = ["objects", "only this model", "class disputed"]
        per_class = [self._classes[key] for key in self._keys]
        tally = ["hits", "false alarms", "misses"] if protocol else []
        counts = [*_WHERE, "model", *totals, *per_class, "second boxes", *tally, *_SETTING]
        opinions = [f"{model} {part}" for model in first.models for part in ("class", "score")]
        sizes = [f"{model} input size" for model in first.models]
        differences = [*_WHERE, "difference", *_BOX, *opinions, *sizes, *["label"] * self._labelled]
        self._add_count = self.enter_context(csv_table(folder / COUNTS, counts))
        self._add_difference = self.enter_context(csv_table(folder / DIFFERENCES, differences))
        if protocol:
            matches = [*_WHERE, "model", "match", "class", "score", *_BOX, "label", *_SETTING]
            self._add_match = self.enter_context(csv_table(folder / MATCHES, matches))
        settings = json.dumps(_settings(first, protocol), indent=2, ensure_ascii=False)
        self.push(lambda failure, *_: _write_unless(failure, folder / SETTINGS, settings))

    def record(self, where: Sequence[object], comparison: Comparison) -> None:
        for model in comparison.models:
            setting = [comparison.size_of(model), comparison.thresholds[model]]
            self._add_count([*where, model, *self._counts(comparison, model), *setting])
            for row in _matches(comparison, model) if comparison.truth else ():
                self._add_match([*where, model, *row, *setting])
        sizes = list(map(comparison.size_of, comparison.models))
        for each in comparison.differences:
            opinions = [cell for opinion in each.opinions.values() for cell in _claim(opinion)]
            label = [each.label and each.label.class_name] * self._labelled
            box = _rounded(each.claims[0].box)
            self._add_difference([*where, each.difference, *box, *opinions, *sizes, *label])

    def _counts(self, comparison: Comparison, model: str) -> list[object]:
        boxes = comparison.boxes(model)
        classes = Counter(name_key(box.class_name) for _, box in boxes)
        found = [each for each in comparison.shown if each.opinions[model].found]
        agreements = Counter(each.agreement for each in found)
        totals = [len(boxes), agreements[Agreement.SOME], agreements[Agreement.DISPUTED]]
        seconds = len(boxes) - len({each.id for each, _ in boxes})
        tally = comparison.tally(model) if comparison.truth else [None] * 3 * self._labelled
        return [*totals, *(classes[key] for key in self._keys), seconds, *tally]


def _write_unless(failure: object, path: Path, text: str) -> None:
    if not failure:
        write_result(path, text)


def _settings(comparison: Comparison, protocol: str | None) -> dict[str, object]:
    return {
        "confidence": comparison.thresholds,
        "size": comparison.size or "each model's own, in tiles where that helps",
        "class_rules": comparison.class_map.rules,
        "hidden_classes": sorted(comparison.hidden),
        "protocol": protocol,
        "warnings": list(filter(None, [comparison.budget_warning, comparison.size_warning])),
    }


def _matches(comparison: Comparison, model: str) -> Iterator[list[object]]:
    for each, box in comparison.boxes(model):
        label = each.label and each.label.class_name
        yield [box.match, box.class_name, round(box.score, 7), *_rounded(box.box), label]
    for each in comparison.missed(model):
        label = each.label and each.label.class_name
        yield ["miss", label, None, *_rounded(each.box), label]


def _claim(opinion: Opinion) -> tuple[object, object]:
    best = opinion.best if opinion.found else None
    return (best.class_name, round(best.score, 7)) if best else (None, None)


def _rounded(box: XYXY) -> list[float]:
    return [round(edge, 5) for edge in box]
