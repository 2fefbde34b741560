"""`uavdemo app`: the web app."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from uavdemo.cli.options import MODEL_HELP, Trust
from uavdemo.errors import InputError


def app(
    examples: Annotated[
        Path | None,
        typer.Option(
            help="Show this folder's pictures as the examples.", exists=True, file_okay=False
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="A labelled dataset for the Benchmark tab.", exists=True)
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", help=f"{MODEL_HELP}, to list in every tab; may be repeated."),
    ] = None,
    trust: Trust = False,
) -> None:
    """Start the web app. GRADIO_SERVER_NAME and GRADIO_SERVER_PORT choose its address."""
    from uavdemo.ui.app import serve
    from uavdemo.ui.models import offer
    from uavdemo.ui.settings import Settings

    settings = replace(Settings.from_environment(examples, data), trust=trust)
    if settings.hosted and (trust or models):
        raise InputError("--trust and --model are for an app that only this machine can reach")
    offer(models or [], settings)
    serve(settings)
