import pickle
from pathlib import Path

import numpy as np
import pytest

import uavdemo
from tests.spotter import GREEN, RED, box_on, centroid, picture, spotter
from tests.stand_ins import BlockDetector, blocks
from uavdemo.comparison.run import run_models
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.explain.diagnosis import Outcome, format_score
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.options import Question
from uavdemo.explain.subject import objects_at
from uavdemo.inference import tiling
from uavdemo.metrics.ground_truth import GroundTruth

DIM_RED = (128, 0, 0)
CAM = {"method": "LayerCAM"}  # its heat is exactly on the cell that it explains


def labelled(*rows):
    """Of (box, class index) rows."""
    classes, key = ["car", "van"], Path("a")
    labels = make_detections([box for box, _ in rows], [index for _, index in rows], classes)
    return GroundTruth.of(Dataset("labels", "yolo", classes, {key: labels}), key)


@pytest.mark.parametrize("place", [{"box": box_on(20, 10)}, {"point": (150, 90)}])
def test_a_detection_is_explained_alone_with_the_detectors_own_score(ask, place):
    image = picture((6, 6, RED), (20, 10, (200, 0, 0)))
    (answer,) = ask([spotter()], image, **place, **CAM)
    assert answer.diagnosis.outcome == Outcome.FOUND and not answer.advice
    assert answer.diagnosis.claim.score == spotter()(image).confidence[1]
    assert centroid(answer.heat.array()) == pytest.approx((164, 84), abs=0.01)


def test_a_weak_object_is_found_at_the_threshold_that_is_advised(ask):
    image = picture((20, 10, DIM_RED))
    (answer,) = ask([spotter()], image, point=(160, 80), **CAM)
    assert answer.diagnosis.outcome == Outcome.THRESHOLD
    assert answer.statement == "car 0.12 is under the threshold of 0.25."
    assert centroid(answer.heat.array()) == pytest.approx((164, 84), abs=0.01)
    threshold = answer.advice.remedies[0].threshold
    assert len(spotter()(image, threshold)) == 1 > len(spotter()(image, threshold + 0.01))


def test_an_object_too_small_is_found_at_the_size_that_is_advised(ask):
    image = blocks(2000, 200, (100, 100, 106, 106, 0, 0.9), (900, 100, 902, 102, 0, 0.9))
    detector = BlockDetector(least=4)
    (small,) = ask([detector], image, box=(100, 100, 106, 106))
    assert small.diagnosis.outcome == Outcome.NOTHING
    assert [each.size for each in small.advice.remedies] == [1536]
    assert small.advice.statement.startswith("It is found at 1536 px.")
    (tiny,) = ask([detector], image, box=(900, 100, 902, 102))
    assert (
        not tiny.advice.remedies and "Neither a threshold nor a size helps" in tiny.advice.statement
    )


def test_a_neighbour_is_lost_to_nms(ask):
    image = picture((10, 10, RED), (11, 10, (200, 0, 0)))
    (answer,) = ask([spotter()], image, point=(120, 84), **CAM)
    assert answer.diagnosis.outcome == Outcome.NMS
    assert answer.diagnosis.rival == pytest.approx(box_on(10, 10))
    assert "car 0.80" in answer.statement and "by 0.778 (IoU, " in answer.statement
    assert centroid(answer.heat.array()) == pytest.approx((92, 84), abs=0.01)
    (occluded,) = ask([spotter()], image, point=(120, 84))
    assert occluded.heat.distance_to((88, 80, 96, 88)) < 12


def test_a_second_guess_is_said_to_be_marked_down(ask):
    image, truth = picture((14, 12, GREEN), (16, 12, (200, 0, 0))), [box_on(14, 12), box_on(16, 12)]
    grown = [np.add(box, (-32, -32, 32, 32)) for box in truth]
    truth = labelled((grown[0], 1), (grown[1], 0))
    (answer,) = ask([spotter(box=128)], image, truth=truth, box=grown[1], **CAM)
    assert answer.diagnosis.outcome == Outcome.MARKED_DOWN and "second guess" in answer.statement
    assert answer.diagnosis.claim.score == spotter(box=128)(image, 0.05).confidence[1] < 0.25
    assert centroid(answer.heat.array()) == pytest.approx((132, 100), abs=0.01)


