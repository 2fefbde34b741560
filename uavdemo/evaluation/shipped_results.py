"""The shipped models' results on VisDrone val, stored beside their weights."""

from dataclasses import replace
from pathlib import Path

from uavdemo.files import digest
from uavdemo.metrics import store
from uavdemo.metrics.results import Benchmark
from uavdemo.models.card import Card, read_card, shipped_models, weights_path


def results_path(model: str | Path) -> Path:
    return weights_path(model).with_suffix(".benchmark.npz")


def load_shipped() -> tuple[Benchmark, dict[str, Card]] | None:
    """Results that belong to other weights, or to other pictures, are never shown."""
    parts: dict[str, Benchmark] = {}
    left_out = []
    for name in shipped_models():
        part = store.load(path) if (path := results_path(name)).exists() else None
        if part and _is_current(name, part) and _fits(part, next(iter(parts.values()), part)):
            parts[name] = part
        else:
            left_out.append(name)
    if not parts:
        return None
    first = next(iter(parts.values()))
    models = [replace(part.models[0], name=name) for name, part in parts.items()]
    notes = [
        f"{name}: Its stored results are missing or out of date; `uavdemo rescore` rebuilds them."
        for name in left_out
    ]
    return replace(first, models=models, notes=first.notes + notes), {
        name: read_card(name) for name in parts
    }


def _is_current(name: str, part: Benchmark) -> bool:
    facts = part.models[0].facts
    return facts is not None and facts.weights_digest == digest(weights_path(name))


def _fits(part: Benchmark, other: Benchmark) -> bool:
    return (part.pictures, part.classes) == (other.pictures, other.classes)
