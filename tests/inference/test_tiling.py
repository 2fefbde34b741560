from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo import InputError
from uavdemo.boxes import Letterbox
from uavdemo.data.dataset import make_detections
from uavdemo.inference import tiling
from uavdemo.inference.tiling import Pass, Scan, count_passes, plan_passes

sides = st.integers(1, 20_000)


def detect_whole(*arguments):
    return Scan(*arguments).finish()


def boxes(found):
    return sorted(found.xyxy.astype(int).tolist())


@given(st.integers(1, 2048), st.integers(1, 2048), st.sampled_from([640, 1408, 1536]))
def test_an_ordinary_picture_takes_one_pass(width, height, size):
    whole = (0, 0, width, height)
    assert plan_passes(width, height, size) == [Pass(whole, size, whole, 0)]


@given(sides, sides, st.sampled_from([640, 1408, 1536]))
def test_the_cores_of_each_level_cover_the_picture_once_in_one_shape(width, height, size):
    passes = plan_passes(width, height, size)
    assert len(passes) == count_passes(width, height, size)
    assert passes[-1].region == (0, 0, width, height)
    for level in {each.level for each in passes}:
        tiles = [each for each in passes if each.level == level]
        cores, regions = np.array([t.core for t in tiles]), np.array([t.region for t in tiles])
        assert (cores[:, 2:] - cores[:, :2]).prod(axis=1).sum() == width * height
        assert (regions[:, :2] <= cores[:, :2]).all() and (regions[:, 2:] >= cores[:, 2:]).all()
        assert regions.min() >= 0 and (regions[:, 2:] <= (width, height)).all()
        assert (
            len({Letterbox(*shape, size).input_shape for shape in regions[:, 2:] - regions[:, :2]})
            == 1
        )


@settings(max_examples=15)
@given(st.integers(0, 40), st.integers(0, 40), st.integers(5, 30))
def test_a_dense_crowd_across_the_seams_is_found_once_each(left, top, side):
    step = side + 2
    crowd = [
        (x, y, x + side, y + side, 0, 0.9)
        for x in range(left, 2560, step)
        for y in range(620 + top, 800, step)
    ]
    assert boxes(BlockDetector()(blocks(2600, 1400, *crowd))) == sorted(list(o[:4]) for o in crowd)


@settings(max_examples=15)
@given(st.integers(0, 2000), st.integers(0, 1000), st.integers(20, 1500), st.integers(20, 1500))
def test_an_object_of_any_size_anywhere_is_found_whole_and_once(x, y, width, height):
    box = [x, y, x + width, y + height]
    assert boxes(BlockDetector()(blocks(3500, 2500, (*box, 1, 0.8)))) == [box]


def test_neighbours_that_one_pass_told_apart_are_not_fused():
    def two_at_the_corner(image, conf, long_side):
        pair = [[10, 10, 30, 30], [13, 10, 33, 30]] if image[0, 0, 0] else []
        return make_detections(pair, [0] * len(pair), CLASSES, [0.9, 0.8][: len(pair)])

    image = blocks(3000, 3000, (0, 0, 1, 1, 0, 1))
    found = detect_whole(two_at_the_corner, image, 0.25, plan_passes(3000, 3000, 1024))
    assert boxes(found) == [[10, 10, 30, 30], [13, 10, 33, 30]]


@pytest.mark.parametrize("default", [0.25, 0.1])
def test_passes_that_disagree_on_the_class_give_one_box_and_a_second_guess(default):
    class Undecided(BlockDetector):
        def detect(self, image, conf, size):
            found = super().detect(image, conf, size)
            found.class_id[:] = image.shape[1] == 3000  # a van only in the whole picture
            return found

    detector, image = Undecided(), blocks(3000, 2000, (100, 100, 300, 200, 0, 0.8))
    detector.confidence = default
    assert detector(image).confidence.tolist() == pytest.approx([0.8])
    first, second = detector(image, 0.05).confidence
    assert first == pytest.approx(0.8) and 0.05 < second < default


def test_what_only_close_tiles_see_is_doubted_when_the_whole_picture_shows_as_much():
    large = [(x, 100, x + 100, 200, 0, 1) for x in range(100, 3000, 200)]
    image = blocks(
        4000, 3000, *large, (100, 1500, 200, 1600, 1, 0.8), (900, 1500, 920, 1520, 1, 0.8)
    )

    def sees_vans_only_up_close(crop, conf, long_side):
        found = BlockDetector().detect(crop, conf, long_side)
        return found[found.class_id == 0] if crop.shape == image.shape else found

    def van_scores(conf):
        found = detect_whole(
            sees_vans_only_up_close, image, conf, plan_passes(*image.shape[1::-1], 1024)
        )
        assert (found.confidence[found.class_id == 0] == 1).sum() == len(large)
        return found.confidence[found.class_id == 1].tolist()

    assert van_scores(0.25) == [0.8, 0.4]  # the small one is beyond the whole picture's pass
    assert van_scores(0.5) == [0.8]


def test_an_empty_mosaic_gives_no_boxes_but_keeps_the_class_names_field():
    found = BlockDetector()(blocks(3000, 2100))
    assert len(found) == 0 and "class_name" in found.data


def test_a_scan_shows_the_whole_picture_first_and_looking_changes_no_result():
    large, tiny = [100, 100, 300, 200], [2500, 1900, 2505, 1905]
    detector, image = BlockDetector(), blocks(3000, 2000, (*large, 0, 0.8), (*tiny, 1, 0.9))
    scan, seen = detector.scan(image), []
    while scan.left:
        scan.step()
        seen.append(boxes(scan.so_far()))
    assert seen[0] == [large] and seen[-1] == [large, tiny]
    assert scan.finish() == detector(image)


def test_merging_compares_each_pass_with_a_few_others_however_many_there_are():
    def one_box(crop, conf, long_side):
        return make_detections([[20, 0, 24, 1]], [0], CLASSES, [0.9])

    def comparisons_a_pass(width):
        image = np.broadcast_to(np.uint8(0), (1, width, 3))
        scan = Scan(one_box, image, 0.25, plan_passes(width, 1, 128))
        with patch.object(tiling, "_overlap", wraps=tiling._overlap) as compared:
            assert len(scan.finish()) > len(scan.passes) / 4
        return compared.call_count / len(scan.passes)

    assert 0 < comparisons_a_pass(100_000) < 2 * comparisons_a_pass(10_000)


def test_too_many_tiles_are_refused_before_they_are_planned():
    with pytest.raises(InputError, match=r"into [\d,]{11} tiles, and the limit is 2,000"):
        BlockDetector(input_size=32).passes(10**10, 1)
