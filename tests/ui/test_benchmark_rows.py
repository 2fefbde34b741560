"""A row of the Benchmark list and the comparison that it opens, on real pictures and models."""

import pytest

import uavdemo
from uavdemo.metrics.differences import disagreements
from uavdemo.ui.benchmark.display import row_for_compare
from uavdemo.ui.benchmark.state import Choice, Scored, shipped

PAIR = ["yolov8n", "spdc-yolo-n"]


@pytest.fixture(scope="module")
def detectors(shared):
    return list(map(uavdemo.load, PAIR))


def first_row_and_its_counts(scored, choice, detectors):
    report = scored.chosen(choice, choice.picture_row)
    [entry] = disagreements(list(report.results.values()), report.row, most=1)
    numbers = [entry.picture, *map(report.evaluation.models.index, PAIR)]
    row = row_for_compare(scored, choice, numbers)
    assert row.listed == tuple(zip(entry.hits, entry.false_alarms, strict=True))
    settings = {"labels": row.labels, "rules": row.rules, "protocol": row.protocol}
    comparison = uavdemo.compare(row.picture, detectors, row.thresholds, row.size, **settings)
    others = [name for name in report.evaluation.classes if name != (row.class_name or name)]
    return row.listed, tuple(comparison.without(others).tally(name)[:2] for name in PAIR)


@pytest.mark.parametrize(("protocol", "row"), [("coco", 0), ("visdrone", 1)])
def test_a_row_under_class_rules_has_the_counts_of_its_comparison(shared, detectors, protocol, row):
    val = uavdemo.read_dataset(shared / "data/visdrone")
    dataset = val.subset(list(val.ignored)[::100])
    rules = ["person = pedestrian + people", "car = van"]
    options = {"size": 640, "rules": rules, "protocol": protocol, "thorough": False}
    report = uavdemo.evaluate(dataset, detectors, **options)
    scored = Scored(report, dict(zip(PAIR, PAIR, strict=True)), dataset)
    choice = Choice(PAIR, protocol=protocol, picture_row=row)
    listed, counted = first_row_and_its_counts(scored, choice, detectors)
    assert listed == counted


def test_a_stored_row_has_the_counts_of_its_comparison(shared, detectors):
    scored = shipped(shared / "data/visdrone")
    if scored.report.result_of(PAIR[0]).run.runtime != detectors[0].runtime_name:
        pytest.skip("the stored results are from another runtime")
    listed, counted = first_row_and_its_counts(scored, Choice(PAIR, size=640), detectors)
    assert listed == counted
