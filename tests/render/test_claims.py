"""The verdict on the papers, from the results that are stored with the shipped models."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from uavdemo.evaluation.stored_results import shipped_report
from uavdemo.metrics.differences import Difference
from uavdemo.metrics.protocols import VISDRONE
from uavdemo.render import claims, findings
from uavdemo.render.pages import answer_html
from uavdemo.render.views import SCORES, choices_for


@pytest.fixture(scope="module")
def report():
    return shipped_report()


def test_each_paper_is_judged_against_its_own_baseline_at_its_own_size(report):
    checked = claims.checked_claims(replace(report, protocol=VISDRONE, size=1536, left_out=["car"]))
    assert [(c.rival.name, c.baseline.name, c.rival.size, c.baseline.size) for c in checked] == [
        ("spdc-yolo-n", "yolov8n", 1024, 1024),
        ("pmse-yolo-s", "yolov8s", 640, 640),
    ]
    assert checked[1].gap == replace(report, size=640).difference("pmse-yolo-s")
    assert report.baselines["spdc-yolo-s"] == "yolov8s" and "yolov8s" not in report.baselines
    assert "Our weights were trained for 1536 px" in answer_html(report)


@pytest.mark.parametrize(
    ("interval", "verdict", "words"),
    [
        ((1, 2), "better", "only 44% of the claimed one"),
        ((1, 4), "better", "is as claimed"),
        ((-1, 2), "within noise", "the two tie"),
        ((-1, 4), "within noise", "neither confirm"),
        ((-2, -1), "worse", "the baseline wins"),
    ],
)
def test_the_sentence_follows_the_interval(report, interval, verdict, words):
    gap = Difference(sum(interval) / 200, interval[0] / 100, interval[1] / 100, 548, 76, verdict)
    assert words in replace(claims.checked_claims(report)[0], gap=gap).sentence


def test_a_papers_figures_stand_only_beside_its_own_size_and_data(report):
    evaluation = report.evaluation
    assert {result.size for result, _ in claims.beside_papers(report)} == {640, 1024}
    for change in (
        {"results": [each for each in evaluation.results if each.size == 1536]},
        {"pictures": evaluation.pictures[1:]},
    ):
        other = replace(report, evaluation=replace(evaluation, **change))
        assert not claims.checked_claims(other) and "papers" not in choices_for(other)


def test_a_model_with_a_teacher_never_stands_for_a_paper(report):
    card = report.cards["spdc-yolo-n"]
    taught = replace(card, training=replace(card.training, teachers=["pmse-yolo-s"]))
    report = replace(report, cards=report.cards | {card.name: taught}, size=640)
    assert [each.claim.paper for each in claims.checked_claims(report)] == ["B"]
    assert card.name not in [result.name for result, _ in claims.beside_papers(report)]
    assert "spdc-yolo-n belongs to no paper" in " ".join(SCORES.table(report).notes)
    assert "Unequal training budgets" in " ".join(findings.warnings(report))


def test_models_that_were_not_trained_alike_say_nothing_about_a_paper(report):
    card = report.cards["yolov8n"]
    brief = replace(card, training=replace(card.training, pixels_seen=1000))
    checked = claims.checked_claims(replace(report, cards=report.cards | {card.name: brief}))
    assert [each.claim.paper for each in checked] == ["B"]


def test_the_readme_states_the_stored_verdict(report):
    readme = re.sub("−", "-", (Path(__file__).parents[2] / "README.md").read_text("utf-8"))
    for *_, claimed, measured, low, high, _ in claims.claim_table(report).rows:
        assert f"| {claimed} | {measured} ({low} to {high}) |" in readme
