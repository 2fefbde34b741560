from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.labelled import analysed, labelled, noisy_predictions, predicted, random_scenes
from uavdemo.metrics.class_names import ClassMap
from uavdemo.metrics.ground_truth import FALSE_ALARM, IGNORED, GroundTruth
from uavdemo.metrics.protocols import COCO, PROTOCOLS, VISDRONE

A, B, C = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10)
PICTURE = Path("0.jpg")


@pytest.mark.parametrize(
    ("protocol", "fates"),
    [(COCO, [FALSE_ALARM, 1, IGNORED, 0]), (VISDRONE, [FALSE_ALARM, 0, IGNORED, IGNORED])],
)
def test_each_box_names_the_object_that_it_hits(protocol, fates):
    dataset = labelled("a", [(*C, 0), (*A, 0)], ignored={0: [(38, 0, 60, 20)]})
    found = predicted("ax", [(*A, 0, 0.5), (*A, 0, 0.9), (*B, 1, 0.9), (*C, 0, 0.9)])[PICTURE]
    truth = GroundTruth.of(dataset, PICTURE, protocol=protocol)
    assert truth.match(found).tolist() == fates
    assert truth.match(found[:0]).tolist() == []


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
@given(st.integers(0, 10**6))
@settings(max_examples=8)
def test_a_picture_counts_as_it_does_in_scoring(protocol, seed):
    dataset = replace(
        random_scenes(seed),
        crowds=random_scenes(seed + 1, pictures=3).annotations,
        ignored={Path(f"{number}.jpg"): np.array([[0.0, 0, 150, 150]]) for number in (1, 4)},
    )
    found, rule = noisy_predictions(dataset, seed), ClassMap.parse(["x = a + b"], "abc")
    merged = rule.relabel(dataset)
    result = analysed(merged, rule.translate(found, merged.classes), protocol)
    for picture, expected in zip(found, result.tallies.sum(axis=1).T.tolist(), strict=True):
        truth = GroundTruth.of(dataset, picture, rule, protocol)
        fates = truth.match(found[picture])[found[picture].confidence >= result.confidence]
        assert [len(truth.objects), sum(fates >= 0), sum(fates == FALSE_ALARM)] == expected
