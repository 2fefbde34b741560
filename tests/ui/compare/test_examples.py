from dataclasses import replace

import pytest

from uavdemo.data.examples import STREET
from uavdemo.models.card import THERMAL_MODELS
from uavdemo.ui.compare.examples import suited_to
from uavdemo.ui.compare.state import Setup


@pytest.mark.parametrize(
    ("thermal", "before", "after"),
    [
        (True, Setup(size=1024), Setup(THERMAL_MODELS)),
        (True, Setup(("yolov8s", "mine.onnx")), Setup(("yolov8n-thermal", "mine.onnx"))),
        (False, Setup(THERMAL_MODELS), Setup()),
        (False, Setup(("yolov8s", "pmse-yolo-s"), 640), Setup(("yolov8s", "pmse-yolo-s"), 640)),
        (None, Setup(THERMAL_MODELS), Setup(THERMAL_MODELS)),
    ],
)
def test_an_example_gets_the_shipped_models_for_its_camera(thermal, before, after):
    assert suited_to(replace(STREET, thermal=thermal), before) == after