def test_a_box_cut_by_a_seam_is_lost_between_tiles(ask):
    detector, image = spotter(input_size=256), np.zeros((256, 2100, 3), np.uint8)
    x = detector.passes(2100, 256)[0].core[2] - 8  # the tile's, but its box reaches the edge
    image[120:132, x - 6 : x + 6] = RED
    (answer,) = ask([detector], image, point=(x, 126), **CAM)
    assert not len(detector(image)) and answer.diagnosis.outcome == Outcome.SEAM
    assert "touching its tile's edge" in answer.statement and "scale" not in answer.statement


def test_a_box_of_a_doubted_scale_is_not_blamed_on_the_tiles_edge(ask, monkeypatch):
    monkeypatch.setattr(tiling, "LEGIBLE_SIDE", 0.1)
    monkeypatch.setattr(tiling, "PLAIN_SIDE", 0.1)
    image = blocks(3000, 400, (300, 100, 306, 106, 0, 0.8))
    (answer,) = ask([BlockDetector(least=4)], image, conf=0.5, point=(303, 103))
    assert answer.diagnosis.outcome == Outcome.MARKED_DOWN
    assert "another scale" in answer.statement and "edge" not in answer.statement
    assert answer.diagnosis.claim.score == pytest.approx(0.4)


def test_the_label_decides_and_without_one_the_words_are_neutral(ask):
    image = blocks(200, 100, (20, 20, 60, 50, 1, 0.8))
    models = [BlockDetector("right"), BlockDetector("wrong", cars_only=True)]
    neutral = ask(models, image, point=(30, 30))
    assert [(each.diagnosis.outcome, each.diagnosis.correct) for each in neutral] == [
        (Outcome.FOUND, None)
    ] * 2
    right, wrong = ask(models, image, truth=labelled(((20, 20, 60, 50), 1)), point=(30, 30))
    assert (right.diagnosis.outcome, right.diagnosis.correct) == (Outcome.FOUND, True)
    assert (wrong.diagnosis.outcome, wrong.diagnosis.correct) == (Outcome.WRONG_CLASS, False)
    assert wrong.statement.startswith("car 0.80. The label says van.")


@pytest.mark.parametrize(
    ("label", "point", "outcome"),
    [
        ((20, 20, 36, 50), (30, 30), Outcome.MISPLACED),
        ((20, 20, 30, 50), (25, 30), Outcome.MISPLACED),
        ((100, 20, 140, 50), (30, 30), Outcome.FALSE_ALARM),
        ((100, 20, 140, 50), (120, 30), Outcome.NOTHING),
    ],
)
def test_a_box_that_hits_no_label_is_wrong(ask, label, point, outcome):
    image = blocks(200, 100, (20, 20, 60, 50, 0, 0.8))
    (answer,) = ask([BlockDetector()], image, truth=labelled((label, 0)), point=point)
    assert (answer.diagnosis.outcome, answer.diagnosis.correct) == (outcome, False)


def test_a_class_that_is_asked_for_stands_in_for_the_label(ask):
    (answer,) = ask([spotter()], picture((10, 10, (128, 255, 0))), point=(84, 84), class_name="Car")
    assert answer.diagnosis.outcome == Outcome.WRONG_CLASS
    assert answer.statement.startswith(
        "van 0.98. The class asked for is Car, to which it gives 0.12"
    )


def test_a_point_means_the_smallest_object_and_offers_the_others():
    image = blocks(200, 100, (20, 20, 120, 80, 1, 0.9), (40, 30, 50, 60, 0, 0.3))
    comparison = run_models(image, [BlockDetector()], 0.5)
    faint, van = objects_at(comparison, (45, 40))
    assert faint.box == (40, 30, 50, 60) and objects_at(comparison, (45, 40), "van")[0] is van
    truth = labelled(((20, 20, 120, 80), 1))
    assert objects_at(run_models(image, [BlockDetector()], 0.5, truth=truth), (45, 40))[0].label


def test_a_file_of_predictions_has_a_reason_but_no_map():
    image = blocks(200, 100, (20, 20, 60, 50, 0, 0.3))
    explainer = Explainer(run_models(image, [BlockDetector()], 0.5), [None], image)
    (answer,) = explainer.with_advice(explainer.explain(Question(object_id=0))).answers
    assert answer.diagnosis.outcome == Outcome.THRESHOLD and "no map" in answer.statement
    assert answer.advice.statement == "It is found at a threshold of 0.29."


