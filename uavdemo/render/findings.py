"""What a report says in words."""

from dataclasses import replace
from types import SimpleNamespace

from uavdemo.metrics.differences import (
    FEW_OBJECTS,
    Difference,
    at_latency,
    difference,
    rare_classes,
)
from uavdemo.metrics.results import AP50_95, Result
from uavdemo.metrics.subsets import ALL
from uavdemo.models.card import budget_warning
from uavdemo.render.report import Report, size_in_words

_SHARED_FLIGHTS = (
    "HIT-UAV's splits share flights, so these scores flatter any model that was trained on it."
)
_AT_EQUAL_TIME = {"better": "beats", "worse": "loses to", "within noise": "ties with"}


def differences(report: Report) -> list[tuple[str, str]]:
    """Each rival's name with a sentence on mAP50, and on mAP50-95 where that tells otherwise."""
    said = []
    for each in report.by_size():
        size = each.common_size
        at = f"At {size}, " if size and size[0].isdigit() else ""
        for name, baseline in each.baselines.items():
            pair = each.label(name), each.label(baseline)
            loose, tight = each.difference(name), each.difference(name, 0, AP50_95)
            words = at + loose.in_words(*pair, "mAP50")
            if tight.verdict != loose.verdict:
                words += " " + tight.in_words(*pair, "mAP50-95")
            said.append((name, words))
    return list(dict.fromkeys(said))


def method(report: Report) -> str:
    flights = report.result_of(report.shown[0]).flights
    count = flights.max() + 1
    grouped = f"{count:,} flights (groups of frames from one recording, told by their file names)"
    units = grouped if count < len(flights) else "pictures"
    repeats = [report.difference(name).over_seeds for name in report.baselines]
    luck = "They do not cover the variation between training runs."
    if any(repeats):
        luck = "They are widened by the spread over seeds"
        luck += "." if all(repeats) else ", where either model has several."
    return f"Intervals come from a paired bootstrap over {units}. {luck}"


def repeated(report: Report) -> list[str]:
    """Which models are means over training runs."""
    means = [
        f"{report.called(name)} ({', '.join(map(str, seeds))})"
        for name in dict.fromkeys([*report.shown, *report.baselines.values()])
        if (seeds := report.result_of(name).seeds)
    ]
    return [
        f"Means ± standard deviations over seeds: {', '.join(means)}. F1, the confidence, errors, "
        "counts and time are the first seed's."
    ] * bool(means)


def warnings(report: Report) -> list[str]:
    """With what scoring had to assume."""
    return [*unfair(report), *report.evaluation.notes]


def unfair(report: Report, sizes: bool = True) -> list[str]:
    """What the models on show differ in, besides their architectures, or are flattered by."""
    names = dict.fromkeys([*report.shown, *report.baselines.values()])
    trained = [
        SimpleNamespace(name=report.called(name), training=report.training(name)) for name in names
    ]
    notes = [*(_unequal_sizes(report) if sizes else ()), *_taught(report), budget_warning(trained)]
    return [*filter(None, notes), *[_SHARED_FLIGHTS] * report.is_hit_uav]


def _taught(report: Report) -> list[str]:
    return [
        f"{report.called(name)} belongs to no paper: it learned from a teacher, on another budget."
        for name in report.shown
        if name in report.cards and report.cards[name].training.teachers
    ]


def _unequal_sizes(report: Report) -> list[str]:
    for each in report.by_size():
        if not each.common_size:
            kind = "Unequal" if all(r.run for r in each.results.values()) else "Unequal or unknown"
            sizes = ", ".join(each.results)
            return [f"{kind} input sizes, which alone can make a large difference: {sizes}."]
    return []


def at_equal_time(report: Report) -> list[str]:
    """For each rival, how it stands to its baseline run at the size that takes as long."""
    said = []
    for name, baseline in report.baselines.items():
        ours, theirs = report.curves[name], report.curves[baseline]
        runs = [result.run for result in (*ours, *theirs)]
        timings = {run and run.timed_at for run in runs}
        if len(theirs) < 2 or not all(runs):
            continue
        if len(timings) > 1 or None in timings:
            pair = f"{report.called(name)} and {report.called(baseline)}"
            said.append(f"{pair} were not timed together; `uavdemo retime` does that.")
            continue
        gaps: dict[str, Difference] = {}
        outside = []
        for result in ours:
            assert result.run and result.run.latency_ms
            if equal := at_latency(theirs, result.run.latency_ms):
                place = f"{size_in_words(result)} ({result.run.latency_ms:.0f} ms)"
                gaps[place] = difference(equal, result)
            else:
                outside.append(size_in_words(result))
        words = _equal_time_sentence(report.called(name), report.called(baseline), gaps)
        if gaps and outside:
            words += f" At {' and '.join(outside)}, no size of the baseline takes a similar time."
        alike = len({run and run.timed_runtime for run in runs}) == 1
        said.append(words + ("" if alike else " They ran on different runtimes."))
    return said


def _equal_time_sentence(rival: str, baseline: str, gaps: dict[str, Difference]) -> str:
    if not gaps:
        return f"No size of {rival} takes a time within the range of {baseline}'s sizes."
    verdicts = {gap.verdict for gap in gaps.values()}
    verb = _AT_EQUAL_TIME.get(verdicts.pop()) if len(verdicts) == 1 else None
    figures = [f"{gap.change * 100:+.1f} at {place}" for place, gap in gaps.items()]
    if verb:
        return f"At equal time {rival} {verb} {baseline}: mAP50 {', '.join(figures)}."
    each = (f"{figure}, {gap.verdict}" for figure, gap in zip(figures, gaps.values(), strict=True))
    return f"At equal time, {rival} against {baseline}: mAP50 {'; '.join(each)}."


def rare_in_words(report: Report, subset: str) -> str | None:
    """A warning if the subset's mean gives a class of a few objects the weight of a large one."""
    if not (rare := _rare_classes(report, subset)):
        return None
    classes = report.evaluation.classes
    counts = ", ".join(f"{classes[index]} {count}" for index, count in list(rare.items())[:10])
    return f"† {subset}: the mean includes classes with under {FEW_OBJECTS} objects ({counts})."


def _rare_classes(report: Report, subset: str) -> dict[int, int]:
    result = report.result_of(report.shown[0])
    return rare_classes(result, subset) if not report.row and subset in result.subsets else {}


def few_objects(report: Report, subset: str) -> str | None:
    """`rare_in_words`, with the differences that are left without those classes."""
    if not (words := rare_in_words(report, subset)):
        return None
    rare = _rare_classes(report, subset)

    def without(name: str) -> Result:
        result = report.result_of(name)
        subsets = {key: result.subsets[key] for key in (ALL, subset)}
        return replace(result, subsets=subsets).without(rare)

    gaps = {
        name: difference(without(baseline), without(name), subset=subset)
        for name, baseline in report.baselines.items()
    }
    changes = [
        f"{report.label(name)} {gap.change * 100:+.1f} ({gap.verdict})"
        for name, gap in gaps.items()
        if gap.verdict != "absent"
    ]
    return f"{words} Without them: {', '.join(changes)}." if changes else words
