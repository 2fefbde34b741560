from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uavdemo.comparison.verdicts import FALSE_ALARM, NOT_JUDGED, Truth
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.metrics.class_names import ClassMap

PICTURE, CLASSES = Path("a.jpg"), ["car", "van"]


def squares(lefts, ids, scores=None, classes=CLASSES):
    return make_detections([(x, 0, x + 20, 20) for x in lefts], ids, classes, scores)


def truth(objects, **extra):
    return Truth.of(Dataset("d", "test", CLASSES, {PICTURE: objects}, **extra), PICTURE)


def test_the_surer_of_two_boxes_is_the_hit_and_a_wrong_class_is_a_false_alarm():
    found = squares([0, 3, 50], [0, 0, 1], [0.4, 0.9, 0.9])
    assert truth(squares([0, 50], [0, 0])).judge(found).tolist() == [FALSE_ALARM, 0, FALSE_ALARM]


def test_ignored_regions_crowds_and_unlabelled_classes_count_neither_way():
    known = truth(
        squares([0, 100], [0, 0]),
        ignored={PICTURE: np.array([[90.0, 0, 200, 50]])},
        crowds={PICTURE: squares([300], [0])},
    )
    found = squares([100, 150, 300, 300, 400], [0, 0, 0, 1, 2], [0.5] * 5, [*CLASSES, "boat"])
    assert len(known.objects) == 1
    assert known.judge(found).tolist() == [NOT_JUDGED] * 3 + [FALSE_ALARM, NOT_JUDGED]


def test_a_class_rule_lets_a_model_with_other_names_hit():
    labels = Dataset("d", "test", CLASSES, {PICTURE: squares([0], [0])})
    known = Truth.of(labels, PICTURE, ClassMap.parse(["car = sedan"], ["sedan"]))
    assert known.judge(squares([0], [0], [0.5], ["sedan"])).tolist() == [0]


@given(st.integers(0, 999), st.floats(0, 1))
def test_verdicts_do_not_change_with_the_threshold(seed, threshold):
    rng = np.random.default_rng(seed)
    known = truth(squares(rng.uniform(0, 200, 20), rng.integers(0, 2, 20)))
    found = squares(rng.uniform(0, 200, 40), rng.integers(0, 2, 40), rng.random(40))
    kept = found.confidence >= threshold
    assert known.judge(found[kept]).tolist() == known.judge(found)[kept].tolist()
