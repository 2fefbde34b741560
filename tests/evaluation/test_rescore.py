import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.labelled import BlockDetector, car_park, install_stand_ins, run_command
from uavdemo import InputError, load, read_dataset, read_image
from uavdemo.evaluation.rescore import slice_of, slice_scores
from uavdemo.evaluation.stored_results import read_results, results_path, shipped_report
from uavdemo.metrics import store
from uavdemo.metrics.published import USUAL_SIZES
from uavdemo.metrics.subsets import ALL, SIZES
from uavdemo.models.card import (
    CHECKPOINTS,
    THERMAL_MODELS,
    read_card,
    shipped_models,
    weights_path,
    write_card,
)
from uavdemo.models.limits import LOWEST_CONFIDENCE
from uavdemo.render import findings
from uavdemo.render.pages import report_html
from uavdemo.render.scores import timing_note
from uavdemo.render.views import VIEWS

FORMAT_1 = Path(__file__).with_name("format-1.benchmark.npz")  # "blunt" on 24 pictures, by 0.1.0


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command on a car park, with stand-ins for the shipped models."""
    install_stand_ins(tmp_path, monkeypatch)
    data = car_park(tmp_path / "park", 24)
    return lambda name, *options: run_command(monkeypatch, name, "--data", data, *options)


@pytest.fixture
def rescored(command, tmp_path):
    assert shipped_report() is None
    assert command("rescore", "--model", tmp_path / "checkpoints", "--size", 64) == 0


def test_the_cards_and_the_stored_results_get_the_measurements(rescored):
    report = shipped_report()
    blunt, sharp = report.cards.values()
    assert [card.scores["coco"]["map50"] for card in (blunt, sharp)] == [0.5, 1]
    assert [(each.size, each.ap[0, 0]) for each in report.curves["blunt"]] == [
        (64, 0.5),
        (1024, 0.5),
    ]
    assert 0.6 < blunt.confidence < 0.9  # above the vans, which it takes for cars
    assert (sharp.scores["data"], sharp.scores["pictures"]) == ("park", 24)
    assert sharp.scores["latency_ms"] > 0
    statistics = report.evaluation.statistics
    assert statistics.sizes.tolist() == [[0, 0, 5, 19, 0], [0, 0, 53, 7, 0]]
    assert statistics.centres.sum() == 84


@pytest.mark.parametrize("name", ["rescore", "retime", "calibrate"])
@pytest.mark.parametrize("options", [[], ["--model", "sharp"]])
def test_shipped_checkpoints_change_only_when_asked_for_by_path(
    command, tmp_path, capsys, name, options
):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "checkpoints").iterdir()}

    before = files()
    assert (command(name, *options), files()) == (2, before)
    assert "path" in capsys.readouterr().err


def test_a_folders_models_for_other_classes_are_left_alone(command, tmp_path, capsys):
    write_card(replace(read_card("blunt"), classes=["car", "person"]), weights_path("blunt"))
    assert command("rescore", "--model", tmp_path / "checkpoints", "--size", 64) == 0
    assert [bool(read_card(name).scores) for name in ("blunt", "sharp")] == [False, True]
    assert "blunt: left as it is" in capsys.readouterr().err


def test_retiming_times_all_in_one_run_and_changes_no_score(rescored, command, tmp_path):
    assert command("rescore", "--model", weights_path("sharp"), "--size", 64) == 0
    before = shipped_report().evaluation.results
    assert command("retime", "--model", tmp_path / "checkpoints") == 0
    after = shipped_report().evaluation.results
    assert [len({each.run.timed_at for each in results}) for results in (before, after)] == [2, 1]
    assert [(each.size, each.ap.tolist()) for each in after] == [
        (each.size, each.ap.tolist()) for each in before
    ]
    assert read_card("blunt").scores["latency_ms"] == round(after[0].run.latency_ms, 2)


def test_a_latency_from_another_runtime_than_the_scores_names_both(rescored, command, monkeypatch):
    scored_with = read_card("sharp").scores["runtime"]

    def retimed():
        assert command("retime", "--model", weights_path("sharp").parent) == 0
        [note] = timing_note(shipped_report().evaluation.results)
        scores = read_card("sharp").scores
        assert scores["runtime"] == scored_with
        return note, scores["retimed_with"]

    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(BlockDetector, "runtime_name", property(lambda _: "abacus"), False)
        note, runtime = retimed()
    assert runtime == "abacus" and "timed in one run: abacus on" in note
    assert note.endswith(f"Scores are from {scored_with}.")
    note, runtime = retimed()
    assert runtime is None and "Scores are from" not in note


def test_retiming_on_other_data_is_refused(rescored, tmp_path, monkeypatch, capsys):
    options = "--data", car_park(tmp_path / "few", 3), "--model", weights_path("sharp")
    assert run_command(monkeypatch, "retime", *options) == 2
    assert "was scored on park, not on few" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(weights_path, "missing or out of date"), (results_path, "not stored results")],
)
def test_results_of_other_weights_or_damaged_ones_are_not_shown(rescored, spoil, message):
    spoil("blunt").write_text("something else")
    evaluation = shipped_report().evaluation
    assert evaluation.models == ["sharp"] and message in evaluation.notes[0]


def test_results_on_other_pictures_are_not_mixed_in(rescored, tmp_path, monkeypatch):
    for folder in ("few", "other/park"):
        data = car_park(tmp_path / folder, 3)
        run_command(monkeypatch, "rescore", "--data", data, "--model", weights_path("sharp"))
        assert shipped_report().evaluation.models == ["blunt"]
        if folder == "few":
            assert shipped_report("few").evaluation.models == ["sharp"]
    assert shipped_report().evaluation.notes == [
        "sharp: Not shown, as it was scored on other pictures of park."
    ]


def test_results_of_a_later_format_are_refused(rescored, monkeypatch):
    monkeypatch.setattr(store, "FORMAT", 4)
    with pytest.raises(InputError, match="its format is 3, not 4"):
        store.load(results_path("sharp"))


def test_results_of_format_1_open_whole_and_beside_new_ones(rescored):
    new = read_results("blunt").results[:2]
    shutil.copyfile(FORMAT_1, results_path("blunt"))
    for old, now in zip(read_results("blunt").results, new, strict=True):
        assert (old.protocol, old.size, old.run.parameters) == (now.protocol, 1024, 1000)
        for name in ("precision", "f1", "error_cost", "error_counts", "confusion", "tallies"):
            np.testing.assert_allclose(getattr(old, name), getattr(now, name))
        for name in (ALL, *SIZES):
            np.testing.assert_allclose(old.subsets[name].ap[:, :2], now.subsets[name].ap[:, :2])
        np.testing.assert_allclose(old.subsets[ALL].resampled, now.subsets[ALL].resampled)
    page = report_html(shipped_report().by_size()[-1])
    assert "sharp scores 50.0 mAP50 points above blunt (95% interval +50.0" in page
    assert ">nan<" not in page


@pytest.mark.parametrize("thermal", [False, True])
def test_the_shipped_results_cover_the_usual_sizes_and_agree_with_the_cards(thermal):
    report = shipped_report("hit-uav val" if thermal else None)
    models = [name for name in shipped_models() if (name in THERMAL_MODELS) == thermal]
    assert report.evaluation.models == models
    assert "timed in one run" in timing_note(report.evaluation.results)[0]
    assert (report.is_visdrone_val, report.is_hit_uav) == (not thermal, thermal)
    sizes = (512, 640, 800) if thermal else USUAL_SIZES
    for name, card in report.cards.items():
        assert tuple(result.size for result in report.curves[name]) == sizes
        coco, visdrone = read_results(name).results[:2]
        assert (coco.size, coco.confidence) == (card.input_size, card.confidence)
        for result in (coco, visdrone):
            stated = [card.scores[result.protocol.name][key] for key in ("map50", "map50_95")]
            np.testing.assert_allclose(result.ap[0, :2], stated, atol=1e-5)


def test_our_own_model_is_set_against_its_parent_and_stands_for_no_paper():
    report, name = shipped_report(), "distilled-yolo-n"
    assert report.baselines[name] == "yolov8s" and name not in report.paper_baselines
    assert f"{name} belongs to no paper" in " ".join(findings.warnings(report))
    [chart] = VIEWS["cost"].chart(report, ["svg"])
    assert b"taught by" in chart and b"[...]" not in chart


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_weights_score_what_their_card_says(shared, name):
    folder = "hit-uav" if name in THERMAL_MODELS else "visdrone"
    dataset, detector = read_dataset(shared / "data" / folder), load(name)
    found = {
        path: detector(read_image(path), LOWEST_CONFIDENCE)
        for path in slice_of(dataset).annotations
    }
    stated = read_card(name).scores
    # On so few pictures, another runtime's rounding alone can move a score by half a point.
    margin = 0.003 if detector.runtime_name == stated["runtime"] else 0.01
    assert slice_scores(dataset, found) == pytest.approx(stated["slice"], abs=margin)


def test_all_that_ships_in_checkpoints_stays_under_90_megabytes():
    assert sum(path.stat().st_size for path in CHECKPOINTS.rglob("*")) < 90_000_000
