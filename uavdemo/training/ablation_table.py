"""An ablation's scores under one budget and, for a paper's, the reported figures."""

from dataclasses import replace

from uavdemo.metrics.published import Reported, reported_table
from uavdemo.models.card import Card, budget_warning, describe_pixels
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
    ours = own_table(f"Paper {paper}, table {table[1:]}", cards)
    return replace(
        ours,
        title=f"{ours.title} Paper: as reported, on VisDrone val.",
        columns=[*ours.columns, "paper mAP50", "paper mAP50-95"],
        rows=[
            [*cells, number(reported[row].map50), number(reported[row].map50_95)]
            for row, cells in zip(cards, ours.rows, strict=True)
        ],
    )


def own_table(name: str, cards: dict[str, Card]) -> Table:
    first = next(iter(cards.values()))
    run = first.training
    title = (
        f"{name}. Ours: {describe_pixels(run.pixels_seen)} of {run.data} each, "
        f"{run.recipe} recipe, scored on {first.scores['data']} at {first.input_size} px by the "
        "coco protocol."
    )
    if run.pixels_seen < SMOKE_PIXELS:
        title = f"SMOKE RUN, too short to be a result. {title}"
    if warning := budget_warning(cards.values()):  # a row started from trained weights
        title = f"{warning} {title}"
    rows = [
        [row, card.name, *(points(card.scores["coco"][each]) for each in ("map50", "map50_95"))]
        for row, card in cards.items()
    ]
    return Table(title, ["row", "checkpoint", "our mAP50", "our mAP50-95"], rows)
