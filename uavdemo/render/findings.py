"""What a benchmark says, in words and small tables."""

from collections.abc import Sequence
from itertools import groupby

from uavdemo.metrics import published
from uavdemo.metrics.results import METRICS
from uavdemo.models.card import Card, budget_warning
from uavdemo.render.charts.papers import reported_rows
from uavdemo.render.showing import Showing
from uavdemo.render.table import Cell, Table, number, points


def score_table(showing: Showing) -> Table:
    """A row for each model on show, in their order."""
    columns = ["model"]
    for title in METRICS:
        columns += [f"m{title}", *["difference (95% interval)"] * bool(showing.rivals)]
    rows = []
    for name, analysis in showing.analyses.items():
        cells: list[Cell] = [name]
        for metric, ap in enumerate(analysis.ap[0]):
            cells += [points(ap), *[_gap(showing, name, metric)] * bool(showing.rivals)]
        rows.append([*cells, _budget(showing.cards.get(name))])
    return Table(showing.context, [*columns, "training"], rows)


def _gap(showing: Showing, name: str, metric: int) -> str:
    if name == showing.baseline:
        return "baseline"
    gap = showing.difference(name, 0, metric)
    change, low, high = (points(value, "+.1f", "") for value in (gap.change, gap.low, gap.high))
    return f"{change} ({low} to {high})" if low != "" else str(change)


def _budget(card: Card | None) -> str:
    if card is None or not card.training.pixels_seen:
        return "unknown"
    run = card.training
    pixels = f"{run.pixels_seen / 1e9:.3g} billion pixels"
    return f"{pixels} from {run.pictures:,} pictures, {run.recipe} recipe"


def verdicts(showing: Showing) -> list[tuple[str, str]]:
    """Each rival's name with a sentence on mAP50, and on mAP50-95 where that tells otherwise."""
    said = []
    for rival in showing.rivals:
        loose, tight = (showing.difference(rival, 0, metric) for metric in range(len(METRICS)))
        words = loose.in_words(rival, showing.baseline, "mAP50")
        if tight.verdict != loose.verdict:
            words += " " + tight.in_words(rival, showing.baseline, "mAP50-95")
        said.append((rival, words))
    return said


def warnings(showing: Showing) -> list[str]:
    cards = [showing.cards[name] for name in showing.analyses if name in showing.cards]
    return [*filter(None, [budget_warning(cards)]), *showing.benchmark.notes]


def against_papers(showing: Showing) -> str:
    """How our scores stand to the reported ones, and how the training differed."""
    if not (rows := reported_rows(showing)):
        return ""
    gaps = [showing.analyses[name].ap[0, 0] * 100 - row.map50 for name, row in rows.items()]
    cards = [showing.cards[name] for name in rows]
    pictures = [card.training.pictures for card in cards]
    billions = [card.training.pixels_seen / 1e9 for card in cards]
    papers = {row.paper: published.PAPERS[row.paper] for row in rows.values()}
    whole = published.VISDRONE_TRAIN_PICTURES
    theirs = {key: paper.pixels_seen / 1e9 for key, paper in papers.items()}
    if max(gaps) < 0 and max(pictures) < whole and max(billions) < min(theirs.values()):
        standing = (
            f"These models score {_span([-gap for gap in gaps], '.1f')} mAP50 points below what "
            "the papers report, having had less data and less compute."
        )
    else:
        standing = (
            f"These models score {_span(gaps, '+.1f')} mAP50 points against what the papers "
            "report, but neither the training nor the picture size is the same."
        )
    budgets = " and ".join(
        f"{theirs[key]:,.0f} billion in paper {key} ({paper.epochs} epochs at {paper.size} px)"
        for key, paper in papers.items()
    )
    return (
        f"{standing} They learned from {_span(pictures, ',')} pictures, "
        f"{_span([count / whole for count in pictures], '.0%')} of the {whole:,} in VisDrone's "
        f"training set, and saw {_span(billions, '.3g')} billion pixels against {budgets}. "
        f"They see a picture at a long side of {_span([c.input_size for c in cards], '')} px."
    )


def _span(values: Sequence[float], spec: str) -> str:
    return " to ".join(dict.fromkeys(format(value, spec) for value in (min(values), max(values))))


def paper_tables() -> list[Table]:
    columns = [
        "as reported",
        "mAP50",
        "mAP50-95",
        "precision",
        "recall",
        "million parameters",
        "GFLOPs",
        "ms on an A100",
    ]
    return [
        Table(
            f"Paper {paper} ({published.PAPERS[paper].title}), table {table}, on {dataset}",
            columns,
            [
                [
                    entry.row,
                    *map(number, (entry.map50, entry.map50_95, entry.precision, entry.recall)),
                    *(
                        number(value, "g")
                        for value in (entry.parameters_m, entry.gflops, entry.ms_a100)
                    ),
                ]
                for entry in entries
            ],
        )
        for (paper, table, dataset), entries in groupby(
            published.REPORTED, lambda e: (e.paper, e.table, e.dataset)
        )
    ]
