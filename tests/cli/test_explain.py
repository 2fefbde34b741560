import json
import sys

import numpy as np
import pytest
from PIL import Image

import uavdemo
from tests.spotter import GREEN, RED, card, picture, spotter
from uavdemo.cli import main
from uavdemo.inference import detector
from uavdemo.models.checkpoint import save_checkpoint

IMAGE = picture((6, 6, RED), (20, 10, GREEN))


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in a folder that holds scene.png."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IMAGE).save("scene.png")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["uavdemo", *line.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def spotters(monkeypatch):
    monkeypatch.setattr(
        detector, "load", lambda name, trust: spotter(name, gain=1 if name == "a" else 0.5)
    )


def test_the_command_saves_a_figure_and_the_array_that_heatmap_gives(run, spotters, tmp_path):
    status, output, _ = run("explain scene.png --model a --model $b_$ --out maps --method gradcam")
    assert status == 0 and "a: 2 detections" in output and "$b_$: No detections" in output
    expected = uavdemo.heatmap(spotter("a"), IMAGE, method="Grad-CAM", out=tmp_path / "python")
    assert expected.any()
    for folder in "maps", "python":
        (array,) = (tmp_path / folder).glob("*-grad-cam-head-input-a.npy")
        assert np.array_equal(np.load(array), expected)
        (png,), (pdf,) = ((tmp_path / folder).glob(f"*.{kind}") for kind in ("png", "pdf"))
        assert Image.open(png).width > 3000 and pdf.read_bytes().startswith(b"%PDF")


def test_one_object_comes_with_verdicts_and_curves(run, spotters):
    _, output, _ = run("explain scene.png --model a --model b --out maps --point 52,52 --json")
    found, missed = (each["object"] for each in json.loads(output)["models"])
    assert (found["outcome"], missed["outcome"]) == ("found", "below the threshold")
    assert found["class"] == missed["class"] == "car" and found["score"] > 0.9 > missed["score"]
    curve = found["deletion"]["hottest pixels first"]
    assert curve[0] == found["score"] and curve[-1] < 0.01
    assert missed["remedies"][0]["threshold"] == 0.11 and found["correct"] is None


def test_a_users_checkpoint_is_explained(run, lively_network, tmp_path):
    own = card("mine", ["boat", "buoy"], 128, "spdc-yolo-n")
    save_checkpoint(lively_network("spdc-yolo-n", 2), own, tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UAVDEMO_RUNTIME", "torch")
        status, output, _ = run(
            "explain scene.png --model mine.safetensors --out o --point 90,90 --class buoy"
            " --method layercam --conf 0.001 --json"
        )
    facts = json.loads(output)["models"][0]["object"]
    assert status == 0 and facts["class"] == "buoy" and len(facts["dcnv4_points"]) == 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.jpg", "missing.jpg"),
        ("scene.png --box 1,2,x,4", "not numbers"),
        ("scene.png --box 1,2,3", "must be x1, y1, x2, y2"),
        ("scene.png --colour-map pink", "no such colour map"),
        ("scene.png --class boat", "no class boat"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(run, spotters, tmp_path, arguments, message):
    status, _, error = run(f"explain {arguments} --model a --out maps")
    assert status == 2 and message in error and error.count("\n") == 1
    assert not (tmp_path / "maps").exists()


def test_three_namesakes_are_told_apart_at_the_size_asked_for(run, monkeypatch, tmp_path):
    monkeypatch.setattr(detector, "load", lambda name, trust: spotter("twin"))
    models = "--model a --model b --model c"
    status, output, _ = run(f"explain scene.png {models} --size 256 --out maps --json")
    answers = json.loads(output)["models"]
    assert status == 0 and len({each["model"] for each in answers}) == 3
    assert {each["size"] for each in answers} == {256}
    assert len(list((tmp_path / "maps").glob("scene-256-px-*.npy"))) == 3


def test_labels_decide_what_is_right(run, spotters, tmp_path):
    for folder in "images", "annotations":
        (tmp_path / "data" / folder).mkdir(parents=True)
    Image.fromarray(IMAGE).save("data/images/a.png")
    (tmp_path / "data/annotations/a.txt").write_text("20,20,64,64,1,5,0,0\n")
    _, output, _ = run("explain data/images/a.png --data data --model a --point 52,52 --out o")
    assert "a (wrong class): car 0.98. The label says van." in output


def test_a_users_file_is_never_replaced(run, spotters, tmp_path):
    array = tmp_path / "scene-256-px-layercam-head-input-a.npy"
    array.write_text("mine")
    status, _, error = run("explain scene.png --model a --out .")
    assert status == 2 and array.name in error and array.read_text() == "mine"
    assert list(tmp_path.glob("scene-*")) == [array]


def test_faithfulness_tells_a_specific_method_from_a_blurred_one(run, spotters, tmp_path):
    for folder in "images", "annotations":
        (tmp_path / "data" / folder).mkdir(parents=True)
    Image.fromarray(picture((6, 6, RED), (24, 16, (220, 0, 0)))).save("data/images/a.png")
    (tmp_path / "data/annotations/a.txt").write_text("20,20,64,64,1,4,0,0\n")
    command = "faithfulness --data data --model a --method layercam --method gradcam"
    command += " --layer head-input"
    ours, blurred, blob, random = json.loads(run(f"{command} --json")[1])["results"][0]["rows"]
    assert (ours["objects"], ours["peak_on_object"], blurred["peak_on_object"]) == (2, 1, 0.5)
    assert ours["score_left"] < random["score_left"]
    assert ours["of_blob"] == pytest.approx(ours["score_left"] / blob["score_left"])
    assert ours["score_restored"] > 0.9
    assert "peak within 8 px" in run(f"{command} --no-deletion")[1]
