import numpy as np
import pytest
import supervision as sv

from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo import InputError
from uavdemo.inference.adapters.function import wrap

IMAGE = blocks(400, 200, (20, 20, 60, 60, 0, 0.4), (100, 40, 180, 80, 1, 0.8))
BOX = np.array([[0.0, 0, 9, 9]])


def find_blocks(image):
    found = BlockDetector().detect(image, 0, max(image.shape))
    image[:] = 0
    return sv.Detections(found.xyxy, confidence=found.confidence, class_id=found.class_id)


@pytest.mark.parametrize("size", [None, 200])
def test_a_function_answers_as_a_shipped_model_does(size):
    detector = wrap(find_blocks, classes=CLASSES, name="mine")
    found = detector(IMAGE, size=size)
    assert found["class_name"].tolist() == ["van", "car"]
    assert found.xyxy.tolist() == [[100, 40, 180, 80], [20, 20, 60, 60]]
    assert len(detector(IMAGE, conf=0.5)) == 1
    assert detector.fingerprint is detector.parameters is detector.gflops is None


def test_it_is_tiled_only_if_it_has_a_size():
    assert len(wrap(find_blocks, CLASSES).passes(4000, 3000)) == 1
    assert len(wrap(find_blocks, CLASSES, size=640).passes(4000, 3000)) > 1


def test_empty_answers_and_answers_by_name_are_understood():
    assert len(wrap(lambda _: sv.Detections.empty(), CLASSES)(IMAGE)) == 0
    by_name = sv.Detections(BOX, data={"class_name": np.array(["van"])})
    assert wrap(lambda _: by_name, CLASSES)(IMAGE).class_id.tolist() == [1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda _: 1 / 0, "failed on a picture .ZeroDivisionError"),
        (lambda _: [BOX], "gave a list"),
        (lambda _: sv.Detections(BOX, class_id=np.array([2])), "class_id from 0 to 1"),
        (lambda _: sv.Detections(BOX, confidence=np.array([87.0])), "not from 0 to 1"),
    ],
)
def test_a_wrong_answer_is_one_message(function, cause):
    with pytest.raises(InputError, match=f"mine: .*{cause}"):
        wrap(function, CLASSES, "mine")(IMAGE)
