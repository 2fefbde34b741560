"""`uavdemo space`."""

from pathlib import Path
from typing import Annotated

import typer

from uavdemo.errors import InputError


def space(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.", file_okay=False)],
    push: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Also upload it to this Space.")
    ] = None,
    hardware: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="With --push: such as cpu-basic or t4-small, which cost money. By default a new"
            " Space gets ZeroGPU (zero-a10g), and an existing one keeps what it has.",
        ),
    ] = None,
) -> None:
    """Write a folder that is a working Hugging Face Space."""
    from uavdemo.space import push_space, write_space

    if hardware and not push:
        raise InputError("--hardware goes with --push: the folder is the same for any hardware")
    write_space(folder)
    print(push_space(folder, push, hardware) if push else folder)
