"""The `uavdemo` command: one thin module per job."""

import sys

import typer

from uavdemo.cli.app import app
from uavdemo.cli.batch import compare, predict
from uavdemo.cli.bench import bench, race
from uavdemo.cli.data import data
from uavdemo.cli.evaluate import calibrate, evaluate, rescore, retime
from uavdemo.cli.explain import explain, faithfulness
from uavdemo.cli.export import export
from uavdemo.cli.figure import figure
from uavdemo.cli.models import models
from uavdemo.cli.space import space
from uavdemo.cli.train import ablate, train
from uavdemo.errors import InputError, TrainingDiverged

commands = typer.Typer(
    help="See how and why one drone-picture detector beats another.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
commands.command()(app)
commands.command()(predict)
commands.command()(compare)
commands.command()(figure)
commands.command()(explain)
commands.command("eval")(evaluate)
commands.command()(rescore)
commands.command()(retime)
commands.command()(calibrate)
commands.command()(faithfulness)
commands.command()(models)
commands.command()(train)
commands.command()(ablate)
commands.command()(export)
commands.command()(space)
commands.command()(bench)
commands.command()(race)
commands.add_typer(data, name="data")


def main() -> None:
    try:
        commands(prog_name="uavdemo")
    except (InputError, OSError) as error:
        print(f"uavdemo: {error}", file=sys.stderr)
        sys.exit(2)
    except TrainingDiverged as error:
        print(f"uavdemo: {error}", file=sys.stderr)
        sys.exit(1)
