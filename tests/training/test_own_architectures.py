import pytest
import torch
import yaml
from typer.testing import CliRunner

import uavdemo
from benchmarks.stock import as_stock_model
from uavdemo.cli import commands
from uavdemo.errors import InputError
from uavdemo.models.card import budget_warning, read_card
from uavdemo.training.criteria import OWN_LOSS, OurCriterion
from uavdemo.training.crops import Batch
from uavdemo.training.learner import Learner
from uavdemo.training.plan import choose_trainee
from uavdemo.training.recipe import Recipe
from uavdemo.yolo_parts import Conv, ultralytics

CPU = torch.device("cpu")
OBJECTS = torch.tensor([[0.0, 1, 8, 8, 60, 50], [1, 0, 40, 10, 90, 60]])
TINY = ["--set", "batch=2", "--set", "crop=[96,64]", "--set", "finish_share=0"]
GATE = """
from torch import nn

class Gate(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(width, width, 1)

    def forward(self, features):
        return features * self.conv(features).sigmoid()
"""


@pytest.fixture(autouse=True)
def plain_torch(monkeypatch):
    monkeypatch.setenv("UAVDEMO_RUNTIME", "torch")


def write_network(path, middle=(-1, 1, "C2f", [16]), head=("Detect", ["nc"]), **settings):
    down = [-1, 1, "Conv", [16, 3, 2]]
    layers = {"backbone": [down, down, down, list(middle)], "head": [[[3], 1, *head]]}
    path.write_text(yaml.safe_dump({"nc": 80} | layers | settings))
    return str(path)


def run(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_yaml_trains_beside_ours_and_opens_here_and_in_ultralytics(squares, tmp_path):
    mine, out = write_network(tmp_path / "mine.yaml"), tmp_path / "run"
    (tmp_path / "rows.yaml").write_text("base: spc-n\n+ mine: [mine.yaml, eiou]\n")
    options = ["--data", squares, "--out", out, *TINY]
    table = run("ablate", tmp_path / "rows.yaml", *options, "--steps", 2).splitlines()
    assert [line.split("  ")[0] for line in table[2:]] == ["base", "+ mine"]
    run("ablate", tmp_path / "rows.yaml", *options, "--steps", 3, "--resume")
    ours, theirs = uavdemo.load(out / "base.json"), uavdemo.load(out / "_mine.pt")
    assert (theirs.classes, theirs.training.steps) == (["red", "blue"], 3)
    assert theirs.training.box_loss == "eiou" and budget_warning([ours, theirs]) is None
    stock = ultralytics.YOLO(out / "_mine.pt")
    assert stock.names == {0: "red", 1: "blue"} and stock.overrides["imgsz"] == 128

    write_network(tmp_path / "mine.yaml", (-1, 1, "C2f", [32]))
    with pytest.raises(InputError, match="other layers"):
        run("ablate", tmp_path / "rows.yaml", *options, "--resume")
    with pytest.raises(InputError, match="write each row"):
        run("ablate", mine, *options)


def test_ultralytics_yolov8_gets_the_very_loss_of_ours(lively_network):
    ours, batch = lively_network("yolov8n", 2), Batch(torch.rand(2, 3, 64, 96), OBJECTS)
    theirs = as_stock_model(ours, "yolov8n", ["a", "b"])
    losses = [
        OurCriterion(each, "ciou", Recipe(), CPU)(each.train(), batch) for each in (ours, theirs)
    ]
    torch.testing.assert_close(*losses, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [{"end2end": True, "reg_max": 1}, {"head": ("RTDETRDecoder", ["nc", 32, 20, 2, 2, 1, 32])}],
)
def test_other_heads_learn_by_their_own_loss(settings, tmp_path):
    trainee = choose_trainee(write_network(tmp_path / "other.yaml", **settings))
    assert trainee.box_loss == OWN_LOSS
    learner = Learner(trainee, ["a", "b"], Recipe(), CPU)
    batch, losses = Batch(torch.rand(2, 3, 64, 96), OBJECTS), []
    for step in range(30):
        learner.step(batch, step, 0.1)
        losses.append(learner.take_losses().sum())
    assert sum(losses[-5:]) < 0.9 * sum(losses[:5])


def test_own_layers_run_only_with_trust(tmp_path):
    (tmp_path / "my_gates.py").write_text(GATE)
    gated = write_network(tmp_path / "gated.yaml", (-1, 1, "my_gates.Gate", [16]))
    with pytest.raises(InputError, match=r"my_gates.Gate.*--trust"):
        choose_trainee(gated)
    network = Learner(choose_trainee(gated, trust=True), ["a"], Recipe(), CPU).network
    assert type(network.model[3]).__name__ == "Gate"
    assert not hasattr(ultralytics.nn.tasks, "my_gates.Gate")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"activation": "print('ran')"}, "--trust"),
        ({"middle": (-1, 1, "Gate", [16])}, "no layer Gate"),
        ({"middle": (-1, 1, "C2f", []), "activation": "nn.ReLU()"}, "not an architecture"),
        ({"head": ("OBB", ["nc", 1])}, "only detectors"),
    ],
)
def test_a_yaml_that_cannot_be_trained_is_refused(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        choose_trainee(write_network(tmp_path / "bad.yaml", **settings))
    assert isinstance(Conv.default_act, torch.nn.SiLU)


def test_a_fine_tune_has_its_own_name_and_says_what_changed_with_each_seed(squares, tmp_path):
    data = tmp_path / "data.yaml"
    data.write_text(f"path: {squares}\ntrain: images/train\nval: images/val\nnames: [Car, boat]\n")
    options = ["--data", data, "--out", tmp_path / "boats", "--steps", 1, "--seeds", 2, *TINY]
    printed = run("train", "--model", "yolov8n", "--fine-tune", *options)
    cards = [read_card(tmp_path / f"boats/seed-{seed}/yolov8n.json") for seed in (0, 1)]
    assert [(card.name, card.training.settings["seed"]) for card in cards] == [
        ("yolov8n-boats", 0),
        ("yolov8n-boats", 1),
    ]
    assert "before (yolov8n)  after (yolov8n-boats)" in printed and "unknown to it" in printed
    assert "no longer finds: pedestrian, people, bicycle, van," in printed
    mean = sum(card.scores["coco"]["map50"] for card in cards) * 50
    assert printed.splitlines()[-1].split()[:3] == ["yolov8n-boats", f"{mean:.1f}", "±"]
    [scored] = uavdemo.evaluate(data, tmp_path / "boats", thorough=False).to_dict()["results"]
    assert (scored["model"], len(scored["seeds"])) == ("yolov8n-boats", 2)
    assert scored["map50"] * 100 == pytest.approx(mean, abs=0.01)
