import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import supervision as sv
from faster_coco_eval import COCO, COCOeval_faster
from hypothesis import given
from hypothesis import strategies as st

from tests.labelled import analysed, labelled, noisy_predictions, predicted, random_scenes
from uavdemo import InputError, read_dataset
from uavdemo.data.predictions import read_predictions
from uavdemo.evaluation.scoring import score
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.ignored import in_ignored
from uavdemo.metrics.matching import partners
from uavdemo.metrics.protocols import protocol_named
from uavdemo.metrics.results import AP50_95, AP75
from uavdemo.metrics.subsets import COCO_SIZES
from uavdemo.metrics.tables import prepare

seeds = st.integers(0, 10**6)
A, B, C = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10)


def as_coco(boxes_by_picture, pictures, **more):
    return [
        {"image_id": pictures.index(picture), "category_id": int(found.class_id[at]), "bbox": box}
        | {"area": box[2] * box[3], **more}
        | ({} if found.confidence is None else {"score": found.confidence[at]})
        for picture, found in boxes_by_picture.items()
        for at, box in enumerate(sv.xyxy_to_xywh(found.xyxy).tolist())
    ]


@given(seeds)
def test_coco_agrees_with_an_independent_evaluator(seed):
    dataset = replace(random_scenes(seed), crowds=random_scenes(seed + 1, pictures=2).annotations)
    predictions, pictures = noisy_predictions(dataset, seed), list(dataset.annotations)
    boxes = as_coco(dataset.annotations, pictures, iscrowd=0) + as_coco(
        dataset.crowds, pictures, iscrowd=1
    )
    truth = COCO(
        {
            "images": [{"id": number} for number in range(len(pictures))],
            "categories": [{"id": number} for number in range(3)],
            "annotations": [box | {"id": number} for number, box in enumerate(boxes, 1)],
        }
    )
    reference = COCOeval_faster(truth, truth.loadRes(as_coco(predictions, pictures)), "bbox")
    # COCO counts a box of exactly 32² or 96² in two ranges, and we only in the larger.
    edges = [0, 32**2 - 1e-9, 96**2 - 1e-9, 1e10]
    reference.params.areaRng = [[0, 1e10], *map(list, pairwise(edges))]
    reference.evaluate()
    reference.accumulate()
    precision = reference.eval["precision"][..., 0, -1]
    scores = score(dataset, predictions)
    assert [each["ap50"] for each in scores.per_class.values()] == pytest.approx(
        precision[0].mean(0)
    )
    assert scores.map50_95 == pytest.approx(precision.mean())
    result = analysed(dataset, predictions)
    assert result.ap[0, AP75] == pytest.approx(precision[5].mean())
    for at, size in enumerate(COCO_SIZES, 1):
        of_size = reference.eval["precision"][..., at, -1]
        expected = of_size[of_size >= 0].mean() if (of_size >= 0).any() else np.nan
        np.testing.assert_allclose(result.subsets[size].ap[0, AP50_95], expected)


grid_boxes = st.lists(st.tuples(*[st.integers(0, 2)] * 2, *[st.integers(6, 8)] * 2), min_size=1)


@given(grid_boxes, grid_boxes, grid_boxes)
def test_heaped_boxes_with_equal_overlaps_match_as_in_hotcoco(objects, crowds, boxes):
    dataset = labelled("a", [(*box, 0) for box in objects])
    dataset = replace(dataset, crowds=labelled("a", [(*box, 0) for box in crowds[1:]]).annotations)
    found = predicted("a", [(*box, 0, 0.5 + at % 3 / 10) for at, box in enumerate(boxes)])
    tables = prepare(dataset, found, protocol_named("coco"))
    (entry,) = filter(None, tables.evaluator().eval_imgs)
    ours = partners(tables)[:, np.array(entry["dtIds"]) - 1]
    assert (ours + 1).tolist() == entry["dtMatches"]


@pytest.mark.parametrize("protocol", ["coco", "visdrone"])
def test_both_protocols_match_the_outside_evaluators_on_real_labels(shared, protocol):
    expected = json.loads((shared / "scoring/expected.json").read_text())[protocol]
    dataset = read_dataset(shared / "data/visdrone")
    found = read_predictions(shared / "scoring/predictions", dataset).detections
    scores = score(dataset.subset(found), found, protocol)
    assert (scores.map50, scores.map50_95) == pytest.approx(
        (expected["map50"], expected["map50_95"]), abs=5e-5
    )
    for name, figures in expected["per_class"].items():
        assert {key: scores.per_class[name][key] for key in figures} == pytest.approx(
            figures, abs=5e-5
        )


