"""`uavdemo train` and `uavdemo ablate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uavdemo.errors import InputError

Data = Annotated[Path, typer.Option(help="A dataset with a train and, optionally, a val split.")]
Out = Annotated[Path, typer.Option(help="The run's folder.", file_okay=False)]
RecipeName = Annotated[str, typer.Option(help="fast, paper, paper-a or paper-b.")]
Minutes = Annotated[float | None, typer.Option(help="Stop after this much training time.")]
Steps = Annotated[int | None, typer.Option(help="Stop after this many steps.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", help="Change the recipe: rate=0.001, crop=[512,512]; may be repeated."),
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
            help="An architecture, or a checkpoint's path to fine-tune. Repeat it to train "
            "several side by side on the same batches.",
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
) -> None:
    """Train models, and score them if there is a val split."""
    from uavdemo.training.job import TrainingJob, run_training
    from uavdemo.training.plan import choose_trainee

    trainees = [choose_trainee(model, box_loss, fine_tune, parent) for model in models]
    job = TrainingJob(
        trainees,
        data,
        out,
        recipe,
        _parse(settings),
        steps,
        minutes,
        tile,
        device,
        resume,
        compiled,
        teachers=tuple(teachers or ()),
    )
    for card in run_training(job):
        line = (
            f"{out / card.name}.safetensors: {card.training.pixels_seen / 1e9:.3g} billion pixels"
        )
        if coco := card.scores.get("coco"):
            line += f", mAP50 {coco['map50']:.1%}, mAP50-95 {coco['map50_95']:.1%} (coco protocol)"
        print(line)


def ablate(
    table: Annotated[str, typer.Argument(help="A2, A5, B5 or B6: the paper and its table.")],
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
) -> None:
    """Train every row of a paper's table on the same batches, and set ours beside theirs."""
    from uavdemo.data.result_files import check_replaceable, write_result
    from uavdemo.training.ablation_table import ablation_table
    from uavdemo.training.ablations import table_trainees
    from uavdemo.training.job import TrainingJob, run_training

    table = table.upper()
    rows = table_trainees(table)
    check_replaceable([out / f"{table}.txt", out / f"{table}.tex"])
    job = TrainingJob(
        list(rows.values()),
        *(data, out, recipe, _parse(settings), steps, minutes, tile, device, resume, compiled),
        needs_val=True,
    )
    if cards := run_training(job):
        result = ablation_table(table, dict(zip(rows, cards, strict=True)))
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
