"""Each paper's claim, beside what we measure at that paper's size against its own baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from uavdemo.metrics import published
from uavdemo.metrics.differences import Difference, difference
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.published import CLAIMS, PAPERS, Claim, Reported, reported_for
from uavdemo.metrics.results import Result
from uavdemo.models.card import budget_warning
from uavdemo.render.findings import method
from uavdemo.render.report import Report
from uavdemo.render.scores import GAP_COLUMNS, ap_cells, gap_cells
from uavdemo.render.table import Table, number


@dataclass(frozen=True)
class CheckedClaim:
    claim: Claim
    baseline: Result
    rival: Result
    gap: Difference
    at_other_sizes: dict[int, Difference]

    @property
    def sentence(self) -> str:
        claimed, low, high = self.claim.gain, self.gap.low * 100, self.gap.high * 100
        if self.gap.verdict == "better" and high < claimed:
            share = self.gap.change * 100 / claimed
            return f"There is a gain, but only {share:.0%} of the claimed one."
        if self.gap.verdict == "better":
            return f"The gain holds, and is {'larger than' if low > claimed else 'as'} claimed."
        if self.gap.verdict == "within noise" and high < claimed:
            return "The claimed gain does not show: at our training budget, the two tie."
        if self.gap.verdict == "worse":
            return "The claimed gain does not show: at our training budget, the baseline wins."
        return "These results can neither confirm the gain nor rule it out."


def checked_claims(report: Report) -> list[CheckedClaim]:
    """Whatever is on show, as the papers score: all classes, by the COCO protocol.

    Only two models that were trained alike say anything about their architectures.
    """
    report, checked = _as_in_papers(report), []
    for claim in CLAIMS:
        before, after = (
            _by_size(report, report.model_of(a)) for a in (claim.baseline, claim.rival)
        )
        gaps = {size: difference(before[size], after[size]) for size in before if size in after}
        if gap := gaps.pop(claim.size, None):
            pair = before[claim.size], after[claim.size]
            if not budget_warning(report.cards[each.name] for each in pair):
                checked.append(CheckedClaim(claim, *pair, gap, gaps))
    return checked


def claim_table(report: Report) -> Table:
    columns = ["paper", "size", "model", "against", "claimed", "measured", *GAP_COLUMNS]
    rows = [
        [
            PAPERS[each.claim.paper].title,
            each.claim.size,
            *(report.called(result.name) for result in (each.rival, each.baseline)),
            number(each.claim.gain, "+.1f"),
            *gap_cells(each.gap),
        ]
        for each in checked_claims(report)
    ]
    notes = [*caveat(report), method(report)]
    return Table("Gains in mAP50, as claimed and as measured", columns, rows, notes=notes)


def beside_papers(report: Report) -> list[tuple[Result, Reported]]:
    """The models on show that ran at their paper's size, each with what that paper reports."""
    report, pairs = _as_in_papers(report), []
    for name in report.shown:
        row = reported_for(report.architecture(name) or "")
        if row and (result := _by_size(report, name).get(PAPERS[row.paper].size)):
            pairs.append((result, row))
    return pairs


def reported_table(report: Report) -> Table:
    rows = [
        [
            report.called(result.name),
            PAPERS[row.paper].size,
            *ap_cells(result),
            row.map50,
            row.map50_95,
            f"{PAPERS[row.paper].title}, table {row.table}",
        ]
        for result, row in beside_papers(report)
    ]
    scores = [f"{whose} {m}" for whose in ("measured", "reported") for m in ("mAP50", "mAP50-95")]
    columns = ["model", "size", *scores, "reported in"]
    return Table("Measured and reported", columns, rows, notes=caveat(report))


def caveat(report: Report) -> list[str]:
    """How our training differs from the papers'."""
    if not (pairs := beside_papers(replace(report, models=None))):
        return []
    cards = [report.cards[result.name] for result, _ in pairs]
    pictures = [card.training.pictures for card in cards]
    ours = [card.training.pixels_seen / 1e9 for card in cards]
    theirs = [PAPERS[row.paper].pixels_seen / 1e9 for _, row in pairs]
    return [
        f"Our weights were trained for {_span([card.input_size for card in cards], '')} px, on "
        f"{_span(pictures, ',')} of VisDrone's {published.VISDRONE_TRAIN_PICTURES:,} training "
        f"pictures, and saw {_span(ours, '.3g')} billion pixels against the papers' "
        f"{_span(theirs, ',.0f')} billion."
    ]


def paper_tables() -> list[Table]:
    scores = ["mAP50", "mAP50-95", "precision", "recall"]
    columns = ["as reported", *scores, "million parameters", "GFLOPs", "ms on an A100"]
    return [
        Table(
            f"{PAPERS[paper].title} (doi {PAPERS[paper].doi}), table {table}, on {dataset}",
            columns,
            [
                [
                    each.row,
                    *map(number, (each.map50, each.map50_95, each.precision, each.recall)),
                    *(number(cost, "g") for cost in (each.parameters_m, each.gflops, each.ms_a100)),
                ]
                for each in entries
            ],
        )
        for (paper, table, dataset), entries in groupby(
            published.REPORTED, lambda e: (e.paper, e.table, e.dataset)
        )
    ]


def _as_in_papers(report: Report) -> Report:
    return replace(report, protocol=COCO, left_out=())


def _by_size(report: Report, name: str | None) -> dict[int, Result]:
    """None on other data than the papers'."""
    curve = report.curves[name] if name and report.is_visdrone_val else []
    return {each.size: each for each in curve if each.run and each.size and not each.run.tiled}


def _span(values: Sequence[float], spec: str) -> str:
    return " to ".join(dict.fromkeys(format(value, spec) for value in (min(values), max(values))))
