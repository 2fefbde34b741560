import pickle
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import supervision as sv
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import uavdemo
from tests.stand_ins import BlockDetector, blocks
from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.grouping import FAINT
from uavdemo.comparison.rules import obvious_rules, parse_rules
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.examples import STREET
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.ground_truth import FALSE_ALARM, GroundTruth
from uavdemo.metrics.overlap import overlapping

CLASSES = ["car", "van"]


def squares(*rows):
    """Boxes of 20×20 from (left, class, score) rows."""
    classes = sorted({name for _, name, _ in rows})
    xyxy = [(x, 0, x + 20, 20) for x, _, _ in rows]
    ids = [classes.index(name) for _, name, _ in rows]
    return make_detections(xyxy, ids, classes, [score for *_, score in rows])


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 80, (count, 2))
    xyxy = np.hstack([corners, corners + rng.uniform(15, 30, (count, 2))])
    return make_detections(xyxy, rng.integers(0, 2, count), CLASSES, rng.uniform(0.05, 1, count))


def truth_of(labels):
    return GroundTruth.of(Dataset("d", "test", CLASSES, {Path(): labels}), Path())


def compared(*found, threshold=0.25, **options):
    names = "abc"[: len(found)]
    detections = dict(zip(names, found, strict=True))
    return Comparison(detections, dict.fromkeys(names, threshold), **options)


def differences(comparison):
    return [each.difference for each in comparison.shown]


def members(comparison):
    return [
        {model: [box.index for box in opinion.detections] for model, opinion in o.opinions.items()}
        for o in comparison.objects
    ]


def test_the_four_kinds_of_object():
    a = squares((0, "car", 0.5), (50, "car", 0.5), (100, "car", 0.5))
    b = squares((2, "Car", 0.5), (51, "van", 0.5), (200, "van", 0.5))
    assert differences(compared(a, b)) == ["both", "class disputed", "only a", "only b"]
    assert differences(compared(a, b, a)) == ["all", "class disputed", "only a and c", "only b"]


def test_second_boxes_and_second_guesses_belong_to_the_shared_object():
    a = squares((0, "car", 0.4), (7, "car", 0.3), (1, "van", 0.28))
    [shared] = compared(a, squares((0, "car", 0.6))).objects
    assert shared.difference == "both"
    assert [each.score for each in shared.opinions["a"].second_boxes] == [0.3]
    assert [each.score for each in shared.opinions["a"].second_guesses] == [0.28]


def test_a_rider_and_the_motorbike_are_two_objects_whichever_is_surer():
    a = squares((0, "motor", 0.6), (5, "people", 0.5))
    b = squares((5, "people", 0.55), (0, "motor", 0.4))
    assert differences(compared(a, b)) == ["both", "both"]


def test_a_faint_box_does_not_take_the_partner_of_a_sure_one():
    b = squares((5, "car", 0.9), (-3, "car", 0.06))
    assert differences(compared(squares((0, "car", 0.9)), b)) == ["both"]


@given(st.integers(0, 999), st.booleans())
def test_faint_boxes_neither_part_nor_unite_the_others(seed, labelled):
    found = scattered(seed, 40), scattered(seed + 1, 40)
    truth = truth_of(scattered(seed + 2, 20)) if labelled else None

    def groups(lowest):
        objects = compared(*found, threshold=FAINT, truth=truth, lowest=lowest).shown
        return {tuple(opinion.shown for opinion in each.opinions.values()) for each in objects}

    assert groups(0.05) == groups(FAINT)


def test_hiding_a_class_shows_fewer_objects_and_changes_none():
    a = squares((0, "car", 0.5), (50, "car", 0.5))
    comparison = compared(a, squares((0, "van", 0.5))).without(["Car"])
    assert differences(comparison) == ["class disputed"]
    assert (len(comparison.found("a")), len(comparison.found("b"))) == (0, 1)


def test_a_class_rule_ends_a_dispute_of_names():
    found = squares((0, "person", 0.5)), squares((0, "people", 0.5))
    rule = ClassMap.parse(["person = people"], ["person", "people"])
    assert differences(compared(*found)) == ["class disputed"]
    assert differences(compared(*found, class_map=rule)) == ["both"]


def test_two_hits_on_one_label_are_one_object_however_little_they_overlap():
    found = squares((-6, "car", 0.5)), squares((6, "car", 0.5))
    assert differences(compared(*found)) == ["only a", "only b"]
    [one] = compared(
        *found, truth=truth_of(make_detections([(0, 0, 20, 20)], [0], CLASSES))
    ).objects
    assert one.label.class_name == "car" and all(each.hit for each in one.opinions.values())


