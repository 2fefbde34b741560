"""`uavdemo export`."""

from typing import Annotated

import typer

from uavdemo.cli.options import Out


def export(
    model: Annotated[str, typer.Option(help="A model's name or a checkpoint's path.")],
    kind: Annotated[str, typer.Option("--format", help="onnx or openvino.")],
    out: Out,
    shape: Annotated[
        tuple[int, int] | None,
        typer.Option(
            metavar="HEIGHT WIDTH", help="The input's size.  [default: 16:9 at the model's size]"
        ),
    ] = None,
) -> None:
    """Write a model as ONNX or OpenVINO, for other runtimes."""
    from uavdemo.inference.export import export_model

    print(export_model(model, kind, out, shape))
