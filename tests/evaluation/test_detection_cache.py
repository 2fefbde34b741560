import numpy as np
import pytest

from tests.labelled import HEIGHT, WIDTH, car_park, write
from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo.evaluation.detection_cache import CachedDetections, DetectionCache


@pytest.fixture
def pictures(tmp_path):
    return sorted((car_park(tmp_path / "d", pictures=3) / "images").iterdir())


@pytest.fixture
def run(tmp_path, pictures):
    """Gives the detections, and on how many of the pictures the model had to run."""

    def run(detector, weights="first"):
        cache = DetectionCache(tmp_path / "cache", detector, weights)
        before = detector.calls
        found = CachedDetections({path: cache.entry(path) for path in pictures}, CLASSES)
        return dict(found), detector.calls - before

    return run


def test_a_second_run_gives_the_same_boxes_without_the_model(run, pictures):
    (first, first_calls), (second, second_calls) = run(BlockDetector()), run(BlockDetector())
    assert (first_calls, second_calls, [len(second[path]) for path in pictures]) == (
        3,
        0,
        [2, 3, 4],
    )
    assert all(np.array_equal(first[path].xyxy, second[path].xyxy) for path in pictures)


def test_other_weights_runtime_size_or_behaviour_run_again(run):
    other_runtime = BlockDetector()
    other_runtime.runtime_name = "other"
    run(BlockDetector())
    assert run(BlockDetector(), weights="second")[1] == 3
    assert run(other_runtime)[1] == 3
    assert run(BlockDetector(input_size=2048))[1] == 3
    assert run(BlockDetector(least=5000))[1] == 3


def test_an_edited_picture_runs_again(run, pictures):
    run(BlockDetector())
    write(pictures[0].parent, {pictures[0].name: blocks(WIDTH, HEIGHT)})
    found, calls = run(BlockDetector())
    assert (calls, len(found[pictures[0]])) == (1, 0)
