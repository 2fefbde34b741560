import numpy as np
import pytest
import supervision as sv

import uavdemo
from tests import foreign
from tests.foreign import IMAGE
from tests.stand_ins import BlockDetector, blocks
from uavdemo.explain.cam.maps import layers_of
from uavdemo.explain.diagnosis import Outcome
from uavdemo.inference.adapters.function import wrap
from uavdemo.inference.differentiable import Differentiable


def peak_is_in(heat, box, reach=8):
    peak = np.add(np.unravel_index(heat.argmax(), heat.shape)[::-1], 0.5)
    return heat.max() == 1 and np.linalg.norm(peak - peak.clip(box[:2], box[2:])) <= reach


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    path = foreign.save(foreign.yolo(), tmp_path_factory.mktemp("run") / "mine.pt")
    return uavdemo.load(path, "torch")


def test_a_users_yolo_has_gradient_maps_on_layers_with_plain_names(yolo):
    box = yolo(IMAGE).xyxy[0]
    assert {"head input", "backbone P3"} <= set(layers_of(yolo))
    for layer in None, "backbone-p3":
        assert peak_is_in(uavdemo.heatmap(yolo, IMAGE, box, method="LayerCAM", layer=layer), box)
    assert uavdemo.heatmap(yolo, IMAGE, method="EigenCAM").max() == 1
    modules = [each for layer in yolo.differentiable().layers.values() for each in layer]
    assert not any(each._forward_hooks for each in modules)


def test_the_same_weights_give_the_same_map_through_hooks_as_in_our_network(yolo):
    ours = uavdemo.load("yolov8n", "torch")
    square = IMAGE[:256, :256].copy()  # which neither pads
    asked = {"box": ours(square, 0.2, 256).xyxy[0], "method": "LayerCAM", "conf": 0.2, "size": 256}
    maps = [uavdemo.heatmap(each, square, **asked) for each in (yolo, ours)]
    assert np.corrcoef(maps[0].ravel(), maps[1].ravel())[0, 1] > 0.98


def test_a_transformer_has_gradient_maps(tmp_path):
    detector = uavdemo.load(foreign.save(foreign.rtdetr(), tmp_path / "rtdetr.pt"), "torch")
    box = detector(IMAGE, 0.05).xyxy[0]
    heat = uavdemo.heatmap(detector, IMAGE, box, method="LayerCAM", conf=0.05)
    assert heat.shape == IMAGE.shape[:2] and heat.max() == 1


def test_any_function_has_a_map_of_one_object_and_a_reason_for_a_miss(yolo, ask):
    def mine(image):
        found = yolo(image, 0.05, 480)
        return sv.Detections(found.xyxy, confidence=found.confidence, class_id=found.class_id)

    detector = wrap(mine, yolo.classes)
    box, score = detector(IMAGE).xyxy[0], detector(IMAGE).confidence[0]
    (answer,) = ask([detector], IMAGE, conf=0.99, box=box)
    assert peak_is_in(answer.heat.array(), box, reach=0.25 * (box[2:] - box[:2]).max())
    assert answer.diagnosis.outcome == Outcome.THRESHOLD
    assert answer.advice.remedies[0].threshold == pytest.approx(score, abs=0.01)
    with pytest.raises(uavdemo.InputError, match="mine gives no gradients"):
        uavdemo.heatmap(detector, IMAGE)


@pytest.mark.parametrize("fails", ["when asked", "when run"])
def test_a_model_whose_gradients_fail_says_so_and_keeps_its_default_map(fails, ask):
    class Stubborn(BlockDetector):
        def differentiable(self):
            if fails == "when asked":
                raise uavdemo.InputError("sharp gives no gradients")
            return Differentiable({"neck": []}, lambda *_: 1 / 0)

    image, detector = blocks(200, 100, (20, 20, 60, 50, 0, 0.8)), Stubborn()
    assert layers_of(detector) == ([] if fails == "when asked" else ["neck"])
    assert "gives no gradients" in ask([detector], image)[0].refusal
    assert ask([detector], image, point=(30, 30))[0].heat.grids
