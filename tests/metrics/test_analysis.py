from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.labelled import labelled, noisy_predictions, predicted, random_scenes
from uavdemo.metrics import bootstrap
from uavdemo.metrics.analysis import analyse
from uavdemo.metrics.differences import difference, disagreements
from uavdemo.metrics.protocols import COCO, PROTOCOLS, VISDRONE
from uavdemo.metrics.results import ERROR_KINDS
from uavdemo.metrics.scoring import ap_table
from uavdemo.metrics.trial import prepare

seeds = st.integers(0, 10**6)


def analysed(dataset, predictions, protocol=COCO):
    return analyse(prepare(dataset, predictions, protocol))


def square(place, side=20):
    return (200 * place, 0, 200 * place + side, side)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
@given(seeds)
@settings(max_examples=10)
def test_a_resample_scores_like_a_dataset_with_those_pictures_repeated(protocol, seed):
    dataset = random_scenes(seed)
    predictions = noisy_predictions(dataset, seed)
    resampled = analysed(dataset, predictions, protocol).resampled_ap
    for number in (0, 999):
        drawn = np.repeat(list(dataset.annotations), bootstrap.draw(12)[:, number].astype(int))
        labels, found = (
            {Path(str(at)): boxes[picture] for at, picture in enumerate(drawn)}
            for boxes in (dataset.annotations, predictions)
        )
        expected = ap_table(prepare(replace(dataset, annotations=labels), found, protocol))
        # COCO's own recall points suffer from rounding, so a recall of exactly 0.35 misses one.
        tolerance = 0.01 if protocol is COCO else 1e-5
        np.testing.assert_allclose(resampled[..., number], expected, atol=tolerance)


@given(seeds)
@settings(max_examples=10)
def test_the_curves_and_counts_agree_with_the_scores(seed):
    dataset = random_scenes(seed)
    result = analysed(dataset, noisy_predictions(dataset, seed))
    objects, hits, false = result.tallies.sum(axis=2)
    assert result.precision.mean(axis=1) == pytest.approx(result.ap[:, 0])
    assert result.f1[0].max() == pytest.approx(np.mean(2 * hits / (hits + false + objects)))
    assert result.confusion[:-1].sum(axis=1).tolist() == objects.tolist()
    assert result.confusion[:, :-1].sum(axis=0).tolist() == (hits + false).tolist()
    assert result.error_counts[:-1].sum() == false.sum()


def test_each_kind_of_error_is_told_apart():
    dataset = labelled("ab", [(*square(place), 0) for place in range(5)] + [(*square(5), 1)])
    boxes = [
        (*square(0), 0), (*square(0), 0),  # found, and again
        (*square(1), 1),  # the wrong class
        (*square(2, 10), 0),  # too small
        (*square(3, 10), 1),  # both, which leaves the object missed, like the next one
        (*square(5), 1), (*square(8), 0), (*square(9), 0),
    ]  # fmt: skip
    result = analysed(dataset, predicted("ab", [(*box, 0.5) for box in boxes]))
    counts = dict(zip(ERROR_KINDS, result.error_counts.tolist(), strict=True))
    assert counts == {
        "class": 1,
        "location": 1,
        "class and location": 1,
        "duplicate": 1,
        "background": 2,
        "missed": 2,
    }
    assert result.confusion.tolist() == [[1, 1, 3], [0, 1, 0], [4, 1, 0]]


def test_a_crowd_is_neither_missed_nor_a_false_alarm():
    crowds = labelled("a", [(*square(1, 100), 0), (*square(2, 100), 0)]).annotations
    dataset = replace(labelled("a", [(*square(0), 0)]), crowds=crowds)
    result = analysed(dataset, predicted("a", [(*square(1), 0, 0.9), (*square(0), 0, 0.8)]))
    assert result.ap[0].tolist() == [1, 1]
    assert result.tallies.ravel().tolist() == [1, 1, 0]
    assert not result.error_counts.any()
    assert result.confusion.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_each_object_falls_into_one_range_of_size(protocol):
    objects = [(*square(place, side), 0) for place, side in enumerate([7, 8, 32, 96])]
    result = analysed(
        labelled("a", objects), predicted("a", [(*objects[1], 0.9), (*objects[3], 0.9)]), protocol
    )
    np.testing.assert_equal(result.ap_by_size[:, 0, 0], [0, 1, np.nan, 0, 1])


def test_the_best_confidence_lies_between_the_hits_and_the_false_alarms():
    found = predicted("a", [(*square(0), 0, 0.6), (*square(1), 0, 0.2)])
    assert analysed(labelled("a", [(*square(0), 0)]), found).confidence == pytest.approx(
        0.4, abs=0.011
    )


def test_nothing_labelled_or_nothing_found_is_no_fault():
    assert np.isnan(analysed(labelled("a", []), predicted("a", [(*square(0), 0, 0.5)])).ap).all()
    assert analysed(labelled("a", [(*square(0), 0)]), {}).confusion.tolist() == [[0, 1], [0, 0]]


def test_a_real_gain_is_told_from_noise():
    dataset = random_scenes(0, pictures=60)
    rough, neat = (analysed(dataset, noisy_predictions(dataset, 1, noise)) for noise in (0.2, 0.05))
    gain = difference(rough, neat, 0, 1)
    assert 0 < gain.low < gain.change < gain.high
    assert "The gain is distinguishable" in gain.in_words("neat", "rough", "mAP")
    assert "The loss is distinguishable" in difference(neat, rough, 0, 1).in_words(
        "rough", "neat", "mAP"
    )
    same = difference(neat, neat, 0, 1)
    assert (same.low, same.high, same.verdict) == (0, 0, "within noise")


def test_equally_good_models_seldom_seem_to_differ():
    verdicts = []
    for seed in range(60):
        dataset = random_scenes(seed, pictures=30, classes="a")
        pair = [
            analysed(dataset, noisy_predictions(dataset, 100 * side + seed), VISDRONE)
            for side in (1, 2)
        ]
        verdicts.append(difference(*pair, 0, 0).verdict)
    assert 52 <= verdicts.count("within noise") < 60  # 57 are to be expected


def test_a_few_pictures_prove_nothing():
    dataset = labelled("ab", *[[(*square(0), 0)]] * 3)
    blind, perfect = (
        analysed(dataset, {}),
        analysed(dataset, predicted("ab", *[[(*square(0), 0, 1)]] * 3)),
    )
    assert [difference(blind, perfect, row, 0).verdict for row in (1, 2)] == [
        "too few pictures",
        "absent",
    ]


def test_pictures_are_ranked_by_the_gap_in_mistakes_for_the_chosen_class():
    scenes = [[(*square(0), 0)], [(*square(0), 1), (*square(1), 1)], []]
    dataset = labelled("ab", *scenes)
    perfect = predicted("ab", *([(*box, 0.9) for box in scene] for scene in scenes))
    models = [analysed(dataset, {}), analysed(dataset, perfect)]
    ranked = disagreements(models, 0, most=9)
    assert [(each.picture, each.gap, each.best) for each in ranked] == [(1, 2, 1), (0, 1, 1)]
    assert [each.picture for each in disagreements(models, 1, most=9)] == [0]
