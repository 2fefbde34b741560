"""What the Benchmark tab accepts from visitors, without a browser."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.labelled import car_park, install_stand_ins, write, yolo_text, zip_of
from uavdemo.ui.benchmark import scoring
from uavdemo.ui.benchmark.board import Visit
from uavdemo.ui.benchmark.display import Display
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


def outcome(visit, upload, keys=("sharp",), predictions=(), rules=()):
    *_, last = scoring.score(HOSTED, visit, scoring.Order(upload, None, keys, predictions, rules))
    return last


def test_prediction_files_stand_beside_models_and_open_with_the_labels(archive, tmp_path):
    theirs = zip_of(
        write(tmp_path / "theirs", {"00.txt": yolo_text([("car", 5, 5, 40, 30)], " 0.5")})
    )
    visit = Visit()
    assert "Scored on 3 pictures" in outcome(visit, archive, predictions=[uploaded(theirs)])
    assert (visit.own.names, visit.own.keys) == (["sharp", "theirs"], {"sharp": "sharp"})
    handoff = Display(HOSTED).open_picture(visit, SimpleNamespace(index=[2, 0, 1]))
    assert (handoff.picture.name, handoff.models, len(handoff.labels.annotations)) == (
        "02.png",
        None,
        1,
    )


@pytest.mark.parametrize("index", ["../a.png", [9, 0, 0], [0, "x", 0], None, [0]])
def test_a_click_names_a_picture_by_number_or_not_at_all(archive, index):
    outcome(visit := Visit(), archive)
    assert Display(HOSTED).open_picture(visit, SimpleNamespace(index=index)) is None


def test_scoring_again_neither_unpacks_nor_detects_again_and_leaves_no_lasting_cache(
    archive, tmp_path
):
    outcome(visit := Visit(), archive)
    stored = {path: path.stat().st_mtime_ns for path in (tmp_path / "stored").rglob("*.*")}
    outcome(visit, archive, rules=["vehicle = car + van"])
    assert visit.own.benchmark.classes == ["vehicle"]
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "stored").rglob("*.*")} == stored
    assert not (tmp_path / "cache").exists()


def test_a_visitor_cannot_name_a_path_on_the_server(archive, tmp_path):
    config = write(
        scratch_folder(), {"data.yaml": f"names: [car, van]\nval: {tmp_path}/mine/images"}
    )
    visit = Visit()
    assert "as one zip" in outcome(visit, config / "data.yaml")
    assert "no such model" in outcome(visit, archive, [f"{tmp_path}/checkpoints/sharp.safetensors"])
    assert visit.own is None


def test_refusals_name_the_visitors_files_and_not_our_folders(tmp_path):
    broken = zip_of(write(car_park(tmp_path / "mine", 2), {"labels/01.txt": "<b> 1 1 1 1"}))
    assert ">mine.zip/mine/labels/01.txt, line 1: &#x27;&lt;b&gt;" in outcome(
        Visit(), uploaded(broken)
    )


def test_hosted_limits_hold_before_a_model_runs(archive, monkeypatch, detectors):
    monkeypatch.setattr(scoring, "HOSTED_PICTURES", 2)
    assert "mine.zip: 3 pictures; the limit here is 2" in outcome(Visit(), archive)
    assert "9 models; the limit here is 8" in outcome(Visit(), archive, ["sharp"] * 9)
    assert "Add a zip" in outcome(Visit(), None)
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
