import copy
import shutil
import sys
from pathlib import Path

import pytest
import torch

from tests.foreign import (
    IMAGE,
    SIZE,
    assert_same_boxes,
    assert_same_objects,
    rtdetr,
    save,
    thermal_yolo,
    ultralytics_finds,
    yolo,
)
from uavdemo import InputError, load
from uavdemo.inference.adapters.ultralytics_network import in_half_precision
from uavdemo.inference.graph import as_input
from uavdemo.inference.runtimes import choose_runtime
from uavdemo.models.size import architecture_size
from uavdemo.yolo_parts import ultralytics

OWN_LAYERS = '''
import torch

class Gate(torch.nn.Module):
    """It changes nothing, unless it is set to misbehave."""

    def __init__(self, inner, fault=None):
        super().__init__()
        self.inner, self.fault, self.f, self.i = inner, fault, inner.f, inner.i

    def forward(self, features):
        if self.fault == "wide" and features.shape[3] > 300:
            raise ValueError("too wide")
        if self.fault == "traced" and torch.jit.is_tracing():
            return self.inner(features) * 0.3
        if self.fault == "shape" and features.shape[2] > features.shape[3]:
            features = features * 0.6
        return self.inner(features)
'''
needs_fast_runtime = pytest.mark.skipif(choose_runtime(None, False) == "torch", reason="only torch")


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return save(yolo(), tmp_path_factory.mktemp("runs") / "flight7/weights/best.pt")


@pytest.fixture
def with_own_layer(tmp_path, monkeypatch):
    """Saves a model whose code then lies in the working folder, and is not imported."""

    def build(fault=None):
        (tmp_path / "my_layers.py").write_text(OWN_LAYERS)
        with monkeypatch.context() as patch:
            patch.syspath_prepend(tmp_path)
            model = yolo()
            model.model[1] = __import__("my_layers").Gate(model.model[1], fault)
            path = save(model, tmp_path / "runs/mine.pt")
        del sys.modules["my_layers"]
        return path

    monkeypatch.chdir(tmp_path)
    yield build
    sys.modules.pop("my_layers", None)


@pytest.mark.parametrize(
    ("head", "task"),
    [
        ("Detect", "detect"),
        ("Detect-end2end", "detect"),
        ("Segment", "segment"),
        ("Pose", "pose"),
        ("OBB", "obb"),
        ("OBB-end2end", "obb"),
    ],
)
def test_every_head_gives_the_boxes_that_ultralytics_gives(tmp_path, head, task):
    path = save(yolo(head), tmp_path / "best.pt", task)
    assert_same_boxes(load(path, "torch")(IMAGE), ultralytics_finds(path, max_det=10_000))


def test_a_file_with_both_heads_runs_the_one_that_ultralytics_runs(tmp_path):
    model = yolo()
    head = model.model[-1]
    head.one2one_cv2, head.one2one_cv3 = copy.deepcopy((head.cv2, head.cv3))
    for tower in head.one2one_cv3:
        tower[-1].bias.data -= 1
    head.end2end = True
    path = save(model, tmp_path / "best.pt")
    assert_same_boxes(load(path, "torch")(IMAGE), ultralytics_finds(path))


def test_rtdetr_gives_the_boxes_that_ultralytics_gives(tmp_path):
    path = save(rtdetr(), tmp_path / "best.pt")
    expected = ultralytics_finds(path, kind="RTDETR", conf=0)
    conf = float(expected.confidence[19:21].mean())
    assert_same_boxes(load(path)(IMAGE, conf), expected[:20])


def test_one_channel_a_list_of_names_and_an_apostrophe(tmp_path):
    model = thermal_yolo()
    model.names = list(model.names.values())
    plain = save(model, tmp_path / "thermal.pt")
    detector = load(shutil.copy(plain, tmp_path / "Ana's.pt"), "torch")
    grey = IMAGE[..., [1, 1, 1]]
    assert (detector.name, detector.classes) == ("Ana's", model.names)
    assert_same_boxes(detector(grey), ultralytics_finds(plain, grey[..., :1]))


def test_its_facts_are_measured_and_its_second_guesses_stay_low(stock):
    detector = load(stock, "torch")
    assert (detector.name, detector.input_size, detector.training) == ("flight7-best", SIZE, None)
    assert (detector.parameters, detector.gflops) == pytest.approx(
        architecture_size("yolov8n"), rel=0.002
    )
    everything = detector(IMAGE, 0.05)
    assert everything[everything.confidence >= 0.25] == detector(IMAGE)
    assert len(everything) > len(ultralytics_finds(stock, conf=0.05))


