"""A comparison as the JSON that the viewer in the browser hides parts of, and draws."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uavdemo.comparison.colours import (
    AGREED_COLOUR,
    DISPUTED_COLOUR,
    MATCH_COLOURS,
    box_colours,
    class_colour,
)
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.objects import XYXY
from uavdemo.data.examples import STREET
from uavdemo.metrics.class_names import name_key
from uavdemo.ui.about import about
from uavdemo.ui.assets import as_value
from uavdemo.ui.compare.state import Look, Shown, View
from uavdemo.ui.handoffs import CompareHandoff


def viewer_payload(shown: Shown, look: Look, view: View | None = None) -> str:
    """With a `view`, the browser takes its filters and choice from it."""
    comparison, subject, truth = shown.comparison, shown.subject, shown.comparison.truth
    colours = box_colours(comparison.models)
    models = [
        {
            "name": name,
            "colour": colour,
            "size": comparison.size_of(name),
            "speed": answer.speed,
            "about": about(answer.card) if answer.card else None,
        }
        for name, colour, answer in zip(comparison.models, colours, shown.answers, strict=True)
    ]
    labels = truth and {
        "name": shown.labels_name,
        "protocol": truth.protocol.name,
        "ignored": [*truth.ignored.tolist(), *truth.crowds.xyxy.tolist()],
        # Whoever brings labels wants them shown; a first visit is about the differences.
        "show": subject.picture != STREET.picture,
    }
    doubted = subject.labels if subject.doubted else None
    payload = {
        "request": shown.request,
        "final": shown.final,
        "name": subject.source.file_name,
        "size": look.shape,
        "layers": look.layers,
        "models": models,
        "lowest": comparison.lowest,
        "labels": labels,
        "doubtedLabels": doubted.name if isinstance(doubted, Path) else None,
        "rules": comparison.class_map.rules,
        "offeredRules": shown.offered_rules,
        "listed": bool(subject.listed),
        "colours": {"all": AGREED_COLOUR, "disputed": DISPUTED_COLOUR, **MATCH_COLOURS},
        "notes": [*shown.notes, *_unlike_the_list(comparison, subject.listed)],
        "view": view and vars(view),
    }
    return as_value(payload | objects_payload(comparison, class_names(shown)))


def class_names(shown: Shown) -> list[str]:
    """After the class rules. The left model's come first, and so keep their colours."""
    comparison = shown.comparison
    own = [comparison.class_map.rename(name) for each in shown.answers for name in each.classes]
    return [*own, *(comparison.truth.classes if comparison.truth else ())]


def objects_payload(comparison: Comparison, names: Sequence[str]) -> dict[str, Any]:
    """Scores are not rounded, so that a threshold decides in the browser as it does here."""
    classes: dict[str, dict[str, str]] = {}
    indices: dict[str, int] = {}

    def index_of(name: str) -> int:
        if name not in indices:
            entry = {"key": name_key(name), "name": name, "colour": class_colour(len(classes))}
            classes.setdefault(entry["key"], entry)
            indices[name] = list(classes).index(entry["key"])
        return indices[name]

    for name in names:
        index_of(name)
    objects = [
        {
            "label": each.label and [_rounded(each.label.box), index_of(each.label.class_name)],
            "opinions": [
                [
                    [_rounded(box.box), index_of(box.class_name), box.score, box.match]
                    for box in opinion.detections
                ]
                for opinion in each.opinions.values()
            ],
        }
        for each in comparison.objects
    ]
    return {"classes": list(classes.values()), "objects": objects}


def _rounded(box: XYXY) -> list[float]:
    return [round(edge, 2) for edge in box]


def _unlike_the_list(comparison: Comparison, row: CompareHandoff | None) -> list[str]:
    if not row or not comparison.truth:
        return []
    others = [name for name in comparison.truth.classes if name != (row.class_name or name)]
    counted = comparison.at(row.thresholds).without(others)
    return [
        f"The Benchmark list has {listed[0]} hits and {listed[1]} false alarms for {name}, which "
        "differs from this run. Another machine, runtime or input size would explain that."
        for name, listed in zip(comparison.models, row.listed, strict=False)
        if counted.tally(name)[:2] != tuple(listed)
    ]
