"""Ultralytics models with our trained yolov8n inside, and what Ultralytics finds with them."""

import copy
from functools import cache

import numpy as np
import supervision as sv
import torch

from benchmarks.stock import as_stock_model
from uavdemo import read_image
from uavdemo.data.examples import STREET
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.yolo_parts import ultralytics

SIZE = 416
IMAGE = read_image(STREET.picture)[380:650, 300:780].copy()  # it needs resizing and padding


@cache
def _trained():
    network, card = load_checkpoint("yolov8n")
    return as_stock_model(network, card.architecture, card.classes)


def yolo(head="Detect"):
    """Any head of YOLO's has the trained towers for boxes and classes; its others are random."""
    model = copy.deepcopy(_trained())
    if head != "Detect":
        torch.manual_seed(0)
        old, widths = model.model[-1], (64, 128, 256)
        kind = getattr(ultralytics.nn.modules, head.removesuffix("-end2end"))
        new = kind(nc=old.nc, ch=widths, end2end=head.endswith("-end2end"))
        new.i, new.f, new.stride, new.cv2, new.cv3 = old.i, old.f, old.stride, old.cv2, old.cv3
        if head.endswith("-end2end"):
            new.one2one_cv2, new.one2one_cv3, new.end2end = old.cv2, old.cv3, True
            new.fuse()
        model.model[-1], model.kpt_shape = new, (17, 3)
    return model.eval()


def thermal_yolo():
    model = yolo()
    first = model.model[0].conv
    first.weight.data, first.in_channels = first.weight.data.sum(1, keepdim=True), 1
    model.yaml["channels"] = 1
    return model


def rtdetr():
    """A small one, with a trained backbone and neck under a random decoder."""
    torch.manual_seed(0)
    config = ultralytics.nn.tasks.yaml_model_load("yolov8n-rtdetr.yaml")
    model = ultralytics.nn.tasks.RTDETRDetectionModel(config, nc=10, verbose=False)
    model.model[:-1].load_state_dict(_trained().model[:-1].state_dict())
    head = model.model[-1]
    head.decoder.eval_idx = 0
    head.dec_score_head[0].bias.data.fill_(-2.5)
    model.names = _trained().names
    return model.eval()


def save(model, path, task="detect"):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({"model": model, "train_args": {"imgsz": SIZE, "task": task}}, path)
    return path


def ultralytics_finds(path, image=IMAGE, kind="YOLO", **options):
    threads = torch.get_num_threads()
    bgr = np.ascontiguousarray(image[..., ::-1])
    [result] = getattr(ultralytics, kind)(path).predict(bgr, project=path.parent, **options)
    torch.set_num_threads(threads)
    boxes = (result.boxes if result.obb is None else result.obb).cpu().numpy()
    xyxy = np.asarray(boxes.xyxy).clip(0, image.shape[1::-1] * 2)
    return sv.Detections(xyxy, confidence=boxes.conf, class_id=boxes.cls.astype(int))


def assert_same_boxes(found, expected, pixels=0.05, score=1e-3):
    assert len(found) == len(expected) > 3
    gaps = np.abs(found.xyxy[:, None] - expected.xyxy).max(2)
    same = (gaps < pixels) & (found.class_id[:, None] == expected.class_id)
    same &= np.abs(found.confidence[:, None] - expected.confidence) < score
    assert same.any(0).all() and same.any(1).all()


def assert_same_objects(found, expected, least=0.35):
    """Every clear detection of either has a twin in the other."""
    for first, second in ((found, expected), (expected, found)):
        clear = first[first.confidence > least]
        assert len(clear) > 0
        assert (sv.box_iou_batch(clear.xyxy, second.xyxy).max(1) > 0.8).mean() > 0.95
