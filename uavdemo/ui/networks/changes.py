"""Which blocks of a network are not YOLOv8's, and what each is for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from uavdemo.models.blocks import Block


class Change(NamedTuple):
    name: str
    colour: str
    sentence: str


CGB = Change(
    "CGB",
    "#E69F00",
    "Halves the map as the strided Conv did, then mixes each place with its surroundings and with "
    "the whole picture, so that a small object keeps its context.",
)
PPA = Change(
    "C2f-PPA",
    "#22DD77",
    "Each bottleneck of C2f becomes patch-aware attention, which adds 2×2 and 4×4 patch summaries "
    "to a chain of convolutions, and weighs channels and places.",
)
SBA = Change(
    "SBA",
    "#00CCCC",
    "Joins a deep and a shallow map through gates instead of stacking them, so that each fills in "
    "where the other is weak.",
)
DYHEAD = Change(
    "DyHead",
    "#DD7788",
    "Refines the levels before the head, with deformable sampling and attention over scale and "
    "task.",
)
PMSE = Change(
    "PMSE",
    "#8866EE",
    "A dilated, a deformable and a pooled branch each summarise the map, and together weigh its "
    "channels.",
)
SCFPN = Change(
    "SCFPN",
    "#56B4E9",
    "The neck: each Fusion node takes a learned weighted mean of maps, also from the finer level "
    "above it, and the Convs bring those maps to one width and size.",
)
FINER_HEAD = Change(
    "A finer head", "#E69F00", "Predicts from a finer map than YOLOv8, for the smallest objects."
)
RESIZED = Change("Resized", "#9aa3b0", "YOLOv8's own kind of block, at other widths.")
DROPPED = Change(
    "Dropped",
    "#E5484D",
    "YOLOv8's blocks at a level that this network lacks or does not predict from.",
)
_BY_KIND = {change.name: change for change in (CGB, PPA, SBA, DYHEAD, PMSE)}


def changes(blocks: Sequence["Block"], baseline: Sequence["Block"]) -> dict[str, Change]:
    """By the block's path."""
    stock = {(block.kind, block.levels, block.parameters) for block in baseline}
    has_scfpn = any(block.kind == "Fusion" for block in blocks)
    found = {}
    for block in blocks:
        if block.kind in _BY_KIND:
            found[block.path] = _BY_KIND[block.kind]
        elif has_scfpn and block.path.startswith("neck."):
            found[block.path] = SCFPN
        elif block.kind == "Detect" and block.levels < min(_heads(baseline)):
            found[block.path] = FINER_HEAD
        elif (block.kind, block.levels, block.parameters) not in stock:
            found[block.path] = RESIZED
    return found


def dropped(baseline: Sequence["Block"], blocks: Sequence["Block"]) -> dict[str, Change]:
    levels = {block.levels for block in blocks}
    return {
        block.path: DROPPED
        for block in baseline
        if block.levels not in (_heads(blocks) if block.kind == "Detect" else levels)
    }


def _heads(blocks: Sequence["Block"]) -> set[tuple[int, ...]]:
    return {block.levels for block in blocks if block.kind == "Detect"}
