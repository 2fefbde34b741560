"""An evaluation on disk: one .npz file of plain arrays, with the rest in it as JSON."""

import json
import zipfile
import zlib
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from uavdemo.errors import InputError
from uavdemo.files import replacing
from uavdemo.metrics.flights import RESAMPLES
from uavdemo.metrics.packing import pack, unpack
from uavdemo.metrics.protocols import PROTOCOLS
from uavdemo.metrics.results import (
    AveragePrecision,
    Evaluation,
    Result,
    Run,
    Statistics,
    resampling_steps,
)
from uavdemo.metrics.subsets import ALL, SIZES

FORMAT = 3
_CURVES_AND_COUNTS = ("precision", "f1", "error_cost", "error_counts", "confusion", "tallies")


def save(evaluation: Evaluation, path: Path) -> None:
    arrays, results = _flat("statistics", evaluation.statistics), []
    for index, result in enumerate(evaluation.results):
        entry = {"name": result.name, "run": result.run and asdict(result.run)}
        results.append(entry | {"protocol": result.protocol.name, "subsets": list(result.subsets)})
        arrays |= {f"{index}.{k}": getattr(result, k) for k in ("flights", *_CURVES_AND_COUNTS)}
        for place, (subset, scores) in enumerate(result.subsets.items()):
            arrays |= _flat(f"{index}.{place}", _in_steps(scores, subset))
    keys = ("dataset", "classes", "pictures", "notes", "rules")
    about = {key: getattr(evaluation, key) for key in keys}
    text = json.dumps({"format": FORMAT, "benchmark": about, "results": results})
    with replacing(path) as draft:
        np.savez_compressed(draft, header=np.bytes_(text), **pack(arrays))


def load(path: Path, own_size: int | None = None) -> Evaluation:
    """Format 1 holds a model at its `own_size` alone, and does not say which that is."""
    try:
        with np.load(path) as file:
            header = json.loads(file["header"].item())
            if header["format"] == 1:
                arrays = file
                results = _from_format_1(arrays, header["models"], own_size)
            elif header["format"] == FORMAT:
                arrays = unpack(file)
                results = [_result(arrays, *each) for each in enumerate(header["results"])]
            else:
                raise ValueError(f"its format is {header['format']}, not {FORMAT}")
            statistics = _nested(Statistics, "statistics", arrays)
            return Evaluation(**header["benchmark"], statistics=statistics, results=results)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not stored results that this version reads ({error})") from None


def _result(arrays: Any, index: int, entry: dict[str, Any]) -> Result:
    return Result(
        entry["name"],
        entry["run"] and Run(**entry["run"]),
        PROTOCOLS[entry["protocol"]],
        arrays[f"{index}.flights"],
        {
            name: _from_steps(_nested(AveragePrecision, f"{index}.{place}", arrays), name)
            for place, name in enumerate(entry["subsets"])
        },
        *(arrays[f"{index}.{key}"] for key in _CURVES_AND_COUNTS),
    )


def _in_steps(scores: AveragePrecision, subset: str) -> AveragePrecision:
    steps = np.rint(scores.resampled.astype(np.float32) * resampling_steps(subset))
    return replace(scores, resampled=np.nan_to_num(steps, nan=-1).astype(np.int16))


def _from_steps(scores: AveragePrecision, subset: str) -> AveragePrecision:
    steps = scores.resampled
    fractions = steps / np.float32(resampling_steps(subset))
    return replace(scores, resampled=np.where(steps < 0, np.nan, fractions))


def _from_format_1(arrays: Any, models: list[dict[str, Any]], size: int | None) -> list[Result]:
    """It was resampled by picture, and lacks AP75 and the subsets' counts and intervals."""

    def with_ap75(ap: np.ndarray) -> np.ndarray:
        return np.pad(ap, [(0, 0), (0, 1)], constant_values=np.nan)

    results = []
    for index, model in enumerate(models):
        run = model["facts"] and Run(size, False, **model["facts"])
        for protocol in model["protocols"]:
            at = f"{index}.{protocol}"
            ap, objects = with_ap75(arrays[f"{at}.ap"]), arrays[f"{at}.tallies"][0]
            unknown = np.empty((len(ap), 0, RESAMPLES)), np.zeros_like(objects)
            subsets = {ALL: AveragePrecision(ap, arrays[f"{at}.resampled_ap"], objects)} | {
                name: AveragePrecision(with_ap75(each), *unknown)
                for name, each in zip(SIZES, arrays[f"{at}.ap_by_size"], strict=True)
            }
            flights = np.arange(objects.shape[1])
            rest = (arrays[f"{at}.{key}"] for key in _CURVES_AND_COUNTS)
            results.append(Result(model["name"], run, PROTOCOLS[protocol], flights, subsets, *rest))
    return results


def _flat(prefix: str, holder: AveragePrecision | Statistics) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in vars(holder).items()}


def _nested(kind: Any, prefix: str, arrays: Any) -> Any:
    return kind(**{field.name: arrays[f"{prefix}.{field.name}"] for field in fields(kind)})
