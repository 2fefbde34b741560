"""One of the papers' tables, trained under one budget and set beside the reported figures."""

from uavdemo.metrics.published import Reported, reported_table
from uavdemo.models.card import Card
from uavdemo.render.table import Table, number, points

# Below this no model is past its first learning, and the order of the rows is noise.
SMOKE_PIXELS = 10**9
# The tables that print the rows which a table shares with another.
_ALSO_IN = {"A": 7, "B": 2}


def ablation_table(table: str, cards: dict[str, Card]) -> Table:
    """`cards` are by the row's name in the paper."""
    paper = table[0]
    reported: dict[str, Reported] = reported_table(paper, _ALSO_IN[paper])
    reported |= reported_table(paper, int(table[1:]))
    first = next(iter(cards.values()))
    run, scores = first.training, first.scores
    title = (
        f"Paper {paper}, table {table[1:]}. Ours: {run.pixels_seen / 1e9:.3g} billion pixels of "
        f"{run.data} each, {run.recipe} recipe, scored on {scores['data']} by the coco protocol. "
        "Paper: as reported, on VisDrone val."
    )
    if run.pixels_seen < SMOKE_PIXELS:
        title = f"SMOKE RUN, too short to be a result. {title}"
    rows = [
        [
            row,
            card.name,
            points(card.scores["coco"]["map50"]),
            points(card.scores["coco"]["map50_95"]),
            number(reported[row].map50),
            number(reported[row].map50_95),
        ]
        for row, card in cards.items()
    ]
    columns = ["row", "checkpoint", "our mAP50", "our mAP50-95", "paper mAP50", "paper mAP50-95"]
    return Table(title, columns, rows)
