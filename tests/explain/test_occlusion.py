import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uavdemo
from tests.spotter import RED, centroid, picture, spotter
from tests.stand_ins import BlockDetector, blocks
from uavdemo.explain.mosaic import Mosaic
from uavdemo.explain.passes import Passes


class PlateReader(BlockDetector):
    """Finds red blocks, but scores each by the blue in it. `most` caps the boxes, as in DETR."""

    most, runs = None, 0

    def detect(self, image, conf, size):
        self.runs += 1
        found = super().detect(np.where(image[..., 2:] > 0, np.uint8(RED), image), 0, size)
        blue = [image[y1:y2, x1:x2, 2].sum() for x1, y1, x2, y2 in found.xyxy.astype(int)]
        found.confidence = np.clip(np.array(blue, np.float32) / (255 * 64), 0, 1)
        return found[found.confidence >= conf][: self.most]


def car_with_plate(x, y, plate):
    image = blocks(640, 480, (x, y, x + 40, y + 30, 0, 1))
    image[y + plate[1] : y + plate[1] + 8, x + plate[0] : x + plate[0] + 8, 2] = 255
    return image, (x, y, x + 40, y + 30)


@settings(max_examples=6)
@given(st.integers(0, 600), st.integers(0, 450), st.sampled_from([(1, 1), (31, 2), (3, 21)]))
def test_the_map_finds_the_part_that_decides_wherever_the_object_lies(x, y, plate):
    detector, (image, box) = PlateReader(input_size=640), car_with_plate(x, y, plate)
    heat = uavdemo.heatmap(detector, image, box)
    hottest = heat >= np.sort(heat.ravel())[-240]  # a fifth of the box
    assert hottest[image[..., 2] > 0].mean() > 0.7
    assert detector.runs <= 20


def test_a_detector_that_gives_few_boxes_gets_few_copies():
    detector, (image, _) = PlateReader(input_size=640), car_with_plate(300, 200, (1, 1))
    passes = Passes(detector, image)
    (target,) = passes.targets(detector(image))
    assert Mosaic(passes, target).copies > 20
    detector.most = 12
    assert 1 < Mosaic(passes, target).copies <= 12


def test_a_detector_that_heeds_no_pixel_gets_no_map(caplog):
    class Blind(BlockDetector):
        def detect(self, image, conf, size):
            return super().detect(blocks(200, 100, (20, 20, 60, 50, 0, 1)), conf, size)

    assert not uavdemo.heatmap(Blind(), blocks(200, 100), (20, 20, 60, 50)).any()
    assert "no map" in caplog.text


def test_the_map_is_the_same_each_time_and_follows_a_resized_picture():
    image = picture((20, 20, RED), size=(512, 384)).repeat(2, axis=0).repeat(2, axis=1)
    first, again = (uavdemo.heatmap(spotter(input_size=512), image, point=(328, 328)) for _ in "ab")
    assert np.array_equal(first, again) and first.max() == 1
    assert centroid(first > 0.8) == pytest.approx((328, 328), abs=16)
