"""Where a network's blocks and arrows go: a row for each level of the pyramid, left to right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uavdemo.models.blocks import Block

WIDTH, HEIGHT = 66, 44  # of a block
COLUMN, ROW = 86, 76
LEFT, TOP = 34, 28
PARTS = ("backbone", "neck", "head")


@dataclass(frozen=True)
class Placed:
    block: "Block"
    column: int

    @property
    def x(self) -> int:
        return LEFT + self.column * COLUMN

    @property
    def y(self) -> int:
        return row_top(min(self.block.levels))

    @property
    def height(self) -> int:
        return row_top(max(self.block.levels)) - self.y + HEIGHT


@dataclass(frozen=True)
class Diagram:
    placed: list[Placed]
    arrows: list[str]  # SVG paths
    parts: dict[str, int]  # where each begins

    @property
    def size(self) -> tuple[int, int]:
        return max(each.x for each in self.placed) + WIDTH + 4, max(self.rows.values()) + HEIGHT + 4

    @property
    def rows(self) -> dict[int, int]:
        return {level: row_top(level) for each in self.placed for level in each.block.levels}


def row_top(level: int) -> int:
    return TOP + (level - 1) * ROW


def lay_out(blocks: Sequence["Block"]) -> Diagram:
    placed: dict[str, Placed] = {}
    free: dict[int, int] = {}  # the next column of each row
    parts = {}
    for part in PARTS:
        start = max(free.values(), default=0)
        parts[part] = LEFT + start * COLUMN
        for block in (each for each in blocks if each.path.startswith(part)):
            # In the backbone each row starts at the left again, like a line of text.
            after = [placed[path].column for path in block.sources if part != "backbone"]
            column = max(start, *after, *(free.get(level, 0) for level in block.levels))
            placed[block.path] = Placed(block, column)
            free |= dict.fromkeys(block.levels, column + 1)
    everything = list(placed.values())
    arrows = [
        _arrow(placed[path], each, everything)
        for each in everything
        for path in sorted(each.block.sources)
    ]
    return Diagram(everything, arrows, parts)


def _arrow(source: Placed, target: Placed, everything: Sequence[Placed]) -> str:
    if shared := set(source.block.levels) & set(target.block.levels):
        top, between = row_top(min(shared)), range(source.column + 1, target.column)
        if not any(
            each.column in between and shared & set(each.block.levels) for each in everything
        ):
            return f"M{source.x + WIDTH},{top + HEIGHT // 2}H{target.x}"
        start, end, lift = source.x + WIDTH - 8, target.x + 8, top - 8 - 4 * len(between)
        return f"M{start},{top}C{start},{lift} {end},{lift} {end},{top}"
    down = target.y > source.y
    leave = source.y + source.height * down
    arrive = target.y + target.height * (not down)
    start, end, middle = source.x + WIDTH // 2, target.x + WIDTH // 2, (leave + arrive) // 2
    return f"M{start},{leave}C{start},{middle} {end},{middle} {end},{arrive}"
