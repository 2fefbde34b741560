"""What `uavdemo eval` prints."""

from dataclasses import asdict, replace
from math import isnan
from typing import Any

import numpy as np

from uavdemo.metrics.results import AP50, AP50_95, AP75, METRICS
from uavdemo.metrics.scoring import Scores
from uavdemo.render import claims, findings
from uavdemo.render.report import Report
from uavdemo.render.scores import ap_cells, score_table
from uavdemo.render.second_opinion import second_opinions
from uavdemo.render.table import Table

_KEYS = {"ap50": AP50, "ap50_95": AP50_95}


def as_text(report: Report) -> str:
    scores = score_table(report)
    scores = replace(scores, notes=[*findings.repeated(report), *scores.notes])
    tables = [scores.on(report.about), *map(_by_class, report.by_size())]
    if claims.checked_claims(report):
        tables.append(claims.claim_table(report))
    words = [sentence for _, sentence in findings.differences(report)]
    words += [*findings.at_equal_time(report), *second_opinions(report)]
    return "\n".join([*(table.as_text() for table in tables), *words]).rstrip()


def _by_class(report: Report) -> Table:
    """With classes as rows, of which a terminal has more than of columns."""
    columns = [f"{label} {metric}" for label in report.results for metric in METRICS[:2]]
    rows = [
        [name, *(cell for each in report.results.values() for cell in ap_cells(each, row))]
        for row, name in enumerate(report.row_names)
    ]
    return Table("AP by class", ["class", *columns], rows).on(report.about)


def as_dict(report: Report) -> dict[str, Any]:
    entries: dict[object, dict[str, Any]] = {}
    for each in report.by_size():
        for name in each.shown:
            entries.setdefault((name, each.result_of(name).size), _entry(each, name))
    evaluation = report.evaluation
    return {
        "protocol": report.protocol.name,
        "results": list(entries.values()),
        "data": evaluation.dataset,
        "pictures": len(evaluation.pictures),
        "rules": evaluation.rules,
        "left_out": list(report.left_out),
        "notes": findings.warnings(report),
    }


def _entry(report: Report, name: str) -> dict[str, Any]:
    result, classes = report.result_of(name), report.evaluation.classes
    scores = Scores.from_table(report.protocol.name, classes, result.ap)
    precision, recall = result.precision_and_recall.tolist()
    run = asdict(result.run) if result.run else {}
    entry = {
        "model": report.called(name),
        **{key: run.get(key) for key in ("size", "tiled")},
        "map50": scores.map50,
        "map50_95": scores.map50_95,
        **_known({"map75": float(result.ap[0, AP75]), "precision": precision, "recall": recall}),
        "confidence": result.confidence,
        **{key: run.get(key) for key in ("parameters", "gflops", "latency_ms", "runtime")},
        "per_class": scores.per_class,
    }
    if result.seeds:
        means = {"map50": AP50, "map50_95": AP50_95, "map75": AP75}
        entry["seeds"] = [
            _known({"seed": seed} | {key: float(run.ap[0, at]) for key, at in means.items()})
            for seed, run in result.seeds.items()
        ]
        spreads = np.std([run.ap[0] for run in result.runs], axis=0, ddof=1).tolist()
        entry |= _known({f"{key}_std": spreads[at] for key, at in means.items()})
    if baseline := report.baselines.get(name):
        overall, *per_class = (
            {key: _known(asdict(report.difference(name, row, at))) for key, at in _KEYS.items()}
            for row in range(len(report.row_names))
        )
        entry["difference"] = {
            "baseline": report.called(baseline),
            "baseline_size": report.result_of(baseline).size,
            **{f"m{key}": gap for key, gap in overall.items()},
            "per_class": dict(zip(classes, per_class, strict=True)),
        }
    return entry


def _known(values: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN."""
    return {key: None if isinstance(v, float) and isnan(v) else v for key, v in values.items()}
