"""The verdict on thermal pictures, from the results that are stored with the thermal models."""

from dataclasses import replace

import pytest

from uavdemo.evaluation.stored_results import shipped_report
from uavdemo.models.card import THERMAL_MODELS, read_card
from uavdemo.render.pages import answer_html
from uavdemo.render.second_opinion import second_opinions
from uavdemo.render.views import SCORES

BASELINE, RIVAL = THERMAL_MODELS


@pytest.fixture(scope="module")
def report():
    return shipped_report("hit-uav val")


def test_it_has_its_own_verdict_and_says_that_the_splits_share_flights(report):
    [opinion] = second_opinions(replace(report, left_out=["car"], size=min(report.sizes)))
    scores = [read_card(name).scores["coco"]["map50"] * 100 for name in THERMAL_MODELS]
    assert f"we measure {scores[1] - scores[0]:+.1f} (95% interval" in opinion
    assert "Without othervehicle, which has 12 objects" in opinion
    for text in (answer_html(report), " ".join(SCORES.table(report).notes)):
        assert "splits share flights" in text
    visdrone = shipped_report()
    assert not second_opinions(visdrone) and "share flights" not in answer_html(visdrone)


def test_a_paper_gets_no_second_opinion_from_models_of_unequal_budgets(report):
    card = report.cards[RIVAL]
    brief = replace(card, training=replace(card.training, pixels_seen=1))
    assert not second_opinions(replace(report, cards=report.cards | {RIVAL: brief}))


def test_there_is_none_on_the_training_pictures_or_without_an_interval(report):
    one_flight = [replace(each, flights=each.flights * 0) for each in report.evaluation.results]
    for change in ({"dataset": "hit-uav train"}, {"results": one_flight}):
        assert not second_opinions(replace(report, evaluation=replace(report.evaluation, **change)))


def test_a_thermal_model_is_set_against_the_thermal_baseline(report):
    results = report.evaluation.results
    colour = [replace(each, name="yolov8n") for each in results if each.name == BASELINE]
    evaluation = replace(report.evaluation, results=colour + results)
    cards = {"yolov8n": read_card("yolov8n")} | report.cards
    assert replace(report, evaluation=evaluation, cards=cards).baselines[RIVAL] == BASELINE
