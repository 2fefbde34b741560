import numpy as np
import pytest
import torch

from tests.spotter import RED, picture, spotter
from uavdemo.explain.candidates import Candidate
from uavdemo.explain.context import ReplayedAverages
from uavdemo.explain.deletion import Deletion, score_left
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.forward import Cell
from uavdemo.explain.heat import Grid, Heat
from uavdemo.explain.sampling import sampling_points
from uavdemo.inference.graph import as_input
from uavdemo.layers.dcnv4 import dcnv4


def test_the_right_pixels_sink_the_score_and_the_wrong_ones_do_not():
    image = picture((20, 20, RED), size=(512, 384))
    explainer = Explainer(spotter(input_size=512), image)
    target = explainer.candidate_behind(0)
    deletion = Deletion(explainer.forward(0), target)
    (heat,) = explainer.heats([target], ["LayerCAM"], "head input")
    right = deletion.of_heat(heat)
    assert right[0] == pytest.approx(target.score) and right[1:].max() < 0.001
    assert deletion.of_blob()[1:].max() < 0.001
    assert score_left(right) < 0.1 and 0.5 < score_left(deletion.of_random()) < 1
    assert image[164, 164, 0] == explainer.forward(0).pixels[164, 164, 0] == 255

    cells = np.zeros((48, 64), np.float32)
    cells[20, 20], cells[30:, 50:] = 0.5, 1  # the object is warm, but a far corner is hotter
    wrong = deletion.of_heat(Heat((512, 384), (Grid(cells, (0, 0, 512, 384), (8, 8)),)))
    assert score_left(wrong) == pytest.approx(1)


@pytest.mark.parametrize("architecture", ["spdc-yolo-n", "pmse-yolo-s"])
def test_a_window_is_scored_with_the_whole_pictures_averages(untrained, street, architecture):
    image = street[:64, :1280].copy()
    image[:, 640:] = 255
    forward = Explainer(untrained(architecture), image, size=1280).forward(0)
    window = as_input(forward.pixels[None, :, :640])
    with ReplayedAverages(forward.averages):
        replayed = forward.network(window).classes[0, :8]
    alone = forward.network(window).classes[0, :8]
    whole = torch.from_numpy(forward.scores[:8]).logit()
    assert (replayed - whole).abs().max() < (alone - whole).abs().max() / 3


@pytest.mark.parametrize("cell", [Cell(3, 0, 0), Cell(3, 7, 11), Cell(4, 3, 11)])
def test_the_nine_points_are_where_the_operator_reads(untrained, street, cell):
    forward = Explainer(untrained("spdc-yolo-n"), street).forward(0)
    points = sampling_points(forward, cell)
    block = forward.network.head.refine
    source = block.inputs[cell.level - 3](forward.neck[cell.level])
    read = dcnv4(source.permute(0, 2, 3, 1), block.spatial.control("mid", source))

    places = forward.to_network(points[:, :2]) / forward.letterbox.input_shape[::-1] * 2 - 1
    grid = torch.tensor(places, dtype=torch.float32)[None, None]
    samples = torch.nn.functional.grid_sample(source, grid, align_corners=False)[0, :, 0]
    assert points.shape == (9, 3)
    assert samples.numpy() @ points[:, 2] == pytest.approx(
        read[0, cell.row, cell.column].numpy(), abs=1e-4
    )


def test_a_plain_head_has_no_points(untrained, street):
    forward = Explainer(untrained("yolov8n"), street).forward(0)
    assert sampling_points(forward, Candidate.at(forward, 0, 5, 0).cell) is None
