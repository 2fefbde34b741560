from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import uavdemo
from uavdemo.cli import commands
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.examples import STREET
from uavdemo.errors import InputError
from uavdemo.inference.graph import as_input
from uavdemo.models.card import budget_warning, read_card
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.models.distilled import distilled_yolo
from uavdemo.models.registry import ARCHITECTURES
from uavdemo.training import crops, loop
from uavdemo.training.box_losses import BoxLoss
from uavdemo.training.loss import detection_loss
from uavdemo.training.mimicry import Student
from uavdemo.training.plan import choose_trainee, make_plan
from uavdemo.training.pruning import prune
from uavdemo.training.recipe import Recipe
from uavdemo.training.teacher import Teacher, ask_teachers
from uavdemo.training.trainee import Trainee

PICTURE, CLASSES = Path("a.jpg"), ["car", "van", "boat"]
CAR, BOAT, UNLABELLED, FAINT, IGNORED = ([x, 0, x + 20, 20] for x in range(0, 250, 50))


def test_targets_mix_the_labels_with_the_teachers_mean_scores():
    labels = make_detections([CAR, BOAT], [0, 2], CLASSES)
    dataset = Dataset("", "", CLASSES, {PICTURE: labels}, {PICTURE: np.array([IGNORED])})
    first = make_detections(
        [CAR, CAR, UNLABELLED, FAINT, IGNORED],
        [1, 0, 0, 0, 0],
        ["Van", "car"],
        [0.8, 0.2, 0.6, 0.05, 0.9],
    )
    second = make_detections([CAR, UNLABELLED], [0, 1], ["car", "dog"], [0.4, 0.9])
    known = np.array([[True, True, False], [True, False, False]])
    teacher = Teacher([{PICTURE: first}, {PICTURE: second}], known, share=0.5)
    boxes, classes, scores = teacher.targets(dataset, PICTURE)
    assert (boxes.tolist(), classes.tolist()) == ([CAR, BOAT, UNLABELLED], [0, 2, 1])
    np.testing.assert_allclose(scores, [[0.8, 0.1, 0], [0, 0, 1], [0, 0.3, 0]], atol=1e-6)


def test_certain_targets_give_the_loss_of_plain_labels(lively_network):
    network = lively_network("distilled-yolo-n", 3)
    logits = network(torch.rand(1, 3, 64, 96))
    objects = torch.tensor([[0.0, 2, 8, 8, 60, 50], [0, 0, 40, 10, 90, 60]])

    def loss(*scores):
        rows = torch.cat([objects, *scores], 1)
        return detection_loss(logits, rows, network.head, (64, 96), BoxLoss("ciou"), 8)

    certain = torch.eye(3)[[2, 0]]
    torch.testing.assert_close(loss(certain), loss())
    assert loss(0.5 * certain + 0.1)[1] != loss()[1]


def test_a_pruned_network_answers_like_its_parent_before_any_training():
    street = as_input(uavdemo.read_image(STREET.picture)[None])
    windows = street.unfold(2, 160, 300).unfold(3, 160, 300).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)
    parent, network = load_checkpoint("yolov8n")[0], ARCHITECTURES["yolov8n"].build(10)
    narrow = distilled_yolo(10, (16, 32, 64, 96, 128), (64, 96, 96), 48)
    prune(narrow, parent, list(windows.split(16)))
    with torch.no_grad():
        wanted, pruned, untrained = (
            each.eval()(windows).classes.sigmoid().amax(2).flatten()
            for each in (parent, narrow, network)
        )
    assert np.corrcoef(wanted, pruned)[0, 1] > 0.5 > np.corrcoef(wanted, untrained)[0, 1]


def test_a_student_is_drawn_to_its_teachers_answers_and_features():
    street = as_input(uavdemo.read_image(STREET.picture)[None, 500:692, 700:956])
    teacher, card = load_checkpoint("pmse-yolo-s")
    recipe, cpu = Recipe(mimic_scores=1), torch.device("cpu")

    def losses(network, recipe, teacher="pmse-yolo-s", classes=card.classes):
        return Student(network, teacher, classes, recipe, cpu)(street).losses

    # The best answer is the teacher's own, whatever the order of the classes.
    own = losses(teacher, recipe)
    assert own[0] < 1e-3 and own[1] < 0.7 * losses(teacher, recipe, classes=card.classes[::-1])[1]
    # Its P2 is folded into the P3 of a student that has no P2.
    trained, untrained = load_checkpoint("yolov8n")[0], ARCHITECTURES["yolov8n"].build(10).eval()
    assert (losses(trained, recipe) < losses(untrained, recipe))[:2].all()
    student = Student(trained, "pmse-yolo-s", card.classes, Recipe(mimic_features=1), cpu)
    optimiser, seen = torch.optim.Adam(student.adapters.parameters(), 0.003), []
    for _ in range(3):
        optimiser.zero_grad()
        seen.append(student(street).losses.sum())
        seen[-1].backward()
        optimiser.step()
    assert seen[-1] < seen[0] and next(trained.backbone.parameters()).grad.any()
    assert not any(key.startswith("_teacher") for key in student.state_dict())


@pytest.mark.parametrize(
    ("model", "teachers", "message"),
    [
        ("yolov8n", [], "need a --teacher"),
        ("yolo11n.yaml", ["yolov8n"], "no .yaml"),
        ("yolov8n", ["best.pt"], "best.pt: only a shipped model"),
    ],
)
def test_mimicry_is_refused_where_it_cannot_work(squares, model, teachers, message):
    dataset, trainee = uavdemo.read_dataset(squares, "train"), Trainee("a", model, "ciou")
    with pytest.raises(InputError, match=message):
        make_plan([trainee], dataset, Recipe(mimic_scores=1), 1, None, teachers)


def test_a_taught_run_says_so_and_resumes_only_with_its_teacher(squares, tmp_path, monkeypatch):
    monkeypatch.setenv("UAVDEMO_RUNTIME", "torch")
    monkeypatch.setattr(crops, "SAMPLE_BATCHES", 1)
    dataset, cpu = uavdemo.read_dataset(squares, "train"), torch.device("cpu")
    with pytest.raises(InputError, match="none of the dataset's classes"):
        ask_teachers(["yolov8n"], dataset, 0.5)
    plan = make_plan([choose_trainee("yolov8n")], dataset, Recipe(crop=(64, 64)), 1)
    loop.train(plan, dataset, tmp_path / "teacher", cpu)
    teacher = tmp_path / "teacher/yolov8n.json"
    assert ask_teachers([str(teacher)], dataset, 0.0) is None  # nothing to learn from its boxes
    command = ["train", "--model", "distilled-yolo-n", "--prune", "yolov8s", "--steps", "1"]
    command += ["--data", str(squares), "--out", str(tmp_path), "--set", "crop=[64,64]"]
    command += ["--set", "mimic_scores=1", "--set", "mimic_features=1", "--set", "paste=1"]
    CliRunner().invoke(commands, [*command, "--teacher", str(teacher)], catch_exceptions=False)
    card = read_card(tmp_path / "distilled-yolo-n.json")
    assert (card.training.started_from, card.training.teachers) == ("yolov8s", ["yolov8n"])
    untaught = replace(card, training=replace(card.training, teachers=[]))
    assert "taught by yolov8n" in budget_warning([card, untaught])
    with pytest.raises(InputError, match="other teachers"):
        CliRunner().invoke(
            commands, [*command, "--resume", "--teacher", "yolov8n"], catch_exceptions=False
        )
