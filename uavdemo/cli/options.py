"""The options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
Out = Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)]
Data = Annotated[
    Path, typer.Option(help="A folder, zip, data.yaml or COCO file of labelled pictures.")
]
Split = Annotated[
    str | None, typer.Option(help="train, val or test.  [default: val, if there is one]")
]
Conf = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="The lowest score to keep.  [default: the model's own]"),
]
Size = Annotated[
    int | None, typer.Option(help="See each picture whole, at this long side, instead of tiling.")
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Let a model with layers of its own run its code.")
]
MODEL_HELP = "A shipped model, a checkpoint, an Ultralytics .pt, an .onnx, hf:NAME or file.py:NAME"
