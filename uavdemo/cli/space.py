"""`uavdemo space`."""

from pathlib import Path
from typing import Annotated

import typer


def space(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.", file_okay=False)],
    push: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Also upload it to this Space.")
    ] = None,
) -> None:
    """Write a folder that is a working Hugging Face Space."""
    from uavdemo.space import push_space, write_space

    write_space(folder)
    print(push_space(folder, push) if push else folder)
