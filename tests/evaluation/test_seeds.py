"""Runs of one model with several seeds: their mean and spread, and the verdict on them."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_ind

from tests.labelled import analysed, car_park, noisy_predictions, random_scenes, write
from tests.stand_ins import BlockDetector
from uavdemo import evaluate
from uavdemo.evaluation.seeds import group_runs, with_runs
from uavdemo.metrics.differences import at_latency, difference
from uavdemo.metrics.results import AveragePrecision, Run, mean_of
from uavdemo.metrics.subsets import ALL
from uavdemo.render.latex import as_latex
from uavdemo.render.pages import report_html
from uavdemo.render.views import SCORES


def run(name, seed, good=True, job="job", **training):
    """It scores 100 if it is `good`, and else 50."""
    detector = BlockDetector(name, cars_only=not good)
    training = {"settings": {"seed": seed}} | training
    detector.card = replace(detector.card, training=replace(detector.card.training, **training))
    detector.origin = f"{job} seed-{seed}"
    return detector


@pytest.fixture(scope="module")
def park(tmp_path_factory):
    return car_park(tmp_path_factory.mktemp("seeds") / "park", 24)


def test_a_gain_that_one_lucky_seed_makes_is_within_noise(park, tmp_path):
    models = [run("old", 0, False), run("new", 0), run("old", 1, False), run("new", 1, False)]
    assert evaluate(park, models[:2]).difference("new").verdict == "better"
    report = evaluate(park, models)
    old, new = report.to_dict()["results"]
    assert (old["map50"], new["map50"], new["map50_std"]) == (0.5, 0.75, pytest.approx(0.125**0.5))
    assert [(each["seed"], each["map50"]) for each in new["seeds"]] == [(0, 1), (1, 0.5)]
    assert new["difference"]["map50"]["verdict"] == "within noise"
    for text in (repr(report), report_html(report)):
        assert "75.0 ± 35.4" in text and "over seeds: old (0, 1), new (0, 1)" in text
        assert "not distinguishable from sampling noise and training variance" in text
    table = SCORES.table(report)
    assert r"$\mathbf{75.0} \pm 35.4$" in as_latex(table)
    table.save(tmp_path / "scores.csv")
    with (tmp_path / "scores.csv").open(encoding="utf-8") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["mAP50"], row["mAP50 SD"]) == ("75.0", "35.4")
    vans = replace(report, left_out=["car"]).result_of("new")
    assert [each.ap[0, 0] for each in (vans, *vans.runs)] == [0.5, 1, 0]


def test_a_gain_in_every_run_stands_and_the_runs_can_be_listed_apart(park):
    models = [run(name, seed, name == "new") for name in ("old", "new") for seed in (0, 1)]
    assert evaluate(park, models).difference("new").verdict == "better"
    apart = evaluate(park, models[:2], each_seed=True, thorough=False)
    assert apart.shown == ["old (job seed-0)", "old (job seed-1)"]


@pytest.mark.parametrize("before", [[0.40, 0.42, 0.41], [0.41]])
def test_without_sampling_noise_the_interval_is_students(before):
    dataset = random_scenes(0, 30)
    result = analysed(dataset, noisy_predictions(dataset, 0))

    def scoring(scores, latency_ms):
        each, timed = result.subsets[ALL], Run(640, False, "", "", latency_ms=latency_ms)
        flat = (
            AveragePrecision(each.ap * 0 + s, each.resampled * 0 + s, each.objects) for s in scores
        )
        return mean_of(
            {n: replace(result, run=timed, subsets={ALL: ap}) for n, ap in enumerate(flat)}
        )

    after = [0.43, 0.46, 0.44]
    expected = ttest_ind(after, before).confidence_interval()
    halfway = at_latency([scoring(np.add(before, -0.1), 10), scoring(np.add(before, 0.1), 40)], 20)
    for baseline in (scoring(before, 20), halfway):
        gap = difference(baseline, scoring(after, 20))
        assert (gap.low, gap.high) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("other", "names"),
    [
        ({"seed": 1, "pixels_seen": 5}, ["a"]),  # equal minutes
        ({"seed": 0}, ["a (job seed-0)", "a (job seed-0) (2)"]),
        ({"seed": 1, "pixels_seen": 5, "minutes": 5}, ["a (job seed-0)", "a (job seed-1)"]),
        ({"seed": 1, "box_loss": "eiou"}, ["a (job seed-0)", "a (job seed-1)"]),
        ({"seed": 1, "settings": {"seed": 1, "rate": 1}}, ["a (job seed-0)", "a (job seed-1)"]),
        ({"seed": 1, "settings": {"seed": []}}, ["a (job seed-0)", "a (job seed-1)"]),
    ],
)
def test_only_runs_that_differ_in_nothing_but_their_seed_are_one_model(other, names):
    assert list(group_runs([run("a", 0), run("a", **other)])) == names


def test_two_jobs_on_one_architecture_are_told_apart_by_their_folders():
    runs = [run("a", seed, job=loss, box_loss=loss) for seed in (0, 1) for loss in ("ciou", "eiou")]
    assert group_runs(runs) == {"a (ciou)": {0: 0, 1: 2}, "a (eiou)": {0: 1, 1: 3}}


def test_a_jobs_folder_stands_for_its_checkpoints_with_the_baseline_first(tmp_path):
    names = ["yolov8n.safetensors", "spdc-yolo-n.safetensors"]
    files = [f"seed-{seed}/{name}" for name in names for seed in (0, 1)]
    write(tmp_path, dict.fromkeys([*files, "seed-0/state.pt", "other/best.pt"], ""))
    assert with_runs([tmp_path, "yolov8s"]) == [*(str(tmp_path / f) for f in files), "yolov8s"]
