"""What the Benchmark tab accepts from visitors, without a browser."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.labelled import car_park, install_stand_ins, named_boxes, write, yolo_text, zip_of
from uavdemo.ui.benchmark import scoring
from uavdemo.ui.benchmark.display import row_for_compare
from uavdemo.ui.benchmark.state import BenchmarkState, Choice, Order
from uavdemo.ui.requests import Job
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import scratch_folder

HOSTED = Settings(hosted=True)


@pytest.fixture(autouse=True)
def detectors(tmp_path, monkeypatch):
    return install_stand_ins(tmp_path, monkeypatch)


def uploaded(path):
    return path.rename(scratch_folder() / path.name)


@pytest.fixture
def archive(tmp_path, detectors):
    return uploaded(zip_of(car_park(tmp_path / "mine", 3)))


def outcome(upload, keys=("sharp",), state=None, **more):
    """The results, or the message."""
    state, order = state or BenchmarkState(), Order(upload, keys=keys, **more)
    job = Job(state.runs.begin(), lambda: scoring.score(HOSTED, state, order))
    list(job.follow())
    return job.result or job.error


def test_a_row_takes_along_all_that_its_counts_depend_on(archive, tmp_path):
    box = ("car", 5, 5, 40, 30)
    theirs = uploaded(zip_of(write(tmp_path / "theirs", {"00.txt": yolo_text([box], " 0.5")})))
    rules = ["vehicle = car + van"]
    scored = outcome(archive, sizes=[640, 1024], predictions=[theirs], rules=rules)
    choice = Choice(["sharp", "theirs"], size=640, protocol="visdrone", picture_row=1)
    row = row_for_compare(scored, choice, [0, 1, 0])
    assert (row.picture.name, row.models[0], row.models[1].name) == ("00.png", "sharp", "theirs")
    assert named_boxes(row.models[1].detections[row.picture]) == [box]
    assert (row.protocol, row.rules, row.class_name, row.size) == (
        "visdrone",
        rules,
        "vehicle",
        640,
    )
    assert (row.thresholds, row.listed) == ((0.3, 0.25), ((2, 0), (1, 0)))
    assert (row.labels.classes, len(row.labels.annotations)) == (["car", "van"], 1)
    bare = row_for_compare(scored, choice, [2, 0, 1])
    assert len(bare.models[1].detections[bare.picture]) == 0


def test_a_click_names_a_picture_by_number_or_not_at_all(archive):
    scored = outcome(archive)
    for numbers in ("../a.png", [9, 0, 0], [0, "x", 0], None, [0]):
        assert row_for_compare(scored, Choice(["sharp"]), numbers) is None


def test_scoring_again_neither_unpacks_nor_detects_again_and_leaves_no_lasting_cache(
    archive, tmp_path
):
    outcome(archive, state=(state := BenchmarkState()))
    stored = {path: path.stat().st_mtime_ns for path in (tmp_path / "stored").rglob("*.*")}
    again = outcome(archive, state=state, rules=["vehicle = car + van"])
    assert again.report.evaluation.classes == ["vehicle"]
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "stored").rglob("*.*")} == stored
    assert not (tmp_path / "cache/detections").exists()


def test_a_visitor_cannot_name_a_path_on_the_server(archive, tmp_path):
    config = write(
        scratch_folder(), {"data.yaml": f"names: [car, van]\nval: {tmp_path}/mine/images"}
    )
    assert "as one zip" in outcome(config / "data.yaml")
    assert "no such model" in outcome(archive, [f"{tmp_path}/checkpoints/sharp.safetensors"])


def test_refusals_name_the_visitors_files_and_not_our_folders(tmp_path):
    broken = zip_of(write(car_park(tmp_path / "mine", 2), {"labels/01.txt": "x 1 1 1 1"}))
    assert outcome(uploaded(broken)).startswith("mine.zip/mine/labels/01.txt, line 1: 'x")


def test_hosted_limits_hold_before_a_model_runs(archive, monkeypatch, detectors):
    monkeypatch.setattr(scoring, "HOSTED_PICTURES", 2)
    assert "mine.zip: 3 pictures; the limit here is 2" in outcome(archive)
    assert "9 models, counting each size" in outcome(archive, ["sharp"] * 3, sizes=[32, 64, 96])
    assert "Add a zip" in outcome(None)
    assert detectors["sharp"].calls == 0


def test_building_the_page_imports_nothing_that_only_this_tab_needs():
    script = """
import sys
from uavdemo.ui.app import Settings, build_page
build_page(Settings())
print(*{"hotcoco", "matplotlib.figure", "uavdemo.metrics.store"} & sys.modules.keys())
"""
    checkout = Path(__file__).parents[2]
    assert not subprocess.check_output([sys.executable, "-c", script], cwd=checkout).strip()