@given(
    st.integers(0, 999), st.lists(st.integers(0, 40), min_size=1, max_size=3), st.floats(0.05, 1)
)
def test_each_box_is_in_one_object_at_any_threshold_and_counts_as_in_scoring(seed, counts, conf):
    found = [scattered(seed + at, count) for at, count in enumerate(counts)]
    truth = truth_of(scattered(seed + 9, 25))
    first = compared(*found, truth=truth)
    comparison = first.at(conf)
    assert members(comparison) == members(first) == members(first.without(["car"]))
    assert sum(bool(each.label) for each in comparison.objects) == 25
    for model, boxes in zip(comparison.models, found, strict=True):
        indices = [index for each in members(comparison) for index in each[model]]
        assert sorted(indices) == list(range(len(boxes)))
        fates = truth.match(boxes[boxes.confidence >= conf])
        hits = (fates >= 0).sum()
        assert comparison.tally(model) == (hits, (fates == FALSE_ALARM).sum(), 25 - hits)


@given(st.integers(0, 999), st.integers(0, 60), st.integers(0, 60))
def test_the_sides_are_alike(seed, lefts, rights):
    a, b = scattered(seed, lefts), scattered(seed + 1, rights)
    ours, swapped = Counter(differences(compared(a, b))), Counter(differences(compared(b, a)))
    assert (ours["both"], ours["only a"]) == (swapped["both"], swapped["only b"])
    assert set(differences(compared(a, a))) <= {"both"}


@given(st.integers(0, 999), st.integers(0, 300), st.sampled_from([0.35, 0.5]))
def test_the_overlaps_are_those_of_comparing_all_with_all(seed, count, least):
    a, b = scattered(seed, count).xyxy, scattered(seed + 1, 200).xyxy
    pairs, _ = overlapping(a, b, least)
    assert sorted(pairs.tolist()) == np.argwhere(sv.box_iou_batch(a, b) >= least).tolist()


def test_a_pile_of_boxes_is_refused_instead_of_taking_minutes():
    with pytest.raises(uavdemo.InputError, match="20,000 boxes lie on one spot"):
        repr(compared(squares(*[(0, "car", 0.5)] * 20_000)))


def test_obvious_rules_are_offered_once_and_only_where_names_differ():
    coco, visdrone = ["person", "car", "motorcycle"], list(VISDRONE_CLASSES)
    offered = obvious_rules([coco, visdrone], ClassMap())
    assert offered == ["person = pedestrian + people", "motorcycle = motor"]
    assert not obvious_rules([coco, visdrone], parse_rules(offered, [coco, visdrone]))
    assert not obvious_rules([visdrone, visdrone, ["car"]], ClassMap())


def test_compare_takes_a_picture_its_labels_and_a_threshold_for_each_model(tmp_path):
    picture, labels = tmp_path / "a.png", tmp_path / "a.txt"
    Image.fromarray(blocks(200, 100, (20, 20, 60, 60, 1, 0.6))).save(picture)
    labels.write_text("20,20,40,40,1,5,0,0\n")
    models = [BlockDetector("one", cars_only=True), BlockDetector("one")]
    comparison = uavdemo.compare(picture, models, labels=labels)
    assert repr(comparison) == "<Comparison of one, one (2): class disputed 1>"
    assert [comparison.tally(model) for model in comparison.models] == [(0, 1, 1), (1, 0, 0)]
    assert differences(pickle.loads(pickle.dumps(comparison)).at([0.7, 0.5])) == ["only one (2)"]
    merged = uavdemo.compare(picture, models, labels=labels, rules=["car = car + van"])
    assert differences(merged) == ["both"] and merged.tally("one") == (1, 0, 0)
    for wrong, message in [
        ({"image": picture, "models": "yolov8n"}, "as a list"),
        ({"image": picture, "models": models, "conf": [0.5]}, "1 thresholds for 2"),
        ({"image": uavdemo.read_image(picture), "models": models, "labels": labels}, "its path"),
    ]:
        with pytest.raises(uavdemo.InputError, match=message):
            uavdemo.compare(**wrong)


def test_on_the_street_hiding_cars_changes_no_dispute_with_or_without_labels():
    models = ["yolov8n", "spdc-yolo-n"]
    labelled = uavdemo.compare(STREET.picture, models, 0.1, 640, labels=STREET.labels)
    for comparison in (labelled, replace(labelled, truth=None)):
        before, after = (
            {(each.id, each.difference) for each in shown.differences}
            for shown in (comparison, comparison.without(["car"]))
        )
        disputes = {each for each in before if each[1] == "class disputed"}
        assert disputes and disputes <= after < before
