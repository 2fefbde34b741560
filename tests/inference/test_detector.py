import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import supervision as sv
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from torchvision.ops import batched_nms

import uavdemo
from tests.foreign import assert_same_objects
from uavdemo.boxes import GREY, Letterbox
from uavdemo.data.examples import STREET
from uavdemo.inference.detector import NetworkDetector
from uavdemo.inference.export import export_model
from uavdemo.inference.nms import nms_by_class, suppress
from uavdemo.models.card import read_card
from uavdemo.models.checkpoint import save_checkpoint
from uavdemo.models.flops import count_flops
from uavdemo.models.size import architecture_size, gflops_at

SIDE = st.integers(1, 3000)

# The other shipped models differ from these only in width or in their classes.
ONE_OF_EACH_NETWORK = ["yolov8n", "spdc-yolo-n", "pmse-yolo-s", "distilled-yolo-n"]


@pytest.fixture(scope="module")
def street():
    return uavdemo.read_image(STREET.picture)


@given(SIDE, SIDE, st.integers(32, 700))
def test_the_letterbox_maps_the_resized_picture_back_onto_the_whole(width, height, long_side):
    letterbox = Letterbox(width, height, long_side)
    pixels = letterbox.apply(np.zeros((height, width, 3), np.uint8))
    rows, columns = np.nonzero(pixels[..., 0] != GREY)
    extent = np.array([[0, 0, columns.max() + 1, rows.max() + 1]])
    assert pixels.shape[:2] == letterbox.input_shape
    assert not np.remainder(letterbox.input_shape, 32).any()
    assert extent.max() == long_side
    assert letterbox.to_picture(extent)[0] == pytest.approx([0, 0, width, height])


def test_nms_has_no_cap_and_spares_neighbours():
    left = np.tile(np.arange(2000.0), 2)[:, None] * 6
    boxes = np.hstack([left, 0 * left, left + 10, 0 * left + 10])
    _, scores, _ = suppress(boxes, np.random.default_rng(0).random((4000, 1)), 0.25)
    assert len(scores) == 2000
    assert (np.diff(scores) <= 0).all()


@given(st.integers(0, 999), st.integers(0, 300))
def test_nms_keeps_what_torchvision_keeps(seed, count):
    random = np.random.default_rng(seed)
    boxes = sv.xywh_to_xyxy(random.uniform(20, 60, (count, 4)))
    scores, classes = random.uniform(0.01, 1, count), random.integers(3, size=count)
    expected = batched_nms(*map(torch.from_numpy, (boxes, scores, classes)), 0.6)
    assert nms_by_class(boxes, scores, classes, 0.6).tolist() == sorted(expected.tolist())


def test_a_box_that_is_no_number_suppresses_nothing():
    boxes = np.float32([[np.nan] * 4, [0, 0, 9, 9]])
    assert 1 in nms_by_class(boxes, np.float32([0.9, 0.5]), np.zeros(2, int), 0.6)


def test_an_object_with_two_likely_classes_counts_once_but_keeps_its_second_guess():
    box, logits = np.float32([[0, 0, 10, 10]]), logit([[0.4, 0.5, 0.0001]])
    assert suppress(box, logits, 0.3)[2].tolist() == [1]
    _, scores, classes = suppress(box, logits, 0)
    assert (scores.tolist(), classes.tolist()) == (pytest.approx([0.5, 0.18], abs=0.01), [1, 0])


def test_a_large_photo_has_one_box_for_each_object(shared):
    image = uavdemo.read_image(next((shared / "data/large").glob("DJI_0028.*")))
    found = uavdemo.load("yolov8n")(image, 0.2)
    assert sv.box_iou_batch(found.xyxy, found.xyxy)[~np.eye(len(found), dtype=bool)].max() < 0.601
    assert ((found.xyxy[:, :2] < (608, 2107)) & (found.xyxy[:, 2:] > (608, 2107))).all(1).sum() == 1


def test_our_own_model_takes_no_planter_for_a_vehicle(shared):
    square = uavdemo.read_image(shared / "data/large/DJI_0010.JPG")  # three cars and two minibuses
    found = uavdemo.load("distilled-yolo-n")(square, 0.3)
    assert np.isin(found.data["class_name"], ["car", "van", "truck", "bus"]).sum() == 5


