"""`uavdemo train` and `uavdemo ablate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uavdemo.cli.options import Trust
from uavdemo.errors import InputError

Data = Annotated[Path, typer.Option(help="A dataset with a train and, optionally, a val split.")]
Out = Annotated[Path, typer.Option(help="The run's folder.", file_okay=False)]
RecipeName = Annotated[str, typer.Option(help="fast, paper, paper-a or paper-b.")]
Minutes = Annotated[float | None, typer.Option(help="Stop after this much training time.")]
Steps = Annotated[int | None, typer.Option(help="Stop after this many batches.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        help="Change the recipe, as in batch=4 or rate=0.001 (the learning rate); may be repeated.",
    ),
]
Tile = Annotated[
    int | None,
    typer.Option(help="Cut pictures into tiles of this side.  [default: 1024 for DOTA, else 0]"),
]
Device = Annotated[str | None, typer.Option(help="cuda, mps or cpu.  [default: the fastest]")]
Compiled = Annotated[
    bool, typer.Option("--compile", help="Spend minutes on torch.compile, for long GPU runs.")
]


def train(
    models: Annotated[
        list[str],
        typer.Option(
            "--model",
            help="An architecture, an Ultralytics .yaml, or a checkpoint's path to fine-tune. "
            "Repeat it to train several side by side on the same batches.",
        ),
    ],
    data: Data,
    out: Out,
    recipe: RecipeName = "fast",
    minutes: Minutes = None,
    steps: Steps = None,
    resume: Resume = False,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Start from the shipped weights of each --model.")
    ] = False,
    parent: Annotated[
        str | None,
        typer.Option("--prune", help="Start from this wider YOLOv8, pruned to each --model."),
    ] = None,
    teachers: Annotated[
        list[str] | None,
        typer.Option("--teacher", help="A trained model to distil; may be repeated."),
    ] = None,
    box_loss: Annotated[
        str | None,
        typer.Option(
            help="ciou, diou, giou, eiou, shape-iou, inner-ciou, inner-diou or wiouv3.  "
            "[default: the model's paper's]"
        ),
    ] = None,
    settings: Settings = None,
    tile: Tile = None,
    device: Device = None,
    compiled: Compiled = False,
    seeds: Annotated[int, typer.Option(min=1, help="Repeat the run with this many seeds.")] = 1,
    names: Annotated[
        list[str] | None, typer.Option("--name", help="What to call each new model, in order.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Train models, and score them if there is a val split."""
    from uavdemo.training.job import TrainingJob, run_seeds
    from uavdemo.training.outcome import seeds_table
    from uavdemo.training.plan import choose_trainee, named

    trainees = [choose_trainee(model, box_loss, fine_tune, parent, trust) for model in models]
    job = TrainingJob(
        named(trainees, names or []),
        *(data, out, recipe, _parse(settings), steps, minutes, tile, device, resume, compiled),
        teachers=tuple(teachers or ()),
        trust=trust,
    )
    runs = []
    for outcomes in run_seeds(job, seeds):
        print(*(outcome.as_text() for outcome in outcomes), sep="", end="")
        runs.append(outcomes)
    if len(runs) > 1 and runs[0][0].card.scores:
        print(seeds_table(runs).as_text(), end="")


def ablate(
    table: Annotated[
        str, typer.Argument(help="A paper's table (A2, A5, B5 or B6), or a .yaml of your own rows.")
    ],
    data: Data,
    out: Out,
    recipe: RecipeName = "fast",
    minutes: Minutes = None,
    steps: Steps = None,
    resume: Resume = False,
    settings: Settings = None,
    tile: Tile = None,
    device: Device = None,
    compiled: Compiled = False,
    trust: Trust = False,
) -> None:
    """Train an ablation table on the same batches, and print it beside the paper's scores."""
    from uavdemo.data.result_files import check_replaceable, write_result
    from uavdemo.training.ablation_table import ablation_table, own_table
    from uavdemo.training.ablations import own_trainees, table_trainees
    from uavdemo.training.job import TrainingJob, run_training
    from uavdemo.training.ultralytics_network import is_yaml

    own = is_yaml(table)
    rows = own_trainees(Path(table), trust) if own else table_trainees(table.upper())
    table = Path(table).stem if own else table.upper()
    check_replaceable([out / f"{table}.txt", out / f"{table}.tex"])
    job = TrainingJob(
        list(rows.values()),
        *(data, out, recipe, _parse(settings), steps, minutes, tile, device, resume, compiled),
        needs_val=True,
        trust=trust,
    )
    if outcomes := run_training(job):
        cards = {row: outcome.card for row, outcome in zip(rows, outcomes, strict=True)}
        result = own_table(table, cards) if own else ablation_table(table, cards)
        write_result(out / f"{table}.txt", result.as_text())
        result.save(out / f"{table}.tex")
        print(result.as_text(), end="")


def _parse(settings: list[str] | None) -> dict[str, Any]:
    import yaml

    parsed = {}
    for setting in settings or []:
        key, _, value = setting.partition("=")
        try:
            parsed[key.strip().replace("-", "_")] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise InputError(
                f"--set {setting}: write it like rate=0.001 or crop=[512,512]"
            ) from None
    return parsed
