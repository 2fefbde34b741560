from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from uavdemo import read_dataset, read_image
from uavdemo.data.dataset import make_detections
from uavdemo.data.tiles import cut_into_tiles
from uavdemo.training.crops import CropSampler
from uavdemo.training.recipe import FAST_GPU, Stage
from uavdemo.training.store import PictureStore

STAGE = Stage(batch=3, width=128, height=96, mosaic=0.5)
GEOMETRY_ONLY = replace(
    FAST_GPU, turn=0.5, hue=0, saturation=0, brightness=0, camera=0, least_visible=0
)


@pytest.fixture(scope="module")
def dataset(squares):
    return read_dataset(squares, "train")


def sampler(dataset, recipe, budget=2**30):
    return CropSampler(PictureStore(dataset, 128, True, torch.device("cpu"), budget), recipe)


@given(seed=st.integers(0, 10**6))
def test_boxes_follow_their_pixels_through_every_change(dataset, seed):
    pictures, objects = sampler(dataset, GEOMETRY_ONLY).batch(STAGE, [seed])
    coloured = torch.stack([pictures[:, 0] > 0.6, pictures[:, 2] > 0.6], 1)
    boxed = torch.zeros_like(coloured)
    for number, label, left, top, right, bottom in objects.round().int().tolist():
        assert coloured[number, label, top + 1 : bottom - 1, left + 1 : right - 1].all()
        boxed[number, label, max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = True
    # Only slivers under two pixels may go without a box.
    unboxed = (coloured & ~boxed).float()
    assert torch.nn.functional.avg_pool2d(unboxed, 3, 1).max() < 1


def test_streaming_from_disk_gives_the_same_batches_within_the_budget(dataset):
    one_picture = 96 * 128 * 3
    cached, streamed = sampler(dataset, FAST_GPU), sampler(dataset, FAST_GPU, 2 * one_picture)
    for step in range(4):
        torch.testing.assert_close(streamed.batch(STAGE, [step]), cached.batch(STAGE, [step]))
    assert len(streamed.store._kept) == 2 < len(cached.store._kept)


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("kind", ["ignored", "crowds"])
def test_ignored_regions_and_crowds_turn_grey_but_their_objects_stay(
    dataset, kind, tiled, tmp_path
):
    path, whole = min(dataset.annotations), make_detections([0, 0, 128, 96], [0], dataset.classes)
    ignoring = replace(
        dataset.subset([path]), **{kind: {path: whole if kind == "crowds" else whole.xyxy}}
    )
    if tiled:
        ignoring = cut_into_tiles(ignoring, 128, tmp_path)
    pixels, (boxes, _, _) = sampler(ignoring, FAST_GPU).store.fetch([0])[0]
    assert (pixels != 114).any(2).sum() == pytest.approx(
        (boxes[:, 2:] - boxes[:, :2]).prod(1).sum()
    )


def test_tiles_carry_the_boxes_of_their_pixels(dataset, tmp_path):
    tiles = cut_into_tiles(dataset.subset(sorted(dataset.annotations)[:3]), 64, tmp_path)
    assert len(tiles.annotations) == 3 * 3 * 2
    assert sum(map(len, tiles.annotations.values())) >= 9
    assert sum(map(len, tiles.ignored.values())) > 0
    for path, labels in tiles.annotations.items():
        image = read_image(path)
        assert image.shape == (64, 64, 3)
        for (left, top, right, bottom), label in zip(
            labels.xyxy.round().astype(int), labels.class_id, strict=True
        ):
            assert image[top:bottom, left:right, 2 * label].mean() > 210


def test_a_changed_picture_of_the_same_size_is_cut_again(dataset, tmp_path):
    path = tmp_path / "a.bmp"
    one = replace(dataset, annotations={path: dataset.annotations[min(dataset.annotations)]})
    for grey in (20, 200):
        Image.new("RGB", (128, 96), (grey,) * 3).save(path)
        (tile,) = cut_into_tiles(one, 128, tmp_path / "tiles").annotations
        assert read_image(tile).mean() == pytest.approx(grey, abs=1)
