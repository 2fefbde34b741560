from collections import Counter

import numpy as np
import supervision as sv
from hypothesis import given
from hypothesis import strategies as st

from uavdemo.comparison.agreement import Agreement, Finding, compare
from uavdemo.data.dataset import make_detections
from uavdemo.metrics.overlap import overlapping


def cars_and_vans(*rows, classes=("car", "van")):
    """Boxes of 20×20 from (left, class index) rows."""
    xyxy = [(x, 0, x + 20, 20) for x, _ in rows]
    return make_detections(xyxy, [index for _, index in rows], classes, [0.5] * len(rows))


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 120, (count, 2))
    xyxy = np.hstack([corners, corners + rng.uniform(2, 40, (count, 2))])
    return make_detections(xyxy, rng.integers(0, 2, count), ["car", "van"], rng.random(count))


def test_the_four_kinds_of_finding():
    left, right = cars_and_vans((0, 0), (50, 0), (100, 0)), cars_and_vans((2, 0), (51, 1), (200, 1))
    assert compare(left, right) == [
        Finding(Agreement.BOTH, 0, 0),
        Finding(Agreement.DISPUTED, 1, 1),
        Finding(Agreement.LEFT, 2, None),
        Finding(Agreement.RIGHT, None, 2),
    ]


def test_a_second_opinion_on_an_agreed_object_is_a_dispute_and_not_a_find():
    findings = compare(cars_and_vans((0, 1), (1, 0)), cars_and_vans((0, 0)))
    assert findings == [Finding(Agreement.BOTH, 1, 0), Finding(Agreement.DISPUTED, 0, 0)]


def test_classes_are_matched_by_name_and_not_by_number():
    other = cars_and_vans((0, 1), classes=("person", "Car"))
    assert compare(cars_and_vans((0, 0)), other) == [Finding(Agreement.BOTH, 0, 0)]


@given(st.integers(0, 999), st.integers(0, 60), st.integers(0, 60))
def test_every_box_is_accounted_for_and_the_sides_are_alike(seed, lefts, rights):
    left, right = scattered(seed, lefts), scattered(seed + 1, rights)
    findings = compare(left, right)
    assert {each.left for each in findings} - {None} == set(range(lefts))
    assert {each.right for each in findings} - {None} == set(range(rights))
    ours, swapped = (
        Counter(f.agreement for f in each) for each in (findings, compare(right, left))
    )
    assert (ours["both"], ours["only left"]) == (swapped["both"], swapped["only right"])
    assert {each.agreement for each in compare(left, left)} <= {Agreement.BOTH}


@given(st.integers(0, 999), st.integers(0, 300), st.sampled_from([0.35, 0.5]))
def test_the_overlaps_are_those_of_comparing_all_with_all(seed, count, least):
    a, b = scattered(seed, count).xyxy, scattered(seed + 1, 200).xyxy
    pairs, _ = overlapping(a, b, least)
    assert sorted(pairs.tolist()) == np.argwhere(sv.box_iou_batch(a, b) >= least).tolist()
