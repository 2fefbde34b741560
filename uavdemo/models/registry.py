"""Every architecture by name. The app, the commands and the tests all read this table."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from uavdemo.errors import InputError

if TYPE_CHECKING:
    from uavdemo.models.network import Network

# Builders are named, not imported, so that the table can be read without torch.
YOLOV8, SPDC, PMSE = "yolov8:yolov8", "spdc:spdc_yolo", "pmse:pmse_yolo"
N, S = 16, 32  # the base width at each scale


@dataclass(frozen=True)
class Architecture:
    builder: str  # "module:function" in this package
    paper: str  # whose settings the `paper` recipe takes
    box_loss: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def build(self, classes: int) -> "Network":
        return resolve_name(f"{__package__}.{self.builder}")(classes, **self.arguments)


def _entry(
    builder: str, width: int, paper: str, box_loss: str = "ciou", **switches: Any
) -> Architecture:
    return Architecture(builder, paper, box_loss, {"width": width, **switches})


ARCHITECTURES = {
    "yolov8n": _entry(YOLOV8, N, "A"),
    "spdc-yolo-n": _entry(SPDC, N, "A", "eiou"),
    "yolov8s": _entry(YOLOV8, S, "B"),
    "spdc-yolo-s": _entry(SPDC, S, "A", "eiou"),
    "pmse-yolo-s": _entry(PMSE, S, "B", "wiouv3"),
    "distilled-yolo-n": Architecture("distilled:distilled_yolo", "B", "ciou"),
    "pmse-yolo-n": _entry(PMSE, N, "B", "wiouv3"),
    "spdc-yolo-n-dcnv2": _entry(SPDC, N, "A", "eiou", operator="dcnv2"),
    "spdc-yolo-s-dcnv2": _entry(SPDC, S, "A", "eiou", operator="dcnv2"),
    # Paper A, tables 2 and 3
    "spc-n": _entry(SPDC, N, "A", cgb=False, ppa=False, operator=None),
    "spc-n-cgb": _entry(SPDC, N, "A", ppa=False, operator=None),
    "spc-n-ppa": _entry(SPDC, N, "A", cgb=False, operator=None),
    "spc-n-cgb-ppa": _entry(SPDC, N, "A", operator=None),
    "spc-n-dyhead": _entry(SPDC, N, "A", cgb=False, ppa=False),
    "spc-n-dyhead-dcnv2": _entry(SPDC, N, "A", cgb=False, ppa=False, operator="dcnv2"),
    "spc-n-ppa-dyhead": _entry(SPDC, N, "A", cgb=False),
    "spc-n-ppa-dyhead-dcnv2": _entry(SPDC, N, "A", cgb=False, operator="dcnv2"),
    "yolov8n-sba": _entry(YOLOV8, N, "A", sba=True),
    # Paper B, tables 5 and 6
    "yolov8s-p3": _entry(YOLOV8, S, "B", levels=(3,)),
    "yolov8s-p34": _entry(YOLOV8, S, "B", levels=(3, 4)),
    "yolov8s-p23": _entry(YOLOV8, S, "B", levels=(2, 3)),
    "yolov8s-p234": _entry(YOLOV8, S, "B", levels=(2, 3, 4)),
    "yolov8s-p2345": _entry(YOLOV8, S, "B", levels=(2, 3, 4, 5)),
    "yolov8s-pmse": _entry(YOLOV8, S, "B", pmse=True),
    "yolov8s-scfpn": _entry(PMSE, S, "B", pmse=False),
}
PRUNED_FROM = {"distilled-yolo-n": "yolov8s"}


def find_architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise InputError(f"{name}: no such architecture; `uavdemo models` lists them")
    return ARCHITECTURES[name]
