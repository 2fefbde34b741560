import errno

import numpy as np
import pytest

from tests.labelled import HEIGHT, WIDTH, car_park, named_boxes, write
from tests.stand_ins import BlockDetector, blocks
from uavdemo.evaluation.predictions import run_models
from uavdemo.evaluation.steps import with_bar


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("UAVDEMO_CACHE", str(tmp_path / "cache"))
    return sorted((car_park(tmp_path / "d", pictures=3) / "images").iterdir())


@pytest.fixture
def run(pictures):
    """Gives the detections, and on how many of the pictures the model had to run."""

    def run(detector=None, size=None, **options):
        detector = detector or BlockDetector()
        [[found]] = with_bar(run_models([detector], pictures, [size], 0, **options))
        boxes = [
            (named_boxes(each), each.confidence.tolist()) for each in found.detections.values()
        ]
        return boxes, detector.calls

    return run


def test_a_second_run_gives_the_same_boxes_without_the_model(run):
    first, calls = run()
    assert (calls, [len(boxes) for boxes, _ in first]) == (3, [2, 3, 4])
    assert run() == (first, 0) == run(size=1024)


def test_whatever_could_change_the_boxes_runs_the_model_again(run, monkeypatch):
    other_runtime = BlockDetector()
    other_runtime.runtime_name = "other"
    run()
    assert run(BlockDetector("other weights"))[1] == 3
    assert run(other_runtime)[1] == 3
    assert run(size=64)[1] == 3
    assert run(BlockDetector(cars_only=True))[1] == 3  # with the same count and scores
    monkeypatch.setattr("uavdemo.evaluation.detection_cache._DECODERS", ["a new version"])
    assert run()[1] == 3


def test_a_model_without_a_fingerprint_is_never_cached(run, tmp_path, monkeypatch):
    monkeypatch.setattr(BlockDetector, "fingerprint", None)
    assert [run()[1], run()[1], list(tmp_path.rglob("*.npz"))] == [3, 3, []]


def test_an_edited_picture_runs_again(run, pictures):
    run()
    write(pictures[0].parent, {pictures[0].name: blocks(WIDTH, HEIGHT)})
    found, calls = run()
    assert (calls, found[0]) == (1, ([], []))


def test_damaged_entries_are_made_again(run, tmp_path):
    right, _ = run()
    empty, cut, altered = tmp_path.rglob("*.npz")
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:500])
    altered.write_bytes(altered.read_bytes().replace(np.float64(5).data, np.float64(6).data))
    assert (run(), run()) == ((right, 3), (right, 0))


def test_a_full_or_unwritable_cache_costs_only_time(run, pictures, tmp_path, monkeypatch):
    def fill_up(path, **_):
        path.write_bytes(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    right = run(cache_root=pictures[0])  # a file for a folder stops even root
    monkeypatch.setattr(np, "savez", fill_up)
    assert run() == right and not list(tmp_path.rglob("*.npz"))
