import csv
import json
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import uavdemo
from uavdemo.cli import commands
from uavdemo.errors import InputError, TrainingDiverged
from uavdemo.metrics.class_names import ClassMap
from uavdemo.models.card import read_card, weights_path
from uavdemo.models.registry import ARCHITECTURES
from uavdemo.training import loop
from uavdemo.training.ablation_table import ablation_table
from uavdemo.training.ablations import TABLES, table_trainees
from uavdemo.training.job import TrainingJob, run_training
from uavdemo.training.learner import Learner
from uavdemo.training.plan import choose_trainee, make_plan
from uavdemo.training.recipe import FAST_CPU, choose_recipe, with_settings

CPU = torch.device("cpu")
TINY = {"batch": 4, "crop": [96, 64], "finish_batch": 2, "finish_crop": [128, 96]}
TINY_OPTIONS = [word for item in TINY.items() for word in ("--set", "{}={}".format(*item))]


@pytest.fixture(autouse=True)
def plain_torch(monkeypatch):
    monkeypatch.setenv("UAVDEMO_RUNTIME", "torch")


@pytest.fixture(scope="module")
def dataset(squares):
    return uavdemo.read_dataset(squares, "train")


def plan_for(dataset, *models, steps=6, recipe=FAST_CPU, **settings):
    trainees = [choose_trainee(model) for model in models]
    return make_plan(trainees, dataset, with_settings(recipe, TINY | settings), steps)


def assert_same_weights(first, second):
    torch.testing.assert_close(load_file(first), load_file(second), atol=0, rtol=0)


def test_a_run_learns_other_classes_and_leaves_a_usable_checkpoint(squares, tmp_path):
    job = TrainingJob([choose_trainee("yolov8n")], squares, tmp_path, settings=TINY, steps=125)
    card = run_training(job)[0].card
    assert card.scores["coco"]["map50"] > 0.8
    assert card.training.pixels_seen == 110 * 4 * 96 * 64 + 15 * 2 * 128 * 96
    with (tmp_path / "log.csv").open() as file:
        assert list(csv.DictReader(file))[-1]["step"] == "125"
    assert uavdemo.read_image(tmp_path / "curves.png").std() > 0
    found = uavdemo.load(tmp_path / "yolov8n.safetensors")(
        uavdemo.read_image(squares / "images/val/0.png")
    )
    assert len(found) > 0 and set(found.data["class_name"]) <= {"red", "blue"}


def test_a_killed_run_resumes_to_the_very_same_weights(squares, dataset, tmp_path):
    models = ["spdc-yolo-n", "pmse-yolo-n"]  # dropout, and WIoU's running mean
    saving_always = (
        "from uavdemo.training import loop; loop.LOG_EVERY_SECONDS = loop.SAVE_EVERY_SECONDS = 0;"
        "from uavdemo.cli import main; main()"
    )
    options = ["--data", squares, "--out", tmp_path / "cut", "--steps", "12", "--device", "cpu"]
    options += [word for model in models for word in ("--model", model)]
    command = [sys.executable, "-c", saving_always, "train", *options, *TINY_OPTIONS]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (tmp_path / "cut/log.csv").exists():
            time.sleep(0.05)
        time.sleep(0.3)
        process.kill()
    assert 0 < read_card(tmp_path / "cut/pmse-yolo-n.json").training.steps < 12

    loop.train(plan_for(dataset, *models, steps=12), dataset, tmp_path / "cut", CPU, resume=True)
    for model in models:  # alone, too: company makes no difference
        loop.train(plan_for(dataset, model, steps=12), dataset, tmp_path / model, CPU)
        file = f"{model}.safetensors"
        assert_same_weights(tmp_path / "cut" / file, tmp_path / model / file)


def test_a_run_is_never_overwritten_or_resumed_as_something_else(dataset, tmp_path):
    plan = plan_for(dataset, "spc-n", steps=1)
    loop.train(plan, dataset, tmp_path, CPU)
    with pytest.raises(InputError, match="--resume"):
        loop.train(plan, dataset, tmp_path, CPU)
    with pytest.raises(InputError, match="rate"):
        loop.train(plan_for(dataset, "spc-n", rate=0.1), dataset, tmp_path, CPU, resume=True)
    fewer = dataset.subset(list(dataset.annotations)[1:])
    with pytest.raises(InputError, match="training data"):
        loop.train(plan_for(fewer, "spc-n"), fewer, tmp_path, CPU, resume=True)
    assert loop.train(replace(plan, steps=3), dataset, tmp_path, CPU, resume=True).steps == 3


def test_two_runs_started_together_do_not_share_a_folder(dataset, tmp_path, monkeypatch):
    plan, step = plan_for(dataset, "spc-n", steps=1), Learner.step

    def step_while_another_starts(*arguments):
        assert not (tmp_path / "state.pt").exists()
        with pytest.raises(InputError, match="another run"):
            loop.train(plan, dataset, tmp_path, CPU)
        step(*arguments)

    monkeypatch.setattr(Learner, "step", step_while_another_starts)
    assert loop.train(plan, dataset, tmp_path, CPU).steps == 1


