import csv
import json
import shutil
import signal
import sys

import pytest

from uavdemo.cli import main
from uavdemo.data.examples import STREET


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command, and returns its exit status, standard output and standard error."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["uavdemo", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return command


def test_what_predict_writes_scores_as_the_model_does(run, tmp_path):
    data = tmp_path / "data"
    for file, folder in (STREET.picture, "images"), (STREET.labels, "annotations"):
        (data / folder).mkdir(parents=True)
        shutil.copy(file, data / folder)
    kinds = ["coco", "yolo", "visdrone", "csv"]
    formats = [f"--format={kind}" for kind in kinds]
    assert (
        run("predict", data, "--model=yolov8n", "--conf=0.001", "--out", tmp_path, *formats)[0] == 0
    )
    predictions = [f"--predictions={tmp_path / kind}" for kind in kinds]
    _, output, _ = run("eval", "--data", data, "--model=yolov8n", *predictions, "--json")
    scores = [result["map50_95"] for result in json.loads(output)["results"]]
    assert scores[0] > 0.05 and scores == pytest.approx([scores[0]] * 5, abs=1e-4)


def test_predictions_are_refused_as_labels_and_skipped_files_are_listed(run, tmp_path):
    shutil.copy(STREET.picture, tmp_path)
    (tmp_path / "log.srt").write_text("telemetry")
    _, _, errors = run(
        "predict", tmp_path, "--model=yolov8n", "--format=visdrone", "--out", tmp_path
    )
    assert f"Skipped: {tmp_path / 'log.srt'}" in errors
    status, _, errors = run("eval", "--data", tmp_path, "--model=yolov8n")
    assert status == 2 and "predictions, not labels" in errors


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["eval", "--data", STREET.picture.parent], "tables/ap50.csv"),
        (["export", "--format=openvino"], "yolov8n_openvino_model/yolov8n.bin"),
    ],
)
def test_no_command_replaces_a_users_file(run, tmp_path, command, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    status, _, errors = run(*command, "--model=yolov8n", "--out", tmp_path)
    assert status == 2 and f"{name}: would be replaced" in errors
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


def test_compare_reports_a_bad_file_once_and_does_the_rest(run, tmp_path):
    (tmp_path / "notes.jpg").write_text("Wind from the west.")
    models, handler = ["--model=yolov8n", "--model=spdc-yolo-n"], signal.getsignal(signal.SIGINT)
    status, output, errors = run(
        "compare", tmp_path / "notes.jpg", STREET.picture, *models, "--out", tmp_path, "--json"
    )
    bad, good = json.loads(output)
    assert status == 2 and errors.count("notes.jpg: not a picture") == 1
    assert bad["error"] and good["agreement"]["both"] > 30
    assert good["drawings"] == [str(tmp_path / "drawn-street.compare.jpg")]
    assert signal.getsignal(signal.SIGINT) is handler


def test_compare_counts_a_prediction_file_and_its_model_alike_under_labels_and_rules(run, tmp_path):
    shutil.copytree(STREET.picture.parent, data := tmp_path / "data")
    common, rule = ["--model=yolov8n", "--size=640"], "--map=person = pedestrian + people"
    run("predict", data, *common, "--format=csv", "--conf=0.05", "--out", tmp_path / "theirs")
    sides = [*common, "--predictions", tmp_path / "theirs", "--conf=0.3"]
    assert run("compare", data, *sides, "--data", data, rule, "--out", tmp_path)[0] == 0
    with (tmp_path / "counts.csv").open() as file:
        ours, theirs = csv.DictReader(file)
    assert (ours["input size"], theirs["input size"]) == ("640 px", "size unknown")
    assert int(ours["hits"]) > 20 and "person" in ours and "people" not in ours
    assert {key for key in ours if ours[key] != theirs[key]} == {"model", "input size"}
    assert len((tmp_path / "differences.csv").read_text().splitlines()) == 1


def test_one_file_that_is_no_picture_gives_one_line_and_no_results(run, tmp_path):
    (tmp_path / "notes.jpg").write_text("Wind from the west.")
    out = tmp_path / "out"
    status, output, errors = run("predict", tmp_path / "notes.jpg", "--model=yolov8n", "--out", out)
    assert (status, output, errors.count("\n")) == (2, "", 1) and not out.exists()
    assert errors.startswith("uavdemo: notes.jpg: not a picture")


def test_compare_needs_two_models(run, tmp_path):
    status, _, errors = run("compare", STREET.picture, "--model=yolov8n", "--out", tmp_path)
    assert status == 2 and "--model twice" in errors
