import numpy as np
import pytest
import torch

from tests.spotter import RED, picture, spotter
from uavdemo.explain import curves
from uavdemo.explain.cam.forward import Cell
from uavdemo.explain.cam.maps import cam
from uavdemo.explain.cam.network import NetworkReader
from uavdemo.explain.cam.sampling import sampling_points
from uavdemo.explain.heat import Grid, Heat
from uavdemo.explain.passes import Passes
from uavdemo.layers.dcnv4 import dcnv4


def test_the_right_pixels_move_the_score_and_the_wrong_ones_do_not():
    image = picture((20, 20, RED), size=(512, 384))
    passes = Passes(spotter(input_size=512), image)
    (target,) = passes.targets(passes.detections(0.25))
    judge = curves.Judge(passes, [target])

    def left_and_restored(order):
        return [
            curves.mean_share(each([order])[0], target)
            for each in (judge.deletion, judge.insertion)
        ]

    right = curves.hottest_first(cam(passes, [target], "LayerCAM", "head input"), target)
    assert left_and_restored(right) == pytest.approx([0.05, 0.95], abs=0.01)
    assert left_and_restored(curves.blob(target)) == pytest.approx([0.05, 0.95], abs=0.01)
    assert 0.5 < left_and_restored(curves.scattered(target))[0] < 1
    assert image[164, 164, 0] == 255

    cells = np.zeros((48, 64), np.float32)
    cells[20, 20], cells[30:, 50:] = 0.5, 1  # the object is warm, but a far corner is hotter
    wrong = Heat((512, 384), (Grid(cells, (0, 0, 512, 384), (0, 0), (8, 8)),))
    assert left_and_restored(curves.hottest_first(wrong, target)) == pytest.approx([1, 0], abs=0.01)


@pytest.mark.parametrize("cell", [Cell(3, 0, 0), Cell(3, 7, 11), Cell(4, 3, 11)])
def test_the_nine_points_are_where_the_operator_reads(untrained, street, cell):
    passes = Passes(untrained("spdc-yolo-n"), street)
    forward = NetworkReader(passes.detector).forward(passes, passes.tiles[0])
    points = sampling_points(forward, cell)
    block = forward.network.head.refine
    source = block.inputs[cell.level - 3](forward.neck[cell.level])
    read = dcnv4(source.permute(0, 2, 3, 1), block.spatial.control("mid", source))

    places = (
        points[:, :2] * forward.letterbox.scale[:2] / forward.letterbox.input_shape[::-1] * 2 - 1
    )
    grid = torch.tensor(places, dtype=torch.float32)[None, None]
    samples = torch.nn.functional.grid_sample(source, grid, align_corners=False)[0, :, 0]
    assert points.shape == (9, 3)
    assert samples.numpy() @ points[:, 2] == pytest.approx(
        read[0, cell.row, cell.column].numpy(), abs=1e-4
    )


def test_a_plain_head_has_no_points(untrained):
    assert untrained("spdc-yolo-n").has_dcnv4
    assert not untrained("yolov8n").has_dcnv4
