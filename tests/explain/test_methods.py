"""Our shortcuts against pytorch-grad-cam's own hooks and whole backward pass."""

import numpy as np
import pytest
import pytorch_grad_cam
import torch
from pytorch_grad_cam.utils.svd_on_activations import get_2d_projection_with_sign_correction

import uavdemo
from benchmarks.explain import ClassLogits
from uavdemo.explain.cam.forward import Forward
from uavdemo.explain.cam.gradients import levels_of, read_activations, read_gradients
from uavdemo.explain.cam.maps import layers_of
from uavdemo.explain.cam.methods import heat_of
from uavdemo.explain.options import LAYERS
from uavdemo.inference.graph import as_input
from uavdemo.models.registry import ARCHITECTURES

LIBRARY = {
    "LayerCAM": pytorch_grad_cam.LayerCAM,
    "HiResCAM": pytorch_grad_cam.HiResCAM,
    "Grad-CAM": pytorch_grad_cam.GradCAM,
    "Grad-CAM++": pytorch_grad_cam.GradCAMPlusPlus,
}


def forward_of(detector, image, size=None):
    (tile,) = detector.passes(*image.shape[1::-1], size)
    return Forward(detector.network, image, tile, half=False)


def hooked(network, layer):
    model = ClassLogits(network)
    if layer == "head input":
        return model, list(model.head_inputs)
    if layer == "neck P4":
        return model, [model.network.neck.bottom_up[0]]
    return model, [model.network.backbone.stages[k - 1] for k in levels_of(network, LAYERS[layer])]


@pytest.mark.parametrize(
    ("architecture", "layer"),
    [
        *(("yolov8n", layer) for layer in ("head input", "neck P4", "backbone")),
        *(("spdc-yolo-n", layer) for layer in ("head input", "neck P4", "backbone P2")),
        *(("pmse-yolo-s", layer) for layer in ("head input", "backbone")),
    ],
)
def test_each_method_gives_the_librarys_map(untrained, street, architecture, layer):
    forward = forward_of(untrained(architecture), street)
    starts = np.cumsum([0, *(each[0, 0].numel() for each in forward.head_input.values())])
    anchors = [0, 57, *(starts[1:] - 2).tolist()]  # a corner, the middle, and every level's edge
    readings = read_gradients(forward, LAYERS[layer], [(anchor, 3) for anchor in anchors])
    model, layers = hooked(forward.network, layer)
    library = pytorch_grad_cam.LayerCAM(model, layers)
    library(as_input(forward.pixels[None]), [lambda logits: logits[anchors, 3].sum()])
    caught = library.activations_and_grads
    for reading, *theirs in zip(readings, caught.activations, caught.gradients, strict=True):
        arrays = [each.numpy() for each in theirs]
        for method, formula in LIBRARY.items():
            expected = formula(model, []).get_cam_image(None, None, None, *arrays, False)[0]
            tolerance = 1e-3 * float(np.abs(expected).max())
            assert tolerance > 0
            assert heat_of(reading, method) == pytest.approx(expected.clip(0), abs=tolerance)


def test_eigencam_gives_the_librarys_map(untrained, street):
    for reading in read_activations(forward_of(untrained("yolov8n"), street), LAYERS["neck"]):
        expected = get_2d_projection_with_sign_correction(reading.activations)[0].clip(0)
        assert heat_of(reading, "EigenCAM") == pytest.approx(expected / expected.max(), abs=1e-3)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_has_a_gradient_at_each_of_its_layers(untrained, street, architecture):
    forward = forward_of(untrained(architecture), street, size=64)
    deepest = len(forward.boxes) - 1, 0
    for layer in map(LAYERS.get, layers_of(untrained(architecture))):
        assert any(each.gradients.any() for each in read_gradients(forward, layer, [deepest]))


def test_a_layer_that_does_not_feed_the_object_is_said_so(street, ask):
    detector = uavdemo.load("yolov8n", "torch")
    boxes = detector(street, 0.05, 640).xyxy
    smallest = boxes[(boxes[:, 2:] - boxes[:, :2]).max(axis=1).argmin()]
    (result,) = ask([detector], street, 0.05, 640, box=smallest, layer="neck P5")
    assert not result.heat.grids and "nothing in neck P5" in result.statement


def test_a_map_can_be_made_in_a_callers_inference_mode(untrained, street):
    with torch.inference_mode():
        forward = forward_of(untrained("spdc-yolo-n"), street[:300])
        assert read_gradients(forward, LAYERS["backbone"], [(30, 0)])


@pytest.mark.parametrize("name", ["yolov8n", "spdc-yolo-n"])
def test_bfloat16_gives_nearly_the_maps_of_float32(street, name):
    image = street[300:620, 600:1112]
    exact = forward_of(uavdemo.load(name, "torch"), image, size=384)
    half = Forward(exact.network, image, exact.tile, half=True)
    target = divmod(int(exact.scores.argmax()), exact.scores.shape[1])
    assert np.abs(half.scores - exact.scores).max() < 0.05
    for layer in map(LAYERS.get, ["head input", "neck", "backbone"]):
        maps = [
            np.hstack([heat_of(each, "LayerCAM").ravel() for each in readings])
            for readings in (read_gradients(forward, layer, [target]) for forward in (exact, half))
        ]
        assert np.corrcoef(*maps)[0, 1] > 0.98