def test_raising_the_threshold_only_filters(street):
    detector = uavdemo.load("yolov8n")
    everything = detector(street, 0.01, 640)
    assert len(everything) > len(detector(street, 0.3, 640)) > 0
    sure, expected = detector(street, 0.3, 640), everything[everything.confidence >= 0.3]
    np.testing.assert_allclose(sure.xyxy, expected.xyxy, atol=1e-3)
    np.testing.assert_allclose(sure.confidence, expected.confidence, atol=1e-6)


@pytest.mark.parametrize("name", ONE_OF_EACH_NETWORK)
def test_the_chosen_runtime_finds_what_plain_torch_finds(name, street):
    fast, plain = uavdemo.load(name), uavdemo.load(name, "torch")
    # Three calls, so that a CUDA graph is captured; then another shape, with partial patches.
    for image in (street[:672, :672], street[:672, :672], street[:672, :672], street[:350, :672]):
        found = fast(image, 0.25, 672)
    assert_same_objects(found, plain(image, 0.25, 672))
    assert set(found.data["class_name"]) <= set(fast.classes)


@pytest.mark.parametrize("shape", [(8, 6000, 3), (1, 1, 3)])
def test_a_sliver_is_detected_in_like_any_picture(shape):
    assert len(uavdemo.load("spdc-yolo-n")(np.zeros(shape, np.uint8), 0.5, size=64)) == 0


def test_threads_get_what_they_would_get_alone(street):
    detector = uavdemo.load("yolov8n")
    calls = [
        (street[: 300 + 100 * (n % 2), 50 * n :][:, :640], 0.05 * (n + 1), 640) for n in range(8)
    ]
    alone = [detector(*call) for call in calls]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda call: detector(*call), calls * 3)) == alone * 3


@pytest.mark.parametrize(
    "arguments",
    [
        ("street.jpg",),
        (np.zeros((8, 8, 3)),),
        (np.zeros((8, 8), np.uint8),),
        (np.zeros((0, 8, 3), np.uint8),),
        (np.zeros((8, 8, 3), np.uint8), 25),
        (np.zeros((8, 8, 3), np.uint8), 0.25, 100_000),
    ],
)
def test_a_wrong_call_is_an_input_error(arguments):
    with pytest.raises(uavdemo.InputError):
        uavdemo.load("yolov8n", "torch")(*arguments)