@needs_fast_runtime
def test_it_runs_on_the_fast_runtime_at_any_shape(stock):
    fast, plain = load(stock), load(stock, "torch")
    for image in (IMAGE, IMAGE[:, :200]):
        assert_same_objects(fast(image), plain(image))
    assert not fast.notes and fast.fingerprint != plain.fingerprint
    assert fast.runtime_name == load("yolov8n", choose_runtime(None, False)).runtime_name


def test_the_form_that_a_gpu_runs_keeps_its_coordinates_in_float32(stock):
    network, pixels = load(stock, "torch")._network.module, IMAGE[None, :128, :160].copy()
    boxes, scores = in_half_precision(network, "cpu")(torch.from_numpy(pixels))
    true_boxes, true_scores = network(as_input(pixels))
    torch.testing.assert_close(scores, true_scores, atol=0.01, rtol=0)
    likely = true_scores.amax(2) > 0.1
    torch.testing.assert_close(boxes[likely], true_boxes[likely], atol=0.1, rtol=0)


def test_layers_of_its_own_need_trust_and_their_code(with_own_layer, stock):
    path = with_own_layer()
    with pytest.raises(InputError, match=r"mine\.pt: needs my_layers\.Gate.*--trust"):
        load(path)
    assert "my_layers" not in sys.modules
    detector = load(path, "torch", trust=True)
    assert detector(IMAGE) == load(stock, "torch")(IMAGE)
    assert detector.fingerprint is None
    del sys.modules["my_layers"]
    Path("my_layers.py").unlink()
    with pytest.raises(InputError, match=r"my_layers\.Gate, which cannot be imported"):
        load(path, trust=True)


@pytest.mark.skipif(choose_runtime(None, False) != "openvino", reason="needs OpenVINO")
@pytest.mark.parametrize(
    ("fault", "words"), [("traced", "runs in torch, which"), ("shape", "runs in torch at 320×416")]
)
def test_a_conversion_that_changes_the_boxes_is_not_used(with_own_layer, fault, words):
    path, upright = with_own_layer(fault), IMAGE[:, :200]
    detector = load(path, trust=True)
    assert_same_boxes(detector(upright), load(path, "torch", trust=True)(upright))
    [note] = detector.notes
    assert words in note and "changes its boxes" in note
    assert ("torch" in detector.runtime_name) == (fault == "traced")


def test_a_failure_on_a_picture_is_one_message(with_own_layer):
    detector = load(with_own_layer("wide"), "torch", trust=True)
    with pytest.raises(InputError, match=r"^mine: failed on a picture \(ValueError: too wide\)$"):
        detector(IMAGE, size=640)
    assert detector.gflops is None


def test_its_scores_have_gradients_at_each_named_layer(stock):
    detector = load(stock, "torch")
    model, maps = detector.differentiable(), []
    assert list(model.layers)[:2] == ["head input", "neck P3"] and "backbone P2" in model.layers
    model.layers["backbone P3"][0].register_forward_hook(lambda *call: maps.append(call[2]))
    boxes, logits, extent = model.run(IMAGE, SIZE)
    best, anchor = detector(IMAGE)[0], logits.amax(1).argmax()
    assert boxes[anchor].clip(0, (480, 270) * 2) == pytest.approx(best.xyxy[0], abs=0.05)
    assert logits.max().sigmoid().item() == pytest.approx(best.confidence[0], abs=1e-4)
    assert extent == pytest.approx((0, -12.7, 480, 282.7), abs=0.1)
    assert torch.autograd.grad(logits.max(), maps)[0].any()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_without_trust_a_checkpoint_cannot_run_code(tmp_path):
    torch.save({"model": Trap(tmp_path / "sprung")}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match=r"trap\.pt: .*--trust"):
        load(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_what_is_no_detector_is_named_with_the_cause(tmp_path, stock):
    (tmp_path / "cut.pt").write_bytes(stock.read_bytes()[:5000])
    torch.save(yolo().state_dict(), tmp_path / "bare.pt")
    save(
        ultralytics.nn.tasks.ClassificationModel("yolov8n-cls.yaml", verbose=False),
        tmp_path / "sorter.pt",
    )
    short = yolo()
    short.names = ["car"]
    save(short, tmp_path / "short.pt")
    causes = {"absent": "no such", "cut": "not a whole", "bare": "bare", "sorter": "not boxes"}
    causes["short"] = "its 1 class names"
    for name, cause in causes.items():
        with pytest.raises(InputError, match=rf"{name}\.pt: .*{cause}"):
            load(tmp_path / f"{name}.pt")
