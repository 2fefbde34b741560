import json

import pytest

import uavdemo
from tests.labelled import car_park, install_stand_ins, run_command
from tests.stand_ins import BlockDetector


@pytest.fixture
def data(tmp_path, monkeypatch):
    install_stand_ins(tmp_path, monkeypatch)
    return car_park(tmp_path / "park", 4)


def test_a_notebook_gets_what_eval_gives(data, monkeypatch, capsys):
    report = uavdemo.evaluate(data, ["blunt", BlockDetector()], size=640)
    options = ["--model", "blunt", "--model", "sharp", "--size", 640, "--json"]
    run_command(monkeypatch, "eval", "--data", data, *options)
    answers = report.to_dict(), json.loads(capsys.readouterr().out)
    assert all(each.pop("latency_ms") > 0 for answer in answers for each in answer["results"])
    assert answers[0] == answers[1]
    for shown in (report._repr_html_(), repr(report)):
        assert "park, 4 pictures; 640 px" in shown and "sharp scores 50.0 mAP50 points" in shown


def test_namesakes_are_told_apart_and_their_unequal_sizes_are_marked(data):
    answer = uavdemo.evaluate(data, ["sharp", BlockDetector(input_size=32)]).to_dict()
    assert [(each["model"], each["size"]) for each in answer["results"]] == [
        ("sharp", 1024),
        ("sharp (2)", 32),
    ]
    assert "sharp (1024 px), sharp (2) (32 px)" in answer["notes"][0]


def test_a_plain_function_is_scored_with_nothing_invented_about_it(data):
    blocks = BlockDetector()
    mine = uavdemo.wrap(lambda image: blocks(image), blocks.classes, "mine")
    [entry] = uavdemo.evaluate(data, mine).to_dict()["results"]
    assert [entry[key] for key in ("map50", "size", "parameters", "gflops")] == [
        1,
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": [640, 9999]}, "size 9999"),
        ({"leave_out": "bicycle"}, "no class 'bicycle' to leave out"),
        ({"leave_out": ["car", "Van"]}, "no mean"),
        ({"rules": "minbus = van"}, "'minbus': no class has that name"),
        ({"rules": "vna = bus + truck"}, "'vna': no class has that name"),
        ({"names": {"shrap": "Ours"}}, "no model 'shrap'"),
        ({"protocol": "voc"}, "unknown protocol"),
    ],
)
def test_a_slip_is_refused_before_a_model_runs(data, options, message):
    with pytest.raises(uavdemo.InputError, match=message):
        uavdemo.evaluate(data, detector := BlockDetector(), **options)
    assert detector.calls == 0
