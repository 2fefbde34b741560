"""Every architecture by name. The app, the commands and the tests all read this table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from uavdemo.errors import InputError
from uavdemo.models.distilled import distilled_yolo
from uavdemo.models.network import Network
from uavdemo.models.pmse import pmse_yolo
from uavdemo.models.spdc import spdc_yolo
from uavdemo.models.yolov8 import yolov8

N, S = 16, 32  # the base width at each scale


@dataclass(frozen=True)
class Architecture:
    build: Callable[[int], Network]  # from the number of classes
    paper: str  # whose settings the `paper` recipe takes
    box_loss: str


def _entry(
    builder: Callable[..., Network], width: int, paper: str, box_loss: str = "ciou", **switches: Any
) -> Architecture:
    return Architecture(partial(builder, width=width, **switches), paper, box_loss)


ARCHITECTURES = {
    "yolov8n": _entry(yolov8, N, "A"),
    "spdc-yolo-n": _entry(spdc_yolo, N, "A", "eiou"),
    "yolov8s": _entry(yolov8, S, "B"),
    "spdc-yolo-s": _entry(spdc_yolo, S, "A", "eiou"),
    "pmse-yolo-s": _entry(pmse_yolo, S, "B", "wiouv3"),
    "distilled-yolo-n": Architecture(distilled_yolo, "B", "ciou"),
    "pmse-yolo-n": _entry(pmse_yolo, N, "B", "wiouv3"),
    "spdc-yolo-n-dcnv2": _entry(spdc_yolo, N, "A", "eiou", operator="dcnv2"),
    "spdc-yolo-s-dcnv2": _entry(spdc_yolo, S, "A", "eiou", operator="dcnv2"),
    # Paper A, tables 2 and 3
    "spc-n": _entry(spdc_yolo, N, "A", cgb=False, ppa=False, operator=None),
    "spc-n-cgb": _entry(spdc_yolo, N, "A", ppa=False, operator=None),
    "spc-n-ppa": _entry(spdc_yolo, N, "A", cgb=False, operator=None),
    "spc-n-cgb-ppa": _entry(spdc_yolo, N, "A", operator=None),
    "spc-n-dyhead": _entry(spdc_yolo, N, "A", cgb=False, ppa=False),
    "spc-n-dyhead-dcnv2": _entry(spdc_yolo, N, "A", cgb=False, ppa=False, operator="dcnv2"),
    "spc-n-ppa-dyhead": _entry(spdc_yolo, N, "A", cgb=False),
    "spc-n-ppa-dyhead-dcnv2": _entry(spdc_yolo, N, "A", cgb=False, operator="dcnv2"),
    "yolov8n-sba": _entry(yolov8, N, "A", sba=True),
    # Paper B, tables 5 and 6
    "yolov8s-p3": _entry(yolov8, S, "B", levels=(3,)),
    "yolov8s-p34": _entry(yolov8, S, "B", levels=(3, 4)),
    "yolov8s-p23": _entry(yolov8, S, "B", levels=(2, 3)),
    "yolov8s-p234": _entry(yolov8, S, "B", levels=(2, 3, 4)),
    "yolov8s-p2345": _entry(yolov8, S, "B", levels=(2, 3, 4, 5)),
    "yolov8s-pmse": _entry(yolov8, S, "B", pmse=True),
    "yolov8s-scfpn": _entry(pmse_yolo, S, "B", pmse=False),
}


def find_architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise InputError(f"{name}: no such architecture; `uavdemo models` lists them")
    return ARCHITECTURES[name]
