from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.labelled import analysed, labelled, noisy_predictions, predicted, random_scenes
from uavdemo.metrics.differences import at_latency, difference, disagreements, rare_classes
from uavdemo.metrics.flights import draw, flights_of
from uavdemo.metrics.protocols import COCO, PROTOCOLS, VISDRONE
from uavdemo.metrics.results import CONFIDENCES, ERROR_KINDS, Run, best_confidence
from uavdemo.metrics.scoring import score
from uavdemo.metrics.subsets import ALL, DARK, OCCLUSIONS, SIZES

seeds = st.integers(0, 10**6)


def square(place, side=20):
    return (200 * place, 0, 200 * place + side, side)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
@given(seeds)
@settings(max_examples=10)
def test_a_resample_scores_like_a_dataset_with_those_pictures_repeated(protocol, seed):
    dataset = random_scenes(seed)
    predictions = noisy_predictions(dataset, seed)
    flights = np.arange(12) // 2
    resampled = analysed(dataset, predictions, protocol, flights).subsets[ALL].resampled
    for number in (0, 999):
        drawn = np.repeat(list(dataset.annotations), draw(flights)[:, number].astype(int))
        labels, found = (
            {Path(str(at)): boxes[picture] for at, picture in enumerate(drawn)}
            for boxes in (dataset.annotations, predictions)
        )
        scores = score(replace(dataset, annotations=labels), found, protocol.name)
        per_class = [list(each.values()) for each in scores.per_class.values()]
        expected = np.array([[scores.map50, scores.map50_95], *per_class], float)
        # COCO's own recall points suffer from rounding, so a recall of exactly 0.35 misses one.
        tolerance = 0.01 if protocol is COCO else 4e-5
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
    assert result.ap[0].tolist() == [1, 1, 1]
    assert result.tallies.ravel().tolist() == [1, 1, 0]
    assert not result.error_counts.any()
    assert result.confusion.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_each_object_falls_into_one_range_of_size(protocol):
    objects = [(*square(place, side), 0) for place, side in enumerate([7, 8, 32, 96])]
    result = analysed(
        labelled("a", objects), predicted("a", [(*objects[1], 0.9), (*objects[3], 0.9)]), protocol
    )
    np.testing.assert_equal([result.subsets[size].ap[0, 0] for size in SIZES], [0, 1, np.nan, 0, 1])


def test_objects_are_scored_by_occlusion_and_by_kind_of_picture():
    dataset = labelled("a", [(*square(0), 0), (*square(1), 0)], [(*square(0), 0)])
    found = predicted("a", [(*square(0), 0, 0.9)], [(*square(5), 0, 0.95), (*square(0), 0, 0.8)])
    assert OCCLUSIONS[0] not in analysed(dataset, found).subsets
    for labels, levels in zip(dataset.annotations.values(), ([0, 2], [1]), strict=True):
        labels.data["occlusion"] = np.array(levels)
    subsets = analysed(dataset, found, VISDRONE, kinds={DARK: np.array([True, False])}).subsets
    assert [subsets[name].ap[0, 0] for name in (*OCCLUSIONS, DARK)] == [0.5, 0.5, 0, 0.5]
    assert [subsets[name].objects.sum() for name in (*OCCLUSIONS, DARK)] == [1, 1, 1, 2]


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_a_class_left_out_of_the_mean_is_as_if_it_were_not_labelled(protocol):
    dataset = random_scenes(0)
    found = noisy_predictions(dataset, 0)
    fewer = {path: labels[labels.class_id != 1] for path, labels in dataset.annotations.items()}
    expected = analysed(replace(dataset, annotations=fewer), found, protocol)
    result = analysed(dataset, found, protocol).without([1])
    np.testing.assert_allclose(result.precision[0], expected.precision[0])
    for name, each in expected.subsets.items():
        np.testing.assert_allclose(result.subsets[name].ap[0], each.ap[0])
        np.testing.assert_allclose(result.subsets[name].resampled[0], each.resampled[0], atol=1e-3)
    assert list(rare_classes(result, "over 96 px")) == [0, 2]