@pytest.mark.parametrize(
    ("score", "text"), [(0.224, "0.22"), (0.226, "0.226"), (0.22999, "0.229"), (0.004, "0.004")]
)
def test_a_score_under_the_threshold_never_reads_as_the_threshold(score, text):
    assert format_score(score, 0.23) == text


def test_one_class_leaves_the_others_cold():
    image = picture((6, 6, RED), (20, 10, GREEN))
    both = uavdemo.heatmap(spotter(), image)
    assert both[52, 52] > 0.9 and both[84, 164] > 0.9
    vans = uavdemo.heatmap(spotter(), image, class_name="van")
    assert centroid(vans) == pytest.approx((164, 84), abs=0.01)


@pytest.mark.parametrize("method", ["LayerCAM", "Grad-CAM", "EigenCAM"])
def test_without_detections_there_is_a_statement_and_no_map(method, caplog):
    assert not uavdemo.heatmap(spotter(), picture((9, 9, DIM_RED)), method=method).any()
    assert "No detections at 0.25 or more" in caplog.text


def test_an_empty_place_gets_no_map_of_noise(ask):
    (answer,) = ask([spotter()], picture((2, 2, (0, 0, 9))), point=(200, 150), method="EigenCAM")
    assert not answer.heat.array().any() and answer.diagnosis.outcome == Outcome.NOTHING


def test_a_method_that_cannot_single_out_an_object_says_so(caplog):
    uavdemo.heatmap(spotter(), picture((6, 6, RED)), point=(52, 52), method="Grad-CAM")
    assert "Grad-CAM cannot single out one object" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"box": (1, 2, 3)}, "must be x1, y1, x2, y2"),
        ({"box": np.zeros((2, 4))}, "must be x1, y1, x2, y2"),
        ({"box": (300, 0, 400, 50)}, "none of the 256×192 picture"),
        ({"box": (50, 50, 20, 80)}, "none of the 256×192 picture"),
        ({"box": (0, 0, np.nan, 9)}, "none of the 256×192 picture"),
        ({"point": (256, 0)}, "none of the 256×192 picture"),
        ({"box": (0, 0, 9, 9), "point": (1, 1)}, "not both"),
        ({"class_name": "boat"}, "no class boat; choose from car, van"),
        ({"method": "magic"}, "no such method"),
        ({"method": "occlusion"}, "explains one object"),
        ({"method": "occlusion", "point": (1, 1), "layer": "neck"}, "reads no layer"),
        ({"layer": "neck P5"}, "spotter has no layer neck P5"),
        ({"conf": 2}, "from 0 to 1"),
        ({"size": 3}, "size 3"),
    ],
)
def test_a_bad_question_gets_a_plain_message(arguments, message):
    with pytest.raises(uavdemo.InputError, match=message):
        uavdemo.heatmap(spotter(), picture(), **arguments)


def test_an_explanation_can_leave_a_forked_process():
    detectors, image = [spotter()], picture((6, 6, DIM_RED))
    explainer = Explainer(run_models(image, detectors), detectors, image)
    explanation = explainer.with_evidence(
        explainer.with_advice(explainer.explain(Question(object_id=0)))
    )
    assert pickle.loads(pickle.dumps(explanation)).summaries() == explanation.summaries()


def test_a_class_that_is_asked_for_does_not_excuse_a_false_alarm(ask):
    image, truth = blocks(200, 100, (20, 20, 60, 50, 0, 0.8)), labelled(((100, 20, 140, 50), 0))
    (answer,) = ask([BlockDetector()], image, truth=truth, point=(30, 30), class_name="car")
    assert (answer.diagnosis.outcome, answer.diagnosis.correct) == (Outcome.FALSE_ALARM, False)


def test_a_refusal_names_the_model_and_not_its_namesake(ask):
    foreign = BlockDetector("spotter")
    foreign.origin = "uploaded"
    _, answer = ask([spotter(), foreign], picture((6, 6, RED)))
    assert answer.refusal.startswith("spotter (uploaded) gives no gradients")
