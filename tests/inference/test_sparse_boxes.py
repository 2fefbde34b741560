import numpy as np
import pytest
import torch

import uavdemo
from uavdemo.data.examples import STREET
from uavdemo.hardware import has_native_int8
from uavdemo.inference.runtimes import INT8

pytestmark = pytest.mark.skipif(not has_native_int8(), reason="this CPU has no AVX2")


@pytest.mark.parametrize(
    ("name", "kind", "rounding"),
    [
        ("yolov8n", INT8, 0),
        ("spdc-yolo-n", INT8, 0.25),
        ("yolov8n", "openvino", 0.15),
    ],
)
def test_towers_at_likely_anchors_give_the_whole_graphs_boxes(name, kind, rounding):
    pixels = uavdemo.read_image(STREET.picture)[None, 300:524, 300:652].copy()
    detector = uavdemo.load(name, kind)
    runtime, head = detector._runtime, detector.network.head
    places = head.anchors(*pixels.shape[1:3])
    whole = runtime._graph().clone()
    whole.reshape(list(pixels.shape))
    boxes, classes = runtime._compile(whole)(pixels)[0][0], runtime(pixels, -np.inf).classes
    counts = []
    for least in (-np.inf, -3, 99):  # every anchor, with those at the edges; a few; none
        likely = runtime(pixels, least)
        assert likely.anchors.tolist() == np.flatnonzero(classes.max(1) >= least).tolist()
        logits = runtime._box_towers(runtime._infer(pixels)[1:], likely.anchors)
        np.testing.assert_allclose(logits, boxes[likely.anchors], atol=rounding)
        corners = head.decode(torch.from_numpy(logits), places[likely.anchors])
        np.testing.assert_allclose(likely.boxes, corners, atol=1e-3)
        counts.append(len(likely.anchors))
    assert counts[0] > counts[1] > counts[2] == 0
