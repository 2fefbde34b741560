"""Explain tells Compare's story, on the default runtime and on pictures where it once did not."""

import functools
import re

import numpy as np
import pytest
from PIL import Image

import uavdemo
from uavdemo.explain.diagnosis import Outcome, diagnose
from uavdemo.explain.options import Question
from uavdemo.explain.passes import Passes
from uavdemo.explain.subject import Subject, subject_of

A, B = "0000001_02999_d_0000005", "0000291_02001_d_0000878"


class Case:
    def __init__(self, picture, detectors, labels=None):
        self.comparison = uavdemo.compare(picture, detectors, 0.23, labels=labels)
        image = uavdemo.read_image(picture)
        self.passes = {each.name: Passes(each, image) for each in detectors}
        self.size = image.shape[1::-1]

    def at(self, *point):
        subject = subject_of(
            Question(point=point), self.comparison, self.size, self.passes.values()
        )
        return subject, self.about(subject)

    def about(self, subject):
        return {
            model: diagnose(self.comparison, model, subject, passes)
            for model, passes in self.passes.items()
        }


@pytest.fixture(scope="module")
def case(shared, pair):
    val = shared / "data/visdrone/val"

    @functools.cache
    def make(name, *, labelled):
        labels = val / f"annotations/{name}.txt" if labelled else None
        return Case(val / f"images/{name}.jpg", pair, labels)

    return make


@pytest.mark.parametrize(("name", "labelled"), [(A, False), (B, True)])
def test_every_object_has_the_comparisons_boxes_scores_and_hits(case, name, labelled):
    asked, hits = case(name, labelled=labelled), dict.fromkeys(["yolov8n", "spdc-yolo-n"], 0)
    for each in asked.comparison.objects:
        for model, diagnosis in asked.about(Subject(each)).items():
            opinion = each.opinions[model]
            if opinion.best:
                assert (diagnosis.claim.box, diagnosis.claim.score) == (
                    opinion.best.box,
                    opinion.best.score,
                )
            shown = diagnosis.outcome in (Outcome.FOUND, Outcome.FALSE_ALARM, Outcome.WRONG_CLASS)
            assert shown == opinion.found or diagnosis.outcome == Outcome.MISPLACED
            assert labelled or diagnosis.correct is None
            hits[model] += diagnosis.outcome == Outcome.FOUND and bool(diagnosis.correct)
    if labelled:
        assert hits == {model: asked.comparison.tally(model).hits for model in hits}


def test_a_click_on_a_missed_person_explains_the_person(case):
    subject, _ = case(B, labelled=True).at(1036, 459)
    assert subject.object.label.class_name == "pedestrian" and len(subject.choices) > 1
    subject, answers = case(B, labelled=False).at(1036, 459)
    assert answers["yolov8n"].claim.class_name in ("pedestrian", "people")


def test_the_model_that_has_the_labels_class_is_the_right_one(case):
    subject, answers = case(A, labelled=True).at(672, 335)
    assert subject.object.label.class_name == "van"
    for answer in answers.values():
        assert answer.correct == (answer.claim.class_name == "van")
    assert all(each.correct is None for each in case(A, labelled=False).at(672, 335)[1].values())


def test_a_near_miss_has_the_detectors_own_score_and_not_torchs(case):
    asked = case(B, labelled=False)
    opinions = ((each, each.opinions["spdc-yolo-n"]) for each in asked.comparison.objects)
    missed, best = next((each, own.best) for each, own in opinions if own.best and not own.found)
    _, answers = asked.at(*np.reshape(best.box, (2, 2)).mean(axis=0))
    assert (
        answers["spdc-yolo-n"].claim.score in asked.comparison.detections["spdc-yolo-n"].confidence
    )
    assert asked.about(Subject(missed))["spdc-yolo-n"].claim.score == best.score < 0.23


def test_in_a_large_photo_a_miss_has_one_cause_that_is_true(shared, pair, tmp_path):
    Image.open(shared / "data/large/DJI_0010.JPG").crop((0, 750, 4000, 1500)).save(
        tmp_path / "a.bmp"
    )
    asked, outcomes = Case(tmp_path / "a.bmp", pair), set()
    assert all(len(each.tiles) > 2 for each in asked.passes.values())
    for each in asked.comparison.differences[:30]:
        for answer in asked.about(Subject(each)).values():
            outcomes.add(answer.outcome)
            if overlap := re.search(r"by ([\d.]+) .* the limit is ([\d.]+)\)", answer.reason):
                assert float(overlap[1]) >= float(overlap[2])
            if answer.outcome == Outcome.THRESHOLD:
                assert answer.claim.score < 0.23
    assert {Outcome.THRESHOLD, Outcome.MARKED_DOWN} <= outcomes
