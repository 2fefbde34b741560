"""What one model's panel shows of a comparison, for the drawings and the figure alike."""

from collections import Counter
from dataclasses import dataclass

from uavdemo.comparison.colours import (
    AGREED_COLOUR,
    DISPUTED_COLOUR,
    MATCH_COLOURS,
    SOME_COLOUR,
    box_colours,
)
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.objects import XYXY, Agreement, Match

Entry = tuple[str, str | None]  # a legend's text, and the colour of its swatch


@dataclass(frozen=True)
class Outline:
    object_id: int
    box: XYXY
    colour: str
    bold: bool = False
    dashed: bool = False  # an object that the model lacks


@dataclass(frozen=True)
class Panel:
    outlines: list[Outline]
    legend: list[Entry]


def difference_outlines(comparison: Comparison, model: str) -> Panel:
    """Coloured by who finds each object."""
    is_pair = len(comparison.models) == 2
    own = box_colours(comparison.models)[comparison.models.index(model)] if is_pair else SOME_COLOUR
    colours = {
        Agreement.SOME: own,
        Agreement.ALL: AGREED_COLOUR,
        Agreement.DISPUTED: DISPUTED_COLOUR,
    }
    outlines = [
        Outline(each.id, box.box, colours[each.agreement], bold=each.agreement != Agreement.ALL)
        for each, box in comparison.boxes(model)
    ]
    counts = Counter(each.agreement for each in comparison.shown if model in each.found_by)
    words = (
        f"only {model}" if is_pair else "not all",
        "both" if is_pair else "all",
        "class disputed",
    )
    legend = zip(words, colours.items(), strict=True)
    return Panel(outlines, [(f"{word} {counts[kind]}", colour) for word, (kind, colour) in legend])


def match_outlines(comparison: Comparison, model: str) -> Panel:
    """Coloured by what scoring makes of each box, with the labels that the model misses."""
    outlines = [
        Outline(
            each.id, box.box, MATCH_COLOURS[str(box.match)], bold=box.match == Match.FALSE_ALARM
        )
        for each, box in comparison.boxes(model)
    ]
    missed = comparison.missed(model)
    outlines += [Outline(each.id, each.box, MATCH_COLOURS["miss"], dashed=True) for each in missed]
    kinds = ("hits", "hit"), ("false alarms", "false alarm"), ("misses", "miss")
    legend = zip(kinds, comparison.tally(model), strict=True)
    return Panel(outlines, [(f"{word} {n}", MATCH_COLOURS[kind]) for (word, kind), n in legend])
