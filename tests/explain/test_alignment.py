import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uavdemo
from tests.spotter import RED, centroid, spotter
from uavdemo.boxes import Letterbox
from uavdemo.explain.heat import Grid, Heat
from uavdemo.inference import tiling
from uavdemo.inference.tiling import Pass, plan_passes


def paint_cell(image, region, long_side, column, row):
    """Fill what one cell of a pass sees, and return its centre in the picture."""
    left, top, right, bottom = region
    sides = np.array([right - left, bottom - top])
    cell = 8 * sides / Letterbox(*sides, long_side).resized
    corner = (left, top) + cell * (column, row)
    (x1, y1), (x2, y2) = np.rint([corner, corner + cell]).astype(int)
    image[y1:y2, x1:x2] = RED
    return corner + cell / 2


@given(st.integers(400, 2000), st.integers(400, 2000), st.floats(0, 1), st.floats(0, 1))
def test_heat_lies_on_its_object_at_any_aspect_ratio(width, height, across, down):
    image = np.zeros((height, width, 3), np.uint8)
    columns, rows = np.array(Letterbox(width, height, 256).resized) // 8 - 3
    cell = 1 + round(across * columns), 1 + round(down * rows)
    centre = paint_cell(image, (0, 0, width, height), 256, *cell)
    heat = uavdemo.heatmap(spotter(), image)
    assert heat.shape == (height, width) and heat.dtype == np.float32
    assert heat.min() == 0 and heat.max() == 1
    assert centroid(heat) == pytest.approx(centre, abs=0.1)


def test_heat_lies_on_its_object_in_every_tile():
    detector, image = spotter(input_size=1024), np.zeros((1500, 3001, 3), np.uint8)
    tiles = [each for each in plan_passes(3001, 1500, 1024) if each.level == 0]
    centres = [paint_cell(image, tile.region, 1024, 60, 50) for tile in tiles]
    whole = uavdemo.heatmap(detector, image)
    assert len(centres) == len(detector(image)) > 4
    for centre in centres:
        left, top = centre.astype(int) - 40
        around = whole[top : top + 80, left : left + 80]
        assert np.add(centroid(around), (left, top)) == pytest.approx(centre, abs=0.1)
    for centre in centres[0], centres[-1]:
        alone = uavdemo.heatmap(detector, image, point=centre, method="LayerCAM")
        assert centroid(alone) == pytest.approx(centre, abs=0.1)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (5000, 40)])
def test_slivers_of_pictures_get_a_map_of_their_own_size(size):
    image = np.full((size[1], size[0], 3), RED, np.uint8)
    for place in {}, {"point": (0, 0)}:
        heat = uavdemo.heatmap(spotter(), image, **place)
        assert heat.shape == size[::-1] and np.isfinite(heat).all()


@given(st.integers(0, 40), st.integers(0, 25), st.integers(1, 40), st.integers(1, 25))
def test_a_window_shows_that_part_of_the_whole_map(left, top, width, height):
    cells = np.random.default_rng(0).random((5, 7), np.float32)
    heat = Heat((80, 50), (Grid(cells, (10, 5, 75, 50), (10, 5), (9.5, 9.0)),))
    whole = heat.draw((0, 0, 80, 50), (80, 50))
    window = heat.draw((left, top, left + width, top + height), (width, height))
    assert np.allclose(window, whole[top : top + height, left : left + width], atol=1e-6)
    assert whole[5:, 10:75].all() and not whole[:5].any() and not whole[:, 75:].any()


def test_a_box_whose_score_was_lowered_in_merging_keeps_its_anchor(monkeypatch):
    def halve(found, passes):
        for each in found:
            each.confidence = each.confidence / 2

    monkeypatch.setattr(tiling, "_doubt_wrong_scales", halve)
    image = np.zeros((1500, 3001, 3), np.uint8)
    region = plan_passes(3001, 1500, 1024)[0].region
    paint_cell(image, region, 1024, 61, 50)
    image[image > 0] = 170  # a neighbour whose own score is about the halved one
    centre = paint_cell(image, region, 1024, 60, 50)
    heat = uavdemo.heatmap(spotter(input_size=1024), image)
    assert centroid(heat) == pytest.approx(centre, abs=0.1)


def test_padding_on_both_sides_is_cut_from_a_map():
    cells, region = np.zeros((8, 8), np.float32), (100, 50, 180, 90)
    cells[3, 5] = 1
    grid = Grid.of([cells], (0, -20, 80, 60), Pass(region, 80, region, 0))
    assert centroid(Heat((200, 100), (grid,)).array()) == pytest.approx((155, 65), abs=0.01)
