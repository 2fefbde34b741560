"""Whether a paper's gain on VisDrone carries over to HIT-UAV's thermal pictures."""

from dataclasses import replace

from uavdemo.classes import name_key
from uavdemo.metrics.differences import Difference, difference
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.published import CLAIMS, PAPERS, Claim
from uavdemo.models.card import budget_warning
from uavdemo.render.report import Report, size_in_words

_VERDICTS = {
    "better": "The gain carries over.",
    "worse": "Here the baseline wins.",
    "within noise": "The two tie.",
}


def second_opinions(report: Report) -> list[str]:
    """Whatever is on show: at the models' own size, on all classes, by the COCO protocol."""
    report = replace(report, protocol=COCO, left_out=(), size=report.usual_size)
    return [
        _in_words(report, claim, baseline, rival)
        for rival, baseline in (report.paper_baselines if report.is_hit_uav else {}).items()
        for claim in CLAIMS
        if report.architecture(rival) == claim.rival and _is_fair(report, baseline, rival)
    ]


def _is_fair(report: Report, *names: str) -> bool:
    """Trained alike, for these classes; run at one size, on enough pictures that are new."""
    cards = [report.cards[name] for name in names]
    classes = set(map(name_key, report.evaluation.classes))
    return (
        len({report.result_of(name).size for name in names}) == 1
        and all(classes <= set(map(name_key, card.classes)) for card in cards)
        and not budget_warning(cards)
        and all(card.training.data != report.evaluation.dataset for card in cards)
        and difference(report.result_of(names[0]), report.result_of(names[1])).has_interval
    )


def _in_words(report: Report, claim: Claim, baseline: str, rival: str) -> str:
    before, after = report.result_of(baseline), report.result_of(rival)
    gap = difference(before, after)
    words = (
        f"Paper {claim.paper} claims {claim.gain:+.1f} mAP50 for {PAPERS[claim.paper].title} on "
        f"VisDrone. On thermal pictures, at {size_in_words(after)} and by the COCO protocol, we "
        f"measure {_figures(gap)}. {_VERDICTS[gap.verdict]}"
    )
    counts = {at: n for at, n in enumerate(after.tallies[0].sum(axis=1).tolist()) if n}
    if len(counts) < 2:
        return words
    rarest = min(counts, key=counts.__getitem__)
    rest = difference(before.without([rarest]), after.without([rarest]))
    name = report.evaluation.classes[rarest]
    return f"{words} Without {name}, which has {counts[rarest]} objects, it is {_figures(rest)}."


def _figures(gap: Difference) -> str:
    interval = f" (95% interval {gap.low * 100:+.1f} to {gap.high * 100:+.1f})"
    return f"{gap.change * 100:+.1f}" + interval * gap.has_interval
