"""What holds for any reasonably trained weights."""

import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest
import torch

import uavdemo
from tests.spotter import RED, centroid, picture, spotter
from uavdemo.data.dataset import spread
from uavdemo.data.pictures import list_pictures
from uavdemo.explain.cam.anchors import anchors_behind
from uavdemo.explain.cam.forward import Forward
from uavdemo.explain.cam.gradients import read_gradients
from uavdemo.explain.cam.methods import heat_of
from uavdemo.explain.faithfulness import Study
from uavdemo.explain.options import DEFAULT_CAM, LAYERS, OCCLUSION
from uavdemo.explain.passes import Passes, forget
from uavdemo.inference.detector import NetworkDetector
from uavdemo.models.card import shipped_models

ASKED = {"conf": 0.05, "size": 640}


@pytest.fixture
def scene(street):
    """A part of the street, which at ASKED's size is seen at about the models' own scale."""
    top, left = np.subtract(street.shape[:2], (480, 800)) // 2
    return street[top : top + 480, left : left + 800]


def outside(heat, box):
    peak = np.add(np.unravel_index(heat.argmax(), heat.shape)[::-1], 0.5)
    return np.linalg.norm(peak - peak.clip(box[:2], box[2:]))


@pytest.mark.parametrize("name", shipped_models())
def test_each_objects_peak_is_on_that_object(name, scene):
    detector = uavdemo.load(name, "torch")
    boxes = detector(scene, **ASKED).xyxy[:20]
    maps = (uavdemo.heatmap(detector, scene, box, method=DEFAULT_CAM, **ASKED) for box in boxes)
    near = [outside(heat, box) <= 8 for heat, box in zip(maps, boxes, strict=True)]
    assert len(near) >= 3 and np.mean(near) >= 0.85
    assert uavdemo.heatmap(detector, scene, **ASKED).max() == 1


@pytest.mark.parametrize("name", ["yolov8n", "spdc-yolo-n"])
def test_randomising_the_weights_destroys_the_map(name, scene):
    detector = uavdemo.load(name, "torch")
    passes = Passes(detector, scene, ASKED["size"])
    trained = Forward(detector.network, scene, passes.tiles[0], half=False)
    targets = passes.targets(detector(scene, **ASKED))[:30]
    logits = anchors_behind(targets, trained.boxes, trained.scores)

    def maps():
        """The map as users get it; and for the very same anchors, what sets each one's apart.

        Whatever the weights, an anchor's heat is a bump on its 5×5 cells, so that is taken off.
        """
        fresh, patches = Forward(detector.network, scene, passes.tiles[0], half=False), []
        for logit in logits:
            (reading,) = read_gradients(fresh, LAYERS["head input"], [logit])
            cells, (_, row, column) = heat_of(reading, DEFAULT_CAM), astuple(fresh.cell(logit[0]))
            patches.append(
                np.pad(cells / (cells.max() or 1), 2)[row : row + 5, column : column + 5]
            )
        rebuilt = NetworkDetector(detector.network, detector.card, "torch")
        return uavdemo.heatmap(rebuilt, scene, **ASKED), patches - np.mean(patches, axis=0)

    before = maps()
    torch.manual_seed(0)
    for weights in detector.network.parameters():
        if weights.ndim > 1:
            weights.copy_(weights.flatten()[torch.randperm(weights.numel())].view(weights.shape))
    for old, new in zip(before, maps(), strict=True):
        assert old.any()
        assert not new.any() or np.corrcoef(old.ravel(), new.ravel())[0, 1] < 0.35


def test_explaining_changes_no_detection_while_others_detect(scene):
    detector = uavdemo.load("spdc-yolo-n", "torch")
    asked, scene = {"conf": 0.02, "size": 256}, scene[:200, :320]
    found = detector(scene, **asked)
    weights = {name: each.clone() for name, each in detector.network.state_dict().items()}
    questions = [{}, {"layer": "backbone"}, {"box": found.xyxy[0]}, {"method": "EigenCAM"}]
    alone = [uavdemo.heatmap(detector, scene, **asked, **each) for each in questions]
    forget()
    with ThreadPoolExecutor(6) as pool:
        jobs = [
            (
                pool.submit(uavdemo.heatmap, detector, scene, **asked, **each),
                pool.submit(detector, scene, **asked),
            )
            for each in questions * 2
        ]
    for (heat, again), expected in zip(jobs, alone * 2, strict=True):
        assert np.allclose(heat.result(), expected, atol=1e-4)
        assert np.allclose(again.result().xyxy, found.xyxy, atol=1e-3)
    assert all(map(torch.equal, detector.network.state_dict().values(), weights.values()))
    assert not any(each.requires_grad for each in detector.network.parameters())


def test_no_more_is_held_after_100_calls_than_after_5():
    detector, held = spotter(), []
    for call in range(1, 101):
        uavdemo.heatmap(detector, picture((call % 30, 2 + call // 30, RED)))
        if call in (5, 100):
            gc.collect()
            held.append(sum(type(each) in (torch.Tensor, Forward) for each in gc.get_objects()))
    assert held[1] <= held[0]


def test_a_further_object_runs_no_backbone_but_a_redrawn_picture_does():
    detector, image, runs = spotter(), picture((5, 5, RED), (20, 10, RED)), []
    detector(image)  # its runtime now has a copy of its own, without the hook
    detector.network.backbone.register_forward_hook(lambda *_: runs.append(1))
    for point in (44, 44), (164, 84):
        assert centroid(
            uavdemo.heatmap(detector, image, point=point, method=DEFAULT_CAM)
        ) == pytest.approx(point)
    assert len(runs) == 1
    image[:] = picture((9, 9, RED))
    assert centroid(uavdemo.heatmap(detector, image)) == pytest.approx((76, 76))


def test_on_real_pictures_the_default_map_knows_more_than_the_box(shared, pair):
    study = Study(pair[0], [OCCLUSION])
    study.run(spread(list_pictures(shared / "data/visdrone/val/images"), 1), 12)
    ours, blob, random = study.rows()
    assert ours["objects"] == 12 and ours["peak_on_object"] > 0.9
    assert ours["of_blob"] < 0.75 and blob["score_left"] < random["score_left"]
