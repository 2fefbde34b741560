"""Our own model: YOLOv8s pruned to half its time, to be taught by larger models."""

from torch import nn

from uavdemo.layers.head import Head
from uavdemo.models.network import Backbone, Network
from uavdemo.models.yolov8 import BottomUp, PathAggregation, TopDown
from uavdemo.yolo_parts import C2f, Conv


def distilled_yolo(
    classes: int,
    backbone_widths: tuple[int, ...] = (32, 64, 128, 192, 256),
    neck_widths: tuple[int, int, int] = (96, 128, 128),
    class_width: int = 64,
) -> Network:
    """Every layer has its namesake in YOLOv8, so that it can be pruned from one."""
    backbone = Backbone(backbone_widths)
    (side3, side4, side5), (p3, p4, p5) = backbone_widths[2:], neck_widths
    neck = PathAggregation(
        [TopDown(p3, joined=p4 + side3), TopDown(p4, joined=side5 + side4)],
        [
            BottomUp(Conv(p3, p3, 3, 2), C2f(p3 + p4, p4)),
            BottomUp(Conv(p4, p4, 3, 2), C2f(p4 + side5, p5)),
        ],
    )
    network = Network(backbone, neck, Head({3: p3, 4: p4, 5: p5}, classes, class_width=class_width))
    for module in network.modules():
        if isinstance(module, Conv) and isinstance(module.act, nn.SiLU):
            module.act = nn.ReLU(inplace=True)  # in int8, SiLU takes a fifth of the time
    return network
