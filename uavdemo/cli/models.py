"""`uavdemo models`."""

import json

from uavdemo.cli.options import AsJson


def models(
    as_json: AsJson = False,
) -> None:
    """List the architectures, their sizes, and which come with trained weights."""
    from uavdemo.models.card import shipped_models
    from uavdemo.models.registry import ARCHITECTURES
    from uavdemo.models.size import architecture_size
    from uavdemo.render.table import Table, number

    trained = shipped_models()
    rows = [(name, *architecture_size(name), name in trained) for name in ARCHITECTURES]
    columns = ["name", "parameters", "gflops", "trained"]
    if as_json:
        print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows]))
        return
    cells = [
        [name, number(parameters, ",.0f"), number(gflops, ".2f"), "yes" if shipped else "no"]
        for name, parameters, gflops, shipped in rows
    ]
    others = [name for name in trained if name not in ARCHITECTURES]
    notes = [f"Also trained: {', '.join(others)}."] * bool(others)
    title = "After fusing, for 10 classes; GFLOPs at 640×640"
    print(Table(title, columns, cells, notes).as_text(), end="")