def test_visdrone_takes_the_whole_area_and_weights_classes_by_their_pictures():
    dataset = labelled("ab", [(*A, 0), (*B, 0), (*C, 1)], [(*A, 0)])
    found = predicted("ab", [(*A, 0, 0.9), (*C, 0, 0.8), (*B, 0, 0.7), (*C, 1, 0.5)])
    area = (1 + 2 / 3) / 3
    assert score(dataset, found, "visdrone").map50 == pytest.approx((2 * area + 1) / 3)
    assert score(dataset, found, "coco").map50 == pytest.approx(((34 + 33 * 2 / 3) / 101 + 1) / 2)


def test_only_visdrone_drops_what_lies_in_ignored_regions():
    dataset = labelled("a", [(*A, 0), (*B, 0)], ignored={0: [(18, 0, 60, 20)]})
    found = predicted("a", [(*C, 0, 0.9), (*A, 0, 0.8)])
    assert score(dataset, found, "visdrone").map50 == 1
    assert score(dataset, found, "coco").map50 == pytest.approx(0.5 * 51 / 101)


spans = st.tuples(st.integers(1, 30), st.integers(1, 30), st.integers(1, 20), st.integers(1, 20))


@given(st.lists(spans, min_size=1, max_size=20), st.lists(spans, max_size=6))
def test_ignored_regions_count_as_their_union_of_pixels(boxes, regions):
    painted = np.zeros((60, 60))
    for x, y, width, height in regions:
        painted[y - 1 : y + height, x - 1 : x + width] = 1
    expected = [painted[y : y + h, x : x + w].mean() >= 0.5 for x, y, w, h in boxes]
    boxes, regions = (sv.xywh_to_xyxy(np.reshape(each, (-1, 4))) for each in (boxes, regions))
    assert in_ignored(boxes, regions).tolist() == expected


def test_500_detections_count_for_each_class_in_coco_and_each_picture_in_visdrone():
    objects = [(20 * n, 0, 20 * n + 10, 10, n // 400) for n in range(800)]
    found = predicted("ab", [(*box, 1 - n / 1000) for n, box in enumerate(objects)])
    assert score(labelled("ab", objects), found, "coco").map50 == 1
    assert score(labelled("ab", objects), found, "visdrone").map50 == pytest.approx((1 + 0.25) / 2)


@pytest.mark.parametrize("protocol", ["coco", "visdrone"])
def test_a_class_without_objects_is_absent_and_one_never_found_scores_zero(protocol):
    found = predicted("abc", [(*A, 0, 0.9), (*C, 2, 0.9)])
    scores = score(labelled("abc", [(*A, 0), (*B, 1)]), found, protocol)
    assert [each["ap50"] for each in scores.per_class.values()] == [1, 0, None]
    assert scores.map50 == 0.5
    assert score(labelled("abc", []), found, protocol).map50 is None


def test_classes_match_by_name_not_by_number():
    dataset = labelled(["Awning Tricycle", "car"], [(*A, 0), (*B, 1)])
    found = predicted(["dog", "CAR", "awning-tricycle"], [(*A, 2, 0.5), (*B, 1, 0.5), (*C, 0, 0.9)])
    assert score(dataset, found).map50 == 1


def test_a_rule_merges_predicted_classes_and_one_object_counts_once():
    names = ["pedestrian", "people"]
    rule = ClassMap.parse(["person = pedestrian + People", " "], names)
    found = predicted(names, [(*A, 0, 0.9), (*A, 1, 0.8), (*B, 1, 0.7)])
    dataset = labelled(["person"], [(*A, 0), (*B, 0)])
    assert score(dataset, rule.translate(found, dataset.classes)).map50 == 1


def test_a_rule_merges_labelled_classes_too():
    names = ["pedestrian", "car", "people"]
    merged = ClassMap.parse(["person = pedestrian + people"], names).relabel(
        labelled(names, [(*A, 2), (*B, 1), (*C, 0)])
    )
    [labels] = merged.annotations.values()
    assert (merged.classes, labels.class_id.tolist()) == (["person", "car"], [0, 1, 0])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["person"], "write it like"),
        (["x = a + typo"], "no class is named 'typo'"),
        (["x = a", "y = a"], "already"),
        (["minbus = a"], "'minbus': no class has that name"),
    ],
)
def test_a_bad_rule_is_refused(rules, message):
    with pytest.raises(InputError, match=message):
        ClassMap.parse(rules, ["a"])
