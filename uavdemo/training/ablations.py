"""The rows of the papers' own-model tables, or of the user's, as models to train."""

from pathlib import Path

import yaml
from pydantic import TypeAdapter, ValidationError

from uavdemo.errors import InputError
from uavdemo.training.plan import choose_trainee, named
from uavdemo.training.trainee import Trainee

_A5_LOSSES = ("CIoU", "DIoU", "GIoU", "Shape-IoU", "Inner-CIoU", "Inner-DIoU", "EIoU")

# table: {the row's name in the paper: (architecture, box loss)}
TABLES = {
    "A2": {
        "SPC-FPN": ("spc-n", "ciou"),
        "SPC-FPN + CGB": ("spc-n-cgb", "ciou"),
        "SPC-FPN + PPA": ("spc-n-ppa", "ciou"),
        "SPC-FPN + DyHead": ("spc-n-dyhead", "ciou"),
        "SPC-FPN + CGB + PPA": ("spc-n-cgb-ppa", "ciou"),
        "SPC-FPN + PPA + DyHead": ("spc-n-ppa-dyhead", "ciou"),
        "SPC-FPN + CGB + PPA + DyHead": ("spdc-yolo-n", "ciou"),
        "SPDC-YOLO-n": ("spdc-yolo-n", "eiou"),
    },
    "A5": {loss: ("spdc-yolo-n", loss.lower()) for loss in _A5_LOSSES},
    "B5": {
        "heads P3": ("yolov8s-p3", "ciou"),
        "heads P3 P4": ("yolov8s-p34", "ciou"),
        "YOLOv8s": ("yolov8s", "ciou"),
        "heads P2 P3": ("yolov8s-p23", "ciou"),
        "heads P2 P3 P4": ("yolov8s-p234", "ciou"),
        "heads P2 P3 P4 P5": ("yolov8s-p2345", "ciou"),
    },
    "B6": {
        "YOLOv8s": ("yolov8s", "ciou"),
        "PMSE": ("yolov8s-pmse", "ciou"),
        "SCFPN": ("yolov8s-scfpn", "ciou"),
        "WIoU": ("yolov8s", "wiouv3"),
        "PMSE + WIoU": ("yolov8s-pmse", "wiouv3"),
        "PMSE + SCFPN": ("pmse-yolo-s", "ciou"),
        "SCFPN + WIoU": ("yolov8s-scfpn", "wiouv3"),
        "PMSE + SCFPN + WIoU": ("pmse-yolo-s", "wiouv3"),
    },
}


def table_trainees(table: str) -> dict[str, Trainee]:
    if table not in TABLES:
        raise InputError(f"{table}: no such table; choose from {', '.join(TABLES)}")
    return {
        row: Trainee(f"{architecture}-{loss}", architecture, loss)
        for row, (architecture, loss) in TABLES[table].items()
    }


def own_trainees(path: Path, trust: bool) -> dict[str, Trainee]:
    """From lines of `row: model` or `row: [model, box loss]`. Paths start at the file's folder."""
    try:
        listed = yaml.load(path.read_bytes(), yaml.BaseLoader)  # "2" and "no" are names too
        rows = TypeAdapter(dict[str, str | tuple[str, str]]).validate_python(listed)
    except (yaml.YAMLError, ValidationError):
        rows = {}
    if not rows:
        raise InputError(f"{path}: write each row as `name: model` or `name: [model, box loss]`")
    trainees = []
    for row in rows.values():
        model, loss = (row, None) if isinstance(row, str) else row
        beside = path.parent / model
        trainees.append(
            choose_trainee(str(beside) if beside.is_file() else model, loss, trust=trust)
        )
    return dict(zip(rows, named(trainees, list(rows)), strict=True))
