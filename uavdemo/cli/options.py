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
    int | None,
    typer.Option(
        help="Resize each picture to this long side, without tiling.  [default: the model's own]"
    ),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Allow a model file with custom code to run it.")
]
MODEL_HELP = "A shipped model, a checkpoint, an Ultralytics .pt, an .onnx, hf:NAME or file.py:NAME"
