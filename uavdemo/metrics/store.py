"""A benchmark on disk: one .npz file of plain arrays, with the rest in it as JSON."""

import json
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uavdemo.errors import InputError
from uavdemo.files import replacing
from uavdemo.metrics.results import Analysis, Benchmark, Facts, ModelResult, Statistics

FORMAT = 1
Arrays = TypeVar("Arrays", Analysis, Statistics)


def save(benchmark: Benchmark, path: Path) -> None:
    arrays = _flat("statistics", benchmark.statistics)
    models = []
    for index, model in enumerate(benchmark.models):
        facts = asdict(model.facts) if model.facts else None
        models.append({"name": model.name, "facts": facts, "protocols": list(model.analyses)})
        for protocol, analysis in model.analyses.items():
            arrays |= _flat(f"{index}.{protocol}", analysis)
    header = {key: getattr(benchmark, key) for key in ("dataset", "classes", "pictures", "notes")}
    text = json.dumps({"format": FORMAT, "benchmark": header, "models": models})
    with replacing(path) as draft:
        np.savez_compressed(draft, header=np.bytes_(text), **arrays)


def load(path: Path) -> Benchmark:
    try:
        with np.load(path) as arrays:
            header = json.loads(arrays["header"].item())
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']}, not {FORMAT}")
            models = [_model(arrays, index, entry) for index, entry in enumerate(header["models"])]
            statistics = _nested(Statistics, "statistics", arrays)
            return Benchmark(**header["benchmark"], statistics=statistics, models=models)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not stored results that this version reads ({error})") from None


def _model(arrays: Any, index: int, entry: dict[str, Any]) -> ModelResult:
    analyses = {name: _nested(Analysis, f"{index}.{name}", arrays) for name in entry["protocols"]}
    return ModelResult(entry["name"], analyses, Facts(**entry["facts"]) if entry["facts"] else None)


def _flat(prefix: str, holder: Analysis | Statistics) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in vars(holder).items()}


def _nested(kind: type[Arrays], prefix: str, arrays: Any) -> Arrays:
    return kind(**{field.name: arrays[f"{prefix}.{field.name}"] for field in fields(kind)})
