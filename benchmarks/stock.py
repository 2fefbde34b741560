"""Our YOLOv8 weights inside stock Ultralytics, so that both sides find the same boxes."""

from pathlib import Path
from typing import Any

import torch

from uavdemo.models.network import Network
from uavdemo.yolo_parts import ultralytics


def as_stock_model(network: Network, architecture: str, classes: list[str]) -> Any:
    """An Ultralytics DetectionModel with the weights of an unfused yolov8n or yolov8s."""
    from ultralytics.nn.tasks import DetectionModel

    stock: Any = DetectionModel(f"{architecture}.yaml", nc=len(classes), verbose=False)
    parts: Any = network
    layers: list[Any] = [layer for stage in parts.backbone.stages for layer in stage]
    layers += [node.block for node in reversed(parts.neck.top_down)]
    layers += [layer for node in parts.neck.bottom_up for layer in (node.down, node.block)]
    layers += [network.head.box_towers, network.head.class_towers]
    *body, head = (layer for layer in stock.model if list(layer.parameters()))
    for ours, theirs in zip(layers, [*body, head.cv2, head.cv3], strict=True):
        theirs.load_state_dict(ours.state_dict())
    stock.names = dict(enumerate(classes))
    return stock.eval()


def open_as_stock(model: Any, folder: Path) -> Any:
    """The `YOLO` object that a user would get from this model's .pt file."""
    path = folder / "stock.pt"
    torch.save({"model": model, "train_args": {"task": "detect"}}, path)
    return ultralytics.YOLO(path)
