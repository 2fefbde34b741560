"""A comparison as the JSON that the viewer in the browser draws and filters."""

from typing import Any

import numpy as np
import supervision as sv

from uavdemo.comparison.agreement import Agreement, candidate_pairs, class_keys
from uavdemo.comparison.drawing import agreement_colours, class_colour
from uavdemo.data.examples import STREET
from uavdemo.metrics.class_names import name_key
from uavdemo.models.card import budget_warning
from uavdemo.models.names import unique_names
from uavdemo.ui.assets import as_value
from uavdemo.ui.compare.visit import Comparison


def viewer_payload(shown: Comparison) -> str:
    models, truth = shown.answers, shown.truth
    names = unique_names(models)
    colours = agreement_colours(names)
    spelled = [*models[0].classes, *models[1].classes, *(truth.classes if truth else [])]
    classes: dict[str, dict[str, str]] = {}
    for name in spelled:
        entry = {"key": name_key(name), "name": name, "colour": class_colour(len(classes))}
        classes.setdefault(entry["key"], entry)
    index_of = {key: index for index, key in enumerate(classes)}

    def boxes(found: sv.Detections) -> dict[str, Any]:
        return {
            "boxes": found.xyxy.astype(float).round(2).tolist(),
            "classes": [index_of[key] for key in class_keys(found)],
        }

    sides = [
        boxes(answer.found)
        | {
            "scores": np.asarray(answer.found.confidence, float).round(7).tolist(),
            "verdicts": truth.judge(answer.found).tolist() if truth else None,
            "name": name,
            "colour": colours[own],
            "speed": f"{answer.milliseconds:,.0f} ms · {answer.runtime}",
        }
        for answer, name, own in zip(
            shown.answers, names, (Agreement.LEFT, Agreement.RIGHT), strict=True
        )
    ]
    labels = truth and boxes(truth.objects) | {
        "ignored": np.vstack([truth.ignored, truth.crowds.xyxy]).tolist()
    }
    payload = {
        "name": shown.picture.name,
        "size": shown.size,
        "layers": shown.layers,
        "classes": list(classes.values()),
        "sides": sides,
        "pairs": candidate_pairs(*(answer.found for answer in shown.answers)),
        "labels": labels,
        # Whoever brings labels wants them shown; a first visit is about the differences.
        "showLabels": bool(labels) and shown.picture != STREET.picture,
        "colours": {"both": colours[Agreement.BOTH], "disputed": colours[Agreement.DISPUTED]},
        "notes": [
            note for note in (budget_warning(models), *shown.notes, *_unjudged(shown)) if note
        ],
    }
    return as_value(payload)


def _unjudged(shown: Comparison) -> list[str]:
    """A sentence for each model that names none of the labels' classes."""
    if not shown.truth or not len(shown.truth.objects):
        return []
    labelled = set(class_keys(shown.truth.objects))
    return [
        f"{answer.name} has no class named like those of the labels, so it misses them all."
        for answer in shown.answers
        if labelled.isdisjoint(map(shown.truth.key_of, answer.classes))
    ]