def test_loading_leaves_the_process_as_it_was_and_opens_no_connection(tmp_path):
    script = """
import os, sys, numpy, torch, PIL.Image
before = PIL.Image.open, torch.save, torch.get_num_threads(), os.environ.get("OMP_NUM_THREADS")
network = []
watched = "socket.connect", "socket.getaddrinfo"
sys.addaudithook(lambda event, _: event in watched and network.append(event))
import uavdemo
uavdemo.load("yolov8n")(numpy.zeros((64, 64, 3), numpy.uint8), size=64)
after = PIL.Image.open, torch.save, torch.get_num_threads(), os.environ.get("OMP_NUM_THREADS")
assert after == before and not network and not sys.modules.get("openvino_telemetry")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def run_onnx(path, pictures):
    import onnx
    import onnxruntime

    nodes = onnx.load(path).graph.node
    assert {node.domain for node in nodes} == {""}
    assert "Loop" not in {node.op_type for node in nodes}
    return onnxruntime.InferenceSession(path).run(None, {"images": pictures})[0]


def run_openvino(path, pictures):
    openvino = pytest.importorskip("uavdemo.inference.openvino_import").openvino
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    return openvino.Core().compile_model(next(path.glob("*.xml")), "CPU", settings)(
        {"images": pictures}
    )["output0"]


@pytest.mark.parametrize(("kind", "run"), [("onnx", run_onnx), ("openvino", run_openvino)])
@pytest.mark.parametrize("name", ONE_OF_EACH_NETWORK)
def test_an_export_gives_torchs_boxes(name, kind, run, street, tmp_path):
    image = street[300:652, 300:972]
    path = export_model(name, kind, tmp_path, image.shape[:2])
    output = run(path, image.transpose(2, 0, 1)[None].astype(np.float32) / 255)[0].T
    output = output[output[:, 4:].max(1) >= 0.1]
    corners = sv.xcycwh_to_xyxy(output[:, :4]).clip(0, (672, 352) * 2)
    boxes, scores, classes = suppress(corners, logit(output[:, 4:]), 0.1)
    expected = uavdemo.load(name, "torch")(image, 0.1, 672)
    assert len(expected) > 0
    for box, score, label in zip(
        expected.xyxy, expected.confidence, expected.class_id, strict=True
    ):
        same = np.abs(boxes - box).max(1) < 0.05
        assert (same & (classes == label) & np.isclose(scores, score, atol=1e-3)).any()


def test_a_damaged_checkpoint_is_named(lively_network, tmp_path):
    card = replace(read_card("yolov8n"), name="mine", architecture="spc-n")
    weights = save_checkpoint(lively_network("spc-n"), card, tmp_path)
    assert uavdemo.load(weights, "torch").name == "mine"
    card_file = weights.with_suffix(".json")
    text = card_file.read_text()
    card_file.write_text(text.replace(f'"input_size": {card.input_size}', '"input_size": 4096'))
    with pytest.raises(uavdemo.InputError, match="an uploaded checkpoint may have"):
        uavdemo.load(weights, bounded=True)
    for spoil, message in [
        (lambda: card_file.write_text(text.replace("spc-n", "yolov8n")), "not the weights of"),
        (lambda: weights.write_bytes(weights.read_bytes()[:999]), "not a whole safetensors"),
        (lambda: card_file.write_text(text.replace('"format": 1', '"format": 2')), "format"),
        (lambda: card_file.write_text(text[:50]), "not a card"),
        (card_file.unlink, "card is missing"),
        (weights.unlink, "no such file"),
    ]:
        spoil()
        with pytest.raises(uavdemo.InputError, match=f"mine.*{message}"):
            uavdemo.load(weights, "torch")


def test_the_fingerprint_follows_whatever_shapes_the_boxes(lively_network, monkeypatch):
    network, card = lively_network("spc-n"), read_card("yolov8n")

    def fingerprint(runtime="torch", **changes):
        return NetworkDetector(network, replace(card, **changes), runtime).fingerprint

    seen = [fingerprint(), fingerprint(input_size=640), fingerprint(confidence=0.1)]
    assert fingerprint(name="renamed", confidence=0.5) == seen[0]
    network.head.class_towers[0][2].bias.data[0] += 1e-3
    seen.append(fingerprint())
    monkeypatch.setattr("uavdemo.inference.fingerprint._CODE", "edited")
    assert len({*seen, fingerprint()}) == 5


def test_a_detector_states_its_facts():
    detector = uavdemo.load("yolov8n", "torch")
    assert (detector.parameters, detector.gflops) == architecture_size("yolov8n")
    assert detector.count_gflops(256) == gflops_at(256, count_flops(detector.network))
    assert (detector.precision, detector.training) == ("float32", read_card("yolov8n").training)


def test_an_idle_detector_frees_its_runtime_once_and_gives_the_same_boxes_after():
    detector, image = uavdemo.load("yolov8n", "torch"), uavdemo.read_image(STREET.picture)
    before, runtime = detector(image, size=320), weakref.ref(detector._runtime)
    assert [detector.rest(seconds) for seconds in (60, 0, 0)] == [False, True, False]
    assert runtime() is None and len(before) and detector(image, size=320) == before


def test_an_upload_that_boxes_everything_is_refused_before_nms():
    detector = uavdemo.load("yolov8n", "torch", bounded=True)
    assert detector.most_candidates
    detector.most_candidates = 3
    with pytest.raises(uavdemo.InputError, match="boxes in one pass; the limit here is 3"):
        detector(uavdemo.read_image(STREET.picture), 0.01, 320)


def test_compiling_for_a_new_shape_holds_up_no_call(monkeypatch):
    pytest.importorskip("openvino")
    detector, image = uavdemo.load("yolov8n", "openvino"), uavdemo.read_image(STREET.picture)
    before, compiling, called = detector(image, size=64), threading.Event(), threading.Event()

    def slow_read(name):
        compiling.set()
        raise TimeoutError(called.wait(20))

    monkeypatch.setattr(detector._runtime._cache, "read", slow_read)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(detector, image, size=128)
        assert compiling.wait(20) and detector(image, size=64) == before
        assert not other.done()
        called.set()
