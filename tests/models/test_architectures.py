import pytest
import torch

from benchmarks.stock import as_stock_model
from uavdemo.models.registry import ARCHITECTURES
from uavdemo.models.size import architecture_size, measure_size, stored_size
from uavdemo.yolo_parts import ultralytics

# Parameters after fusing and GFLOPs, of a reference build that meets the papers' sizes.
FINGERPRINTS = {
    "yolov8n": (3_007_598, 8.09),
    "spc-n": (1_005_412, 6.63),
    "spc-n-cgb": (1_140_218, 7.28),
    "spc-n-ppa": (1_247_358, 7.80),
    "spc-n-cgb-ppa": (1_382_164, 8.45),
    "spc-n-dyhead-dcnv2": (1_599_392, 11.54),
    "spc-n-dyhead": (1_182_629, 8.42),
    "spc-n-ppa-dyhead-dcnv2": (1_841_338, 12.71),
    "spc-n-ppa-dyhead": (1_424_575, 9.59),
    "spdc-yolo-n-dcnv2": (1_976_144, 13.36),
    "spdc-yolo-n": (1_559_381, 10.24),
    "spdc-yolo-s-dcnv2": (5_341_436, 33.40),
    "spdc-yolo-s": (4_924_673, 30.28),
    "yolov8n-sba": (3_192_302, 8.94),
    "yolov8s": (11_129_454, 28.45),
    "yolov8s-p3": (9_422_042, 25.57),
    "yolov8s-p34": (10_054_564, 27.59),
    "yolov8s-p23": (9_586_724, 34.93),
    "yolov8s-p234": (9_960_430, 36.12),
    "yolov8s-p2345": (10_629_048, 36.66),
    "yolov8s-pmse": (11_790_140, 31.59),
    "yolov8s-scfpn": (7_446_783, 58.99),
    "pmse-yolo-s": (10_210_027, 65.34),
    "pmse-yolo-n": (2_720_883, 19.80),
}
ONE_OF_EACH_KIND = ["yolov8n", "spdc-yolo-n", "spdc-yolo-n-dcnv2", "pmse-yolo-n"]


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_size(name):
    parameters, gflops = FINGERPRINTS[name]
    assert stored_size(name) == measure_size(name), "run `python -m uavdemo.models.size`"
    assert architecture_size(name) == (parameters, pytest.approx(gflops, rel=0.02))


def test_the_distilled_model_has_about_half_the_work_of_its_parent():
    assert stored_size("distilled-yolo-n") == measure_size("distilled-yolo-n")
    assert architecture_size("distilled-yolo-n")[1] < 0.53 * FINGERPRINTS["yolov8s"][1]


def test_yolov8_is_ultralytics_yolov8(lively_network):
    ours = lively_network("yolov8n")
    theirs = as_stock_model(ours, "yolov8n", list("abcdefghij"))
    pictures = torch.rand(1, 3, 96, 160)
    expected = theirs(pictures)[0][0].T
    box_logits, class_logits = ours(pictures)
    corners = ours.head.decode(box_logits[0], ours.head.anchors(96, 160))
    torch.testing.assert_close(class_logits[0].sigmoid(), expected[:, 4:])
    torch.testing.assert_close(
        corners, ultralytics.utils.ops.xywh2xyxy(expected[:, :4]), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_fusing_keeps_the_output_at_a_size_with_partial_patches(name, lively_network):
    network, pictures = lively_network(name), torch.rand(1, 3, 96, 160)
    logits = network(pictures)
    assert logits.classes.shape == (1, len(network.head.anchors(96, 160)), 10)
    torch.testing.assert_close(network.fused()(pictures), logits, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_every_weight_gets_a_gradient_and_bfloat16_agrees(name, lively_network):
    network = lively_network(name).to(memory_format=torch.channels_last).train()
    for module in network.modules():
        # Batch statistics would magnify rounding until it hid a wrong kernel.
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.Dropout2d):
            module.eval()
    pictures = torch.rand(2, 3, 96, 160).to(memory_format=torch.channels_last)
    weights = {key: value for key, value in network.named_parameters() if value.requires_grad}

    def gradients(mixed):
        with torch.autocast("cpu", torch.bfloat16, mixed):
            loss = sum(logits.float().square().mean() for logits in network(pictures))
        return torch.autograd.grad(loss, list(weights.values()))

    for key, exact, rough in zip(weights, gradients(False), gradients(True), strict=True):
        assert rough.isfinite().all(), key
        if exact.ndim == 4 and exact.shape[2] == 3 and "predictor" not in key:
            assert (rough - exact).norm() < 0.5 * exact.norm(), key


def test_every_architecture_has_a_fingerprint():
    assert set(ARCHITECTURES) == {*FINGERPRINTS, "distilled-yolo-n"}  # which is no paper's
