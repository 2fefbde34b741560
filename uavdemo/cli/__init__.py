"""The `uavdemo` command: one thin module per job."""

import atexit
import gc
import sys
from collections import defaultdict
from typing import Any

import typer
from typer.core import TyperGroup

from uavdemo.cli.app import app
from uavdemo.cli.batch import compare, predict
from uavdemo.cli.bench import bench, race
from uavdemo.cli.data import data
from uavdemo.cli.evaluate import evaluate
from uavdemo.cli.explain import explain, faithfulness
from uavdemo.cli.export import export
from uavdemo.cli.figure import figure
from uavdemo.cli.models import models
from uavdemo.cli.rescore import calibrate, rescore, retime
from uavdemo.cli.space import space
from uavdemo.cli.train import ablate, train
from uavdemo.errors import InputError, TrainingDiverged

MAINTAINERS = "Commands for maintainers"


class _Sections(TyperGroup):
    """Typer's own panels need Rich, which would double the time of --help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name, command in self.commands.items():
            title = getattr(command, "rich_help_panel", None) or "Commands"
            sections[title].append((name, command.get_short_help_str(limit=200)))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


commands = typer.Typer(
    cls=_Sections,
    help="See how and why one drone-picture detector beats another.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
commands.command()(app)
commands.command()(compare)
commands.command()(predict)
commands.command()(explain)
commands.command()(figure)
commands.command("eval")(evaluate)
commands.command()(models)
commands.command()(train)
commands.command()(ablate)
commands.command()(rescore)
commands.command()(calibrate)
commands.command()(export)
commands.command()(space)
commands.add_typer(data, name="data")
commands.command(rich_help_panel=MAINTAINERS)(retime)
commands.command(rich_help_panel=MAINTAINERS)(faithfulness)
commands.command(rich_help_panel=MAINTAINERS)(bench)
commands.command(rich_help_panel=MAINTAINERS)(race)


def main() -> None:
    # A full collection walks every library's objects, for a quarter of a second. Make it rare.
    gc.set_threshold(2000, 10, 50)
    atexit.register(gc.freeze)  # or a last collection takes a sixth of a short command's time
    try:
        commands(prog_name="uavdemo")
    except (InputError, OSError) as error:
        print(f"uavdemo: {error}", file=sys.stderr)
        sys.exit(2)
    except TrainingDiverged as error:
        print(f"uavdemo: {error}", file=sys.stderr)
        sys.exit(1)
