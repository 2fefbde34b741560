"""The Models tab's layout, and its one handler."""

from functools import cache
from typing import Any

import gradio as gr

from uavdemo.metrics.published import BASELINES
from uavdemo.models.card import Card, read_card, shipped_models
from uavdemo.models.registry import PRUNED_FROM
from uavdemo.ui.about import about
from uavdemo.ui.assets import render
from uavdemo.ui.handlers import PRIVATE, dimming
from uavdemo.ui.models import DEFAULT_MODELS
from uavdemo.ui.networks import diagram
from uavdemo.ui.networks.changes import Change, changes, dropped
from uavdemo.ui.shell import Shell


def build(shell: Shell) -> None:
    names = list(_cards())
    first = DEFAULT_MODELS[1] if DEFAULT_MODELS[1] in names else next(iter(names), None)
    chosen = gr.Radio(names, value=first, label="Network")
    drawing = gr.HTML(
        elem_id="networks", elem_classes="results", js_on_load=None, apply_default_css=False
    )
    options: dict[str, Any] = PRIVATE | dimming(drawing) | {"trigger_mode": "always_last"}
    gr.on([shell.tabs["Models"].select, chosen.change], networks_html, chosen, drawing, **options)


@cache
def networks_html(architecture: str | None) -> str:
    """The network and, unless it is YOLOv8 itself, the YOLOv8 that it changes."""
    from uavdemo.models.blocks import trace_blocks

    if not architecture:
        return "<p>No models come with this copy.</p>"
    baseline = (BASELINES | PRUNED_FROM).get(architecture)
    blocks = trace_blocks(architecture)
    sides: list[tuple[str, list, dict[str, Change]]] = [(architecture, blocks, {})]
    if baseline:
        stock = trace_blocks(baseline)
        sides = [
            (baseline, stock, dropped(stock, blocks)),
            (architecture, blocks, changes(blocks, stock)),
        ]
    changed: dict[Change, list] = {}
    for _, each, marks in reversed(sides):
        for block in (block for block in each if block.path in marks):
            changed.setdefault(marks[block.path], []).append(block)
    return render(
        "networks.html",
        networks=[_network(*side) for side in sides],
        changed=changed,
        block_size=(diagram.WIDTH, diagram.HEIGHT),
    )


def _network(name: str, blocks: list, marks: dict[str, Change]) -> dict[str, Any]:
    from uavdemo.models.size import architecture_size

    card = _cards().get(name)
    return {
        "name": name,
        "about": card and about(card),
        "size": architecture_size(name),
        "diagram": diagram.lay_out(blocks),
        "marks": marks,
    }


def _cards() -> dict[str, Card]:
    """The first shipped model of each architecture."""
    cards: dict[str, Card] = {}
    for card in map(read_card, shipped_models()):
        cards.setdefault(card.architecture, card)
    return cards
