import json
import subprocess
import sys

import pytest

from tests.labelled import (
    BOXES,
    car_park,
    in_format,
    install_stand_ins,
    run_command,
    visdrone_text,
    write,
)
from uavdemo.data.result_files import write_result


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    install_stand_ins(tmp_path, monkeypatch)

    def run(*arguments):
        return run_command(monkeypatch, "eval", *arguments), *capsys.readouterr()

    return run


def test_json_has_each_models_scores_and_the_difference(evaluate, tmp_path):
    data = car_park(tmp_path / "d", pictures=24, names=["car", "van", "bus"])
    status, out, err = evaluate("--data", data, "--model", "blunt", "--model", "sharp", "--json")
    answer = json.loads(out)
    blunt, sharp = answer["results"]
    assert (status, answer["protocol"], blunt["model"]) == (0, "coco", "blunt")
    assert (blunt["map50"], sharp["map50"], sharp["map50_95"]) == (0.5, 1, 1)
    assert sharp["per_class"]["bus"] == {"ap50": None, "ap50_95": None}
    gain = sharp["difference"]
    assert (gain["map50"]["low"], gain["map50"]["verdict"]) == (0.5, "better")
    assert [each["ap50"]["verdict"] for each in gain["per_class"].values()] == [
        "within noise",
        "better",
        "absent",
    ]
    assert "blunt, sharp: Unmatched dataset classes, counted as missed: bus." in err


def test_each_model_is_scored_at_each_size_against_the_first_at_that_size(evaluate, tmp_path):
    models = ["--model", "blunt", "--model", "sharp", "--name", "Ours = sharp"]
    options = ["--size", 32, "--size", 640, "--leave-out", "Car", "--json"]
    _, out, _ = evaluate("--data", car_park(tmp_path / "d", 4), *models, *options)
    results = json.loads(out)["results"]
    keys = ("model", "size", "precision", "recall", "map50", "map75", "parameters", "gflops")
    assert [[each[key] for key in keys] for each in results[2:]] == [
        ["blunt", 640, 0, 0, 0, 0, 1000, None],
        ["Ours", 640, 1, 1, 1, 1, 1000, None],
    ]
    assert [each["size"] for each in results[:2]] == [32, 32]
    assert [each["difference"]["baseline_size"] for each in results[1::2]] == [32, 640]


@pytest.mark.filterwarnings("error::UserWarning")  # matplotlib's, on a layout that failed
def test_out_gets_the_report_with_every_chart_and_table(evaluate, tmp_path):
    data, out = car_park(tmp_path / "d", pictures=24), tmp_path / "out"
    before = sorted(data.rglob("*"))
    models = ["--model", "blunt", "--model", "sharp"]
    status, text, _ = evaluate("--data", data, *models, "--protocol", "visdrone", "--out", out)
    assert status == 0 and sorted(data.rglob("*")) == before
    assert "VisDrone protocol" in text and "The gain is distinguishable from sampling noise" in text
    report = (out / "report.html").read_text("utf-8")
    assert report.count('src="data:image/svg+xml') == report.count("src=") == 9
    for suffix, start in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        assert [path.read_bytes()[: len(start)] for path in out.glob(f"*/*.{suffix}")] == [
            start
        ] * 9
    assert "sharp & $1024$ & $\\mathbf{100.0}$" in (out / "tables/scores.tex").read_text()
    gain = "van,sharp,60,100.0,blunt,+100.0,+100.0,+100.0,better"
    assert gain in (out / "tables/ap50.csv").read_text()


def test_a_report_removes_the_parts_of_an_earlier_one_and_no_others(
    evaluate, tmp_path, monkeypatch
):
    monkeypatch.setattr("uavdemo.render.pages._parts", lambda *_: [])
    out = write(tmp_path / "out", {"charts/mine-640px.png": "mine"})
    for name in "tables/ap50.csv", "charts/ap50-640px.png":
        write_result(out / name, "earlier")
    assert evaluate("--data", car_park(tmp_path / "d", 2), "--model=sharp", "--out", out)[0] == 0
    assert [path.name for path in out.glob("*/[!.]*")] == ["mine-640px.png"]


def test_classes_with_other_names_need_a_rule(evaluate, tmp_path):
    arguments = [
        "--data",
        car_park(tmp_path / "d", 2, ["auto", "bully"]),
        "--model",
        "sharp",
        "--json",
    ]
    status, out, err = evaluate(*arguments)
    assert (status, out) == (2, "") and "none of its classes (car, van) is among" in err
    _, out, _ = evaluate(*arguments, "--map", "vehicle = auto + bully + car + van")
    assert json.loads(out)["results"][0]["per_class"] == {"vehicle": {"ap50": 1, "ap50_95": 1}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "give --model or --predictions"), (["--predictions", "lost"], "lost: no such file")],
)
def test_bad_input_is_one_message(evaluate, tmp_path, arguments, message):
    status, out, err = evaluate("--data", car_park(tmp_path / "d", 1), *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_prediction_files_are_scored_like_models_and_load_no_network(tmp_path):
    files = {"a/labels/a.txt": visdrone_text(), "b/labels/a.txt": visdrone_text(BOXES[1:2])}
    write(tmp_path / "d", in_format("voc")), write(tmp_path, files)
    script = (
        "import sys; sys.modules['uavdemo.inference'] = None; from uavdemo.cli import main; main()"
    )
    arguments = [
        "eval",
        "--json",
        f"--data={tmp_path}/d",
        *(f"--predictions={tmp_path}/{run}/labels" for run in "ab"),
    ]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    results = json.loads(done.stdout)["results"]
    assert [(each["model"], each["map50"]) for each in results] == [
        ("a/labels", 1),
        ("b/labels", 0.5),
    ]