@pytest.mark.parametrize("spelling", ["awning_tricycle", "Awning Tricycle"])
def test_fine_tuning_knows_a_class_however_it_is_spelled(spelling):
    learner = Learner(choose_trainee("yolov8n", fine_tune=True), [spelling], FAST_CPU, CPU)
    last = "head.class_towers.1.2.weight"
    shipped = load_file(weights_path("yolov8n"))[last]
    assert torch.equal(learner.network.state_dict()[last][0], shipped[7].float())


def test_a_refused_run_cuts_no_tiles_among_the_users_files(squares, tmp_path):
    (tmp_path / "curves.png").write_text("mine")
    with pytest.raises(InputError, match=r"curves\.png exists"):
        run_training(TrainingJob([choose_trainee("spc-n")], squares, tmp_path, tile=128))
    assert [path.name for path in tmp_path.iterdir()] == ["curves.png"]


def test_a_budget_in_minutes_ends_the_run(dataset, tmp_path):
    plan = replace(plan_for(dataset, "spc-n"), steps=None, minutes=0.005)
    assert loop.train(plan, dataset, tmp_path, CPU).seconds >= 0.3


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_weights(
    dataset, tmp_path, monkeypatch
):
    step = Learner.step

    def poisoned(learner, batch, number, progress):
        if number == 3:
            batch.pictures.fill_(torch.nan)
        step(learner, batch, number, progress)

    monkeypatch.setattr(Learner, "step", poisoned)
    monkeypatch.setattr(loop, "LOG_EVERY_SECONDS", 0)
    with pytest.raises(TrainingDiverged, match=r"spdc-yolo-n.*step 4"):
        loop.train(plan_for(dataset, "spdc-yolo-n"), dataset, tmp_path, CPU)
    path = tmp_path / "spdc-yolo-n.safetensors"
    assert read_card(path).training.steps >= 1
    assert all(tensor.isfinite().all() for tensor in load_file(path).values())


def test_fine_tuning_keeps_the_weights_and_the_classes_it_knows(dataset, tmp_path):
    loop.train(plan_for(dataset, "spc-n", steps=2), dataset, tmp_path, CPU)
    path = tmp_path / "spc-n.safetensors"
    learner = Learner(choose_trainee(str(path)), ["green", "Red", "grey"], FAST_CPU, CPU)
    old, new = load_file(path), learner.network.state_dict()
    stem, last = "backbone.stages.0.0.conv.weight", "head.class_towers.0.2.weight"
    assert torch.equal(new[stem], old[stem].float())
    assert torch.equal(new[last][1], old[last][0].float())

    loop.train(plan_for(dataset, str(path), steps=2), dataset, tmp_path / "tuned", CPU)
    training = read_card(tmp_path / "tuned/spc-n.json").training
    assert (training.started_from, training.earlier) == ("spc-n", read_card(path).training)
    assert training.pixels_seen == 2 * read_card(path).training.pixels_seen

    loop.train(plan_for(dataset, str(path), steps=2, keep_start=0.75), dataset, tmp_path / "b", CPU)
    tuned, blend = (load_file(tmp_path / run / path.name)[stem].float() for run in ("tuned", "b"))
    assert (tuned - old[stem]).abs().max() > 8e-4
    torch.testing.assert_close(blend, 0.75 * old[stem].float() + 0.25 * tuned, atol=2.5e-4, rtol=0)


@pytest.mark.parametrize("frozen", [False, True])
def test_frozen_norms_keep_their_statistics_while_the_weights_learn(frozen, dataset, tmp_path):
    path = weights_path("yolov8n")
    loop.train(plan_for(dataset, str(path), steps=2, freeze_norms=frozen), dataset, tmp_path, CPU)
    old, new = load_file(path), load_file(tmp_path / path.name)
    changed = {key.split(".")[-1] for key in old if not torch.equal(old[key], new[key])}
    assert {"weight", "bias"} <= changed
    assert changed.isdisjoint({"running_mean", "running_var"}) == frozen


@pytest.mark.parametrize("classes", [["red", "blue"], ["parent", "red", "blue"]])
def test_a_run_of_format_1_resumes_also_if_a_class_is_no_longer_read(classes, dataset, tmp_path):
    as_read_then = ClassMap().relabel(dataset, classes)
    loop.train(plan_for(as_read_then, "spc-n", steps=1), as_read_then, tmp_path, CPU)
    state = torch.load(tmp_path / "state.pt") | {"format": 1}
    del state["classes"], state["plan"]["teachers"], state["plan"]["recipe"]["teacher_share"]
    torch.save(state, tmp_path / "state.pt")
    other = replace(dataset, classes=["red", "green"])
    with pytest.raises(InputError, match="training data"):
        loop.train(plan_for(other, "spc-n"), other, tmp_path, CPU, resume=True)
    for steps in (2, 3):
        longer = plan_for(dataset, "spc-n", steps=steps)
        assert loop.train(longer, dataset, tmp_path, CPU, resume=True).steps == steps
    assert read_card(tmp_path / "spc-n.json").classes == classes


