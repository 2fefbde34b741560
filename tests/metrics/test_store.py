from dataclasses import asdict, replace

import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import sampled_from

from tests.labelled import analysed, noisy_predictions, random_scenes
from uavdemo.metrics import store
from uavdemo.metrics.packing import pack, unpack
from uavdemo.metrics.results import Evaluation, Statistics


@settings(max_examples=30, derandomize=True, deadline=None)
@given(arrays(sampled_from([np.int16, np.int32, np.int64, np.float32]), (3, 2, 4)))
def test_packing_loses_nothing(stack):
    named = {f"{at}.counts": each for at, each in enumerate(stack)} | {"3.counts": stack[:, :0]}
    np.testing.assert_equal(unpack(pack(named)), named)


def test_stored_results_are_the_very_ones_that_were_shown(tmp_path):
    dataset = replace(random_scenes(0), classes=["a", "b", "c", "absent"])
    results = [analysed(dataset, noisy_predictions(dataset, seed)) for seed in (0, 1)]
    statistics = Statistics(*np.ones((3, 2, 2), int))
    evaluation = Evaluation("test", dataset.classes, ["0.jpg"], statistics, results)
    store.save(evaluation, tmp_path / "stored.npz")
    np.testing.assert_equal(asdict(store.load(tmp_path / "stored.npz")), asdict(evaluation))
