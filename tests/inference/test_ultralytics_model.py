from pathlib import Path

import numpy as np
import pytest
import supervision as sv
import torch

from uavdemo import InputError, load, read_image
from uavdemo.data.examples import STREET
from uavdemo.inference.nms import NMS_IOU
from uavdemo.yolo_parts import ultralytics

IMAGE = read_image(STREET.picture)[400:592, 300:620].copy()


def saved(folder, architecture):
    """An untrained checkpoint, as Ultralytics saves one, whose scores depend on the picture."""
    torch.manual_seed(0)
    module = ultralytics.YOLO(f"{architecture}.yaml").model
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    for branch in module.model[-1].cv3:
        branch[-1].bias.data.fill_(-40)[3] = -4  # one class: stock has no second guesses
    module.train()(torch.from_numpy(IMAGE).permute(2, 0, 1)[None].repeat(2, 1, 1, 1) / 255)
    path = folder / "flight7" / "weights" / "best.pt"
    path.parent.mkdir(parents=True)
    torch.save({"model": module.eval(), "train_args": {"imgsz": 320}}, path)
    return path


@pytest.mark.parametrize("architecture", ["yolov8n", "yolo11n-seg", "yolo26n"])
def test_the_boxes_are_those_that_ultralytics_gives(tmp_path, architecture):
    path = saved(tmp_path, architecture)
    detector = load(path)
    assert (detector.name, detector.input_size) == ("flight7-best", 320)
    found, threads = detector(IMAGE, conf=0.001), torch.get_num_threads()
    [result] = ultralytics.YOLO(path).predict(
        IMAGE[..., ::-1], conf=0.001, iou=NMS_IOU, imgsz=320, max_det=10_000, project=tmp_path
    )
    torch.set_num_threads(threads)
    theirs = result.boxes[:20].cpu().numpy()
    assert len(theirs) > 3
    np.testing.assert_allclose(found.confidence[: len(theirs)], theirs.conf, rtol=1e-2)
    assert sv.box_iou_batch(theirs.xyxy, found.xyxy).max(axis=1).min() > 0.98


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_cannot_run_code(tmp_path):
    torch.save({"model": Trap(tmp_path / "sprung")}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match=r"trap\.pt: not an Ultralytics checkpoint"):
        load(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_a_missing_file_and_a_model_of_turned_boxes_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load(tmp_path / "mine.pt")
    with pytest.raises(InputError, match="OBB"):
        load(saved(tmp_path, "yolov8n-obb"))
