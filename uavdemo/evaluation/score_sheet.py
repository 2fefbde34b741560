"""What `uavdemo eval` prints."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import isnan
from pathlib import Path
from typing import Any

from uavdemo.evaluation.contest import Contest
from uavdemo.evaluation.entrants import Entrant
from uavdemo.metrics.differences import Difference, difference
from uavdemo.metrics.protocols import Protocol
from uavdemo.metrics.results import METRICS
from uavdemo.metrics.scoring import Scores
from uavdemo.models.card import budget_warning
from uavdemo.render.table import Table, pictures, points


@dataclass(frozen=True)
class ScoreSheet:
    contest: Contest
    protocol: Protocol
    scores: dict[str, Scores]
    report: Path | None = None

    @property
    def notes(self) -> list[str]:
        return [*self.contest.notes, *filter(None, [budget_warning(self.contest.cards.values())])]

    def as_json(self) -> dict[str, Any]:
        results: list[dict[str, Any]] = [
            {
                "model": name,
                "map50": each.map50,
                "map50_95": each.map50_95,
                "per_class": each.per_class,
            }
            for name, each in self.scores.items()
        ]
        for result in results[1:]:
            overall, *per_class = (
                self._against_first(result["model"], row) for row in self._rows()
            )
            result["difference"] = {
                "baseline": results[0]["model"],
                **{f"m{key}": value for key, value in overall.items()},
                "per_class": dict(zip(self.contest.dataset.classes, per_class, strict=True)),
            }
        dataset = self.contest.dataset
        return {
            "protocol": self.protocol.name,
            "results": results,
            "data": dataset.name,
            "pictures": len(dataset.annotations),
            "notes": self.notes,
        }

    def as_text(self) -> str:
        dataset, (baseline, *rivals) = self.contest.dataset, self.scores
        rows = [
            [
                "all classes",
                *(points(value) for s in self.scores.values() for value in (s.map50, s.map50_95)),
            ]
        ]
        rows += [
            [
                name,
                *(
                    points(value)
                    for s in self.scores.values()
                    for value in s.per_class[name].values()
                ),
            ]
            for name in dataset.classes
        ]
        columns = ["class", *(f"{name} {metric}" for name in self.scores for metric in METRICS)]
        title = f"{dataset.name}, {pictures(len(dataset.annotations))}; {self.protocol.title}"
        verdicts = [
            self._difference(rival, 0, index).in_words(rival, baseline, f"m{metric}")
            for rival in rivals
            for index, metric in enumerate(METRICS)
        ]
        written = [f"The report is {self.report}"] if self.report else []
        return "\n".join([Table(title, columns, rows).as_text(), *verdicts, *written]).rstrip()

    def _rows(self) -> range:
        return range(1 + len(self.contest.dataset.classes))

    def _difference(self, rival: str, row: int, metric: int) -> Difference:
        analyses = {each.name: each.analyses[self.protocol.name] for each in self.contest.results}
        return difference(next(iter(analyses.values())), analyses[rival], row, metric)

    def _against_first(self, rival: str, row: int) -> dict[str, Any]:
        gaps = {key: self._difference(rival, row, at) for at, key in enumerate(("ap50", "ap50_95"))}
        return {
            key: {name: None if isnan(value) else value for name, value in asdict(gap).items()}
            | {"verdict": gap.verdict}
            for key, gap in gaps.items()
        }


def fill_in(
    contest: Contest, entrants: Sequence[Entrant], protocol: Protocol, out: Path | None
) -> ScoreSheet:
    """Do as much as is asked for: the AP alone, the bootstrap too, or the whole report."""
    if len(entrants) == 1 and not out:
        return ScoreSheet(contest, protocol, dict([contest.score(entrants[0], protocol)]))
    scores = {}
    for entrant in entrants:
        result = contest.judge(entrant, [protocol])
        table = result.analyses[protocol.name].ap
        scores[result.name] = Scores.from_table(protocol.name, contest.dataset.classes, table)
    if not out:
        return ScoreSheet(contest, protocol, scores)
    from uavdemo.render.report import write_report
    from uavdemo.render.showing import Showing

    report = write_report(Showing(contest.benchmark(), contest.cards, protocol), out)
    return ScoreSheet(contest, protocol, scores, report)