def test_the_best_confidence_lies_between_the_hits_and_the_false_alarms():
    found = predicted("a", [(*square(0), 0, 0.6), (*square(1), 0, 0.2)])
    assert analysed(labelled("a", [(*square(0), 0)]), found).confidence == pytest.approx(
        0.4, abs=0.011
    )


def test_the_best_confidence_shows_no_second_guesses_unless_nothing_else_is_left():
    run = Run(640, False, "", "", guess_ceiling=0.2)
    peaks = [
        np.interp(CONFIDENCES, [0, 0.1, 0.2, 0.3, 1], [0, 0.5, 0, f1, 0]) for f1 in (0.45, 0.1)
    ]
    assert [best_confidence(f1, run) for f1 in peaks] == [0.3, 0.1]
    assert best_confidence(peaks[0], None) == 0.1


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


def test_equally_good_models_seldom_seem_to_differ_if_frames_go_with_their_flight():
    flights = np.arange(40) // 4
    verdicts = {"by flight": [], "by picture": []}
    for seed in range(40):
        scenes = random_scenes(seed, pictures=10, classes="a")

        def frames(boxes):
            return {Path(str(at)): boxes[Path(f"{each}.jpg")] for at, each in enumerate(flights)}

        dataset = replace(scenes, annotations=frames(scenes.annotations))
        pair = [frames(noisy_predictions(scenes, 100 * side + seed)) for side in (1, 2)]
        for said, groups in zip(verdicts.values(), (flights, np.arange(40)), strict=True):
            results = (analysed(dataset, found, VISDRONE, groups) for found in pair)
            said.append(difference(*results).verdict)
    assert verdicts["by flight"].count("within noise") >= 36  # 38 are to be expected
    assert verdicts["by picture"].count("within noise") < 33


@pytest.mark.parametrize(
    ("names", "flights"),
    [
        ("0000001_02999_d_0000005 0000001_03499_d_0000006 0000021_00000_d_0000001", [0, 0, 1]),
        ("DJI_0005-0018 DJI_0005-0019 DJI_0013-0023 DJI_0028", [0, 0, 1, 2]),
        ("clip1_frame_1 clip1_frame_2 clip12_frame_1 other/clip1_frame_1", [0, 0, 1, 2]),
        ("0000001_02999_d_0000005 0000001_03499_d_0000006", [0, 0]),
        ("M0101/img000001 M0101/img000002 M0201/img000001 a/img1/1 b/img1/1", [0, 0, 1, 2, 3]),
        ("val2017/000001 val2017/000002", [0, 1]),
        ("IMG_0001 IMG_0002 DJI_0001 000012", [0, 1, 2, 3]),
        ("COCO_val2014_000001 COCO_val2014_000002", [0, 1]),
    ],
)
def test_file_names_show_the_flight(names, flights):
    assert flights_of([Path(f"{name}.jpg") for name in names.split()]).tolist() == flights


def test_a_few_flights_prove_nothing_and_other_draws_do_not_pair():
    dataset = random_scenes(0, pictures=30)
    by_flight, by_picture = (
        analysed(dataset, noisy_predictions(dataset, 0), flights=np.arange(30) // frames)
        for frames in (10, 1)
    )
    assert difference(by_flight, by_flight).verdict == "too few flights"
    assert difference(by_flight, by_picture).verdict == "no interval"


def test_a_score_between_two_sizes_is_linear_in_log_time():
    dataset = labelled("a", [(*square(0), 0)])
    blind, perfect = analysed(dataset, {}), analysed(dataset, predicted("a", [(*square(0), 0, 1)]))
    curve = [
        replace(result, run=Run(640, False, "", "", latency_ms=ms))
        for result, ms in ((blind, 10), (perfect, 160))
    ]
    assert at_latency(curve, 20).ap[0, 0] == pytest.approx(0.25)
    assert (at_latency(curve, 9), at_latency(curve, 161)) == (None, None)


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