@pytest.mark.parametrize(
    ("paper", "settings"),
    [("A", (300, 32, (1024, 640), "sgd", 0.01)), ("B", (100, 8, (640, 640), "adamw", 0.0005))],
)
def test_the_paper_recipe_has_its_papers_settings_and_trains(paper, settings, dataset, tmp_path):
    recipe = choose_recipe("paper", {paper}, "cpu")
    assert (recipe.epochs, recipe.batch, recipe.crop, recipe.optimiser, recipe.rate) == settings
    trainees = [choose_trainee("spc-n")]
    assert make_plan(trainees, dataset, recipe).steps == recipe.epochs * 16 // recipe.batch
    plan = plan_for(dataset, "spc-n", steps=4, recipe=recipe, size=128)
    loop.train(plan, dataset, tmp_path, CPU)
    start = Learner(trainees[0], dataset.classes, recipe, CPU).network.state_dict()
    trained, last = load_file(tmp_path / "spc-n.safetensors"), "head.class_towers.0.2.bias"
    assert trained[last].isfinite().all() and not torch.equal(trained[last], start[last])


def test_two_processes_train_one_model(squares, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launch += [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    options = ["--model", "yolov8s-p3", "--data", squares, "--out", tmp_path, "--steps", "4"]
    command = [*launch, "-m", "uavdemo", "train", *options, "--device", "cpu", *TINY_OPTIONS]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("yolov8s-p3.safetensors") == 1
    training = read_card(tmp_path / "yolov8s-p3.json").training
    assert training.pixels_seen == 4 * 4 * 96 * 64
    assert training.hardware.endswith("in each of 2 processes")


def test_ablate_trains_every_row_alike_and_calls_a_smoke_run_one(squares, tmp_path):
    options = ["--data", str(squares), "--out", str(tmp_path), "--steps", "2", *TINY_OPTIONS]
    result = CliRunner().invoke(commands, ["ablate", "a2", *options], catch_exceptions=False)
    assert result.stdout == (tmp_path / "A2.txt").read_text("utf-8")
    title, _, *rows = result.stdout.splitlines()
    assert title.startswith("SMOKE RUN")
    assert [row.split()[-2] for row in rows][::7] == ["42.1", "46.5"]
    cards = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    assert [card["training"]["steps"] for card in cards] == [2] * 8


@pytest.mark.parametrize("table", TABLES)
def test_every_row_has_an_architecture_and_a_reported_figure(table):
    trainees = table_trainees(table)
    assert {trainee.architecture for trainee in trainees.values()} <= set(ARCHITECTURES)
    rows = ablation_table(table, dict.fromkeys(trainees, read_card("yolov8n"))).rows
    assert [row[0] for row in rows if 30 < row[4] < 50] == list(trainees)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "yolov9"], "no such architecture"),
        (["--model", "yolov8n", "--model", "yolov8n"], "one name"),
        (["--model", "yolov8n", "--model", "yolov8s", "--recipe", "paper"], "both papers"),
        (["--model", "yolov8n", "--set", "speed=3"], "setting speed"),
        (["--model", "yolov8n", "--set", "crop=[100,64]"], "multiple of 32"),
        (["--model", "yolov8n", "--set", "keep_start=0.5"], "only for fine-tuning"),
        (["--model", "yolov8n", "--set", "freeze_norms=true"], "only for fine-tuning"),
        (["--model", "yolov8s", "--prune", "yolov8n"], "wider layers"),
        (["--model", "spdc-yolo-n", "--prune", "spdc-yolo-s"], "wider layers"),
        (["--model", "yolov8n", "--fine-tune", "--prune", "yolov8s"], "its own weights"),
        (["--model", "yolov8n", "--minutes", "0"], "above zero"),
        (["--model", "yolov8n", "--box-loss", "siou"], "no such box loss"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message, squares, tmp_path):
    arguments = ["train", "--data", str(squares), "--out", str(tmp_path / "run"), *options]
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert not (tmp_path / "run").exists()


def test_a_val_split_alone_is_not_trained_on(squares, tmp_path):
    config = tmp_path / "data.yaml"
    config.write_text(f"path: {squares}\nval: images/val\nnames: [red, blue]\n")
    with pytest.raises(InputError, match="no train split"):
        run_training(TrainingJob([choose_trainee("yolov8n")], config, tmp_path / "run", steps=1))
