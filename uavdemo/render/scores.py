"""The tables that a paper prints, with models as rows and the best in bold."""

from collections.abc import Callable, Sequence
from math import nan

from uavdemo.metrics.differences import Difference
from uavdemo.metrics.results import AP50, AP50_95, AP75, METRICS, Result
from uavdemo.metrics.subsets import ALL, COCO_SIZES
from uavdemo.render.findings import method, rare_in_words
from uavdemo.render.report import Report, size_in_words
from uavdemo.render.table import Cell, Table, mean_points, number, points, with_best

COST_COLUMNS = ("params (M)", "GFLOPs", "ms")
_BY_SIZE = ("AP small", "AP medium", "AP large")
_SCORE_COLUMNS = ("P", "R", "mAP50", "mAP75", "mAP50-95", *_BY_SIZE)


def score_table(report: Report) -> Table:
    def scores(run: Result) -> list[float]:
        by_size = (run.subsets.get(name) for name in COCO_SIZES)
        return [
            *run.precision_and_recall,
            *run.ap[0, [AP50, AP75, AP50_95]],
            *(each.ap[0, AP50_95] if each else nan for each in by_size),
        ]

    def cells(result: Result) -> list[Cell]:
        by_column = zip(*map(scores, result.runs), strict=True)
        return [*(mean_points(values, missing="") for values in by_column), *cost_cells(result)]

    rows = _rows(report, cells, [max] * len(_SCORE_COLUMNS) + [min] * len(COST_COLUMNS))
    rare = {
        name: rare_in_words(report, size) for name, size in zip(_BY_SIZE, COCO_SIZES, strict=True)
    }
    notes = [
        "Precision (P) and recall (R) are at IoU 0.5 and each model's best F1. Small, medium and "
        "large are AP50-95 by COCO's sizes. GFLOPs are for a square of the input size.",
        *filter(None, rare.values()),
        *timing_note([r for each in report.by_size() for r in each.results.values()]),
    ]
    columns = [
        "model",
        "size",
        *(name + " †" * bool(rare.get(name)) for name in _SCORE_COLUMNS),
        *COST_COLUMNS,
    ]
    return Table("Scores", columns, rows, notes=notes, keys=2)


def class_table(report: Report, metric: int) -> Table:
    columns = ["model", "size", f"m{METRICS[metric]}", *report.evaluation.classes]
    best = [max] * len(report.row_names)
    rows = _rows(
        report, lambda result: [ap_cell(result, row, metric) for row in range(len(best))], best
    )
    return Table(f"{METRICS[metric]} by class", columns, rows, keys=2)


def difference_table(report: Report) -> Table:
    columns = ["model", "against"]
    for metric in METRICS[:2]:
        columns += [f"m{metric} difference", *(f"m{metric} {part}" for part in GAP_COLUMNS)]
    rows = [
        [
            *(
                f"{each.called(model)} ({size_in_words(each.result_of(model))})"
                for model in (name, baseline)
            ),
            *(cell for at in (AP50, AP50_95) for cell in gap_cells(each.difference(name, 0, at))),
        ]
        for each in report.by_size()
        for name, baseline in each.baselines.items()
    ]
    return Table("Differences", columns, rows, notes=[method(report)], keys=2)


GAP_COLUMNS = ("95% from", "95% to", "verdict")


def ap_cell(result: Result, row: int, metric: int, subset: str = ALL) -> Cell:
    return mean_points([run.subsets[subset].ap[row, metric] for run in result.runs])


def ap_cells(result: Result, row: int = 0) -> list[Cell]:
    return [ap_cell(result, row, metric) for metric in (AP50, AP50_95)]


def gap_cells(gap: Difference) -> list[Cell]:
    return [*(points(value, "+.1f", "") for value in (gap.change, gap.low, gap.high)), gap.verdict]


def cost_cells(result: Result) -> list[Cell]:
    if not (run := result.run):
        return [""] * len(COST_COLUMNS)
    millions = None if run.parameters is None else run.parameters / 1e6
    return [number(millions, ".2f"), number(run.gflops), number(run.latency_ms)]


def size_cell(result: Result) -> Cell:
    return (
        result.size
        if result.run and result.size and not result.run.tiled
        else size_in_words(result)
    )


def timing_note(results: Sequence[Result]) -> list[str]:
    """What the latencies were measured on, whether together, and if the scores on another."""
    runs = [(result.name, result.run) for result in results if result.run and result.run.latency_ms]
    if not runs:
        return []
    where = _setups({name: f"{run.timed_runtime} on {run.hardware}" for name, run in runs})
    together = len({run.timed_at or name for name, run in runs}) == 1
    how = "timed in one run" if together else "timed in separate runs, so not comparable"
    note = f"Time is from decoded picture to boxes, {how}: {where}."
    if any(run.retimed_with for _, run in runs):
        note += f" Scores are from {_setups({name: run.runtime for name, run in runs})}."
    return [note]


def _setups(by_model: dict[str, str]) -> str:
    """With their models, if there is more than one."""
    setups: dict[str, list[str]] = {}
    for name, setup in by_model.items():
        setups.setdefault(setup, []).append(name)
    named = [f"{setup} for {', '.join(names)}" for setup, names in setups.items()]
    return "; ".join(named if len(setups) > 1 else setups)


def _rows(
    report: Report, cells: Callable[[Result], list[Cell]], best: Sequence[Callable]
) -> list[list[Cell]]:
    """The best is marked among the models of one size. One that ran once is listed once."""
    rows, listed = [], set()
    for each in report.by_size():
        results = list(each.results.values())
        marked = with_best(list(map(cells, results)), best)
        for result, figures in zip(results, marked, strict=True):
            if (result.name, result.size) not in listed:
                listed.add((result.name, result.size))
                rows.append([report.called(result.name), size_cell(result), *figures])
    return rows
