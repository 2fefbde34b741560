import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.training.paste import Paster
from uavdemo.training.recipe import Recipe
from uavdemo.training.store import PictureStore

CLASSES = ["bus", "square", "cut", "hidden"]
BOXES = [[10, 10, 90, 34], [10, 60, 70, 120], [0, 200, 80, 224], [10, 150, 90, 174]]


@pytest.fixture(scope="module")
def paster(tmp_path_factory):
    """Of white objects on black, of which only the bus is long, whole and in plain sight."""
    path, pixels = tmp_path_factory.mktemp("paste") / "a.png", np.zeros((512, 512, 3), np.uint8)
    for left, top, right, bottom in BOXES:
        pixels[top:bottom, left:right] = 255
    Image.fromarray(pixels).save(path)
    labels = make_detections(BOXES, range(4), CLASSES)
    labels.data["occlusion"] = np.array([0, 0, 0, 1])
    dataset = Dataset("", "", CLASSES, {path: labels})
    store = PictureStore(dataset, 512, True, torch.device("cpu"), 2**20)
    return Paster(store, Recipe(paste=1), np.ones(4))


@given(seed=st.integers(0, 10**6))
def test_only_long_whole_objects_are_pasted_and_they_lie_within_the_crop(paster, seed):
    canvas = torch.zeros(1, 160, 192, 3)
    rows = paster(canvas, np.empty((0, 10)), np.random.default_rng(seed))
    assert rows[:, [1, 6, 7, 8, 9]].tolist() == [[0, 1, 0, 0, 0]] * len(rows)
    assert (rows[:, 2:6] >= 0).all() and (rows[:, 2:6] <= [192, 160] * 2).all()


def test_a_box_fits_its_pixels_at_any_angle_and_hidden_objects_lose_theirs(paster):
    cells = np.mgrid[:192:4, :160:4].reshape(2, -1).T
    before = np.column_stack([np.zeros(len(cells)), np.ones(len(cells)), cells, cells + 1])
    pasted = blanks = 0
    for seed in range(60):
        if np.random.default_rng(seed).poisson(1) != 1:
            continue
        canvas = torch.zeros(1, 160, 192, 3)
        rows = paster(canvas, before, np.random.default_rng(seed))
        painted, left = canvas[0].amax(2).numpy(), rows[rows[:, 1] == 1].astype(int)
        assert len(left) < len(before) and painted[left[:, 3], left[:, 2]].max() < 60
        if not painted.any():
            blanks += 1
            assert len(left) == len(rows)
            continue
        y, x = np.nonzero(painted > 1)
        np.testing.assert_allclose(
            rows[-1, 2:], [x.min(), y.min(), x.max() + 1, y.max() + 1], atol=2.5
        )
        pasted += 1
    assert pasted > blanks > 0
