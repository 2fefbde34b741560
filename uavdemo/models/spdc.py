"""SPDC-YOLO (paper A, doi 10.3390/rs17040685), with the switches of its table 2."""

from collections.abc import Callable

from torch import nn

from uavdemo.layers import dyhead
from uavdemo.layers.cgb import CGBDown
from uavdemo.layers.head import Head
from uavdemo.layers.ppa import c2f_ppa
from uavdemo.models.network import Backbone, Network, strided_conv
from uavdemo.models.yolov8 import BottomUp, PathAggregation, TopDown
from uavdemo.yolo_parts import C2f, Conv

_ATTENTION = {"dcnv4": dyhead.DCNv4Attention, "dcnv2": dyhead.DCNv2Attention}


def _cgb_down(finer: int, _doubled: int) -> nn.Module:
    return CGBDown(finer)


def spdc_yolo(
    classes: int, width: int, cgb: bool = True, ppa: bool = True, operator: str | None = "dcnv4"
) -> Network:
    """Without an `operator` the head is YOLOv8's own."""
    block: Callable[..., nn.Module] = c2f_ppa if ppa else C2f
    backbone = Backbone(width, deepest=4, down=_cgb_down if cgb else strided_conv, block=block)
    p3, p4 = backbone.widths[3], backbone.widths[4]
    down, down_width = (CGBDown(p3), p4) if cgb else (Conv(p3, p3, 3, 2), p3)
    neck = PathAggregation(
        [TopDown(p3, sba=True, block=block)], [BottomUp(down, block(down_width + p4, p4, 1))]
    )
    if operator is None:
        return Network(backbone, neck, Head({3: p3, 4: p4}, classes))
    dynamic = dyhead.DynamicBlock([p3, p4], _ATTENTION[operator]())
    return Network(backbone, neck, Head({3: p3, 4: p4}, classes, dynamic, dyhead.WIDTH))
