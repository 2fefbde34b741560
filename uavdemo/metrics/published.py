"""The figures that the two papers report. None of them was measured by this code."""

from dataclasses import dataclass

VISDRONE_TRAIN_PICTURES, VISDRONE_VAL_PICTURES = 6471, 548


@dataclass(frozen=True)
class Paper:
    title: str
    doi: str
    epochs: int
    size: int
    """The long side at which it trains and scores."""
    short_side: int

    @property
    def url(self) -> str:
        return f"https://doi.org/{self.doi}"

    @property
    def pixels_seen(self) -> int:
        return VISDRONE_TRAIN_PICTURES * self.epochs * self.size * self.short_side


PAPERS = {
    "A": Paper("SPDC-YOLO", "10.3390/rs17040685", 300, 1024, 640),
    "B": Paper("PMSE + SCFPN", "10.3390/rs16132465", 100, 640, 640),
}
USUAL_SIZES = (640, 1024, 1536)  # the two papers', and the one that the shipped models are for


@dataclass(frozen=True)
class Claim:
    """That one architecture beats another on VisDrone val."""

    paper: str
    baseline: str
    rival: str

    @property
    def size(self) -> int:
        return PAPERS[self.paper].size

    @property
    def gain(self) -> float:
        """In mAP50 points, as reported."""
        before, after = reported_for(self.baseline), reported_for(self.rival)
        assert before and after
        return round(after.map50 - before.map50, 1)


CLAIMS = (Claim("A", "yolov8n", "spdc-yolo-n"), Claim("B", "yolov8s", "pmse-yolo-s"))
BASELINES = {claim.rival: claim.baseline for claim in CLAIMS} | {"spdc-yolo-s": "yolov8s"}
"""What each of the papers' architectures improves on."""


@dataclass(frozen=True)
class Reported:
    """One row of a paper's table. Scores are percentages, as printed; None was not reported."""

    paper: str
    table: int
    dataset: str
    row: str
    map50: float
    map50_95: float
    parameters_m: float | None = None
    gflops: float | None = None
    precision: float | None = None
    recall: float | None = None
    ms_a100: float | None = None


# (paper, table, dataset): {row: its figures, in the order of Reported's fields}
_TABLES: dict[tuple[str, int, str], dict[str, tuple]] = {
    ("A", 2, "VisDrone val"): {
        "SPC-FPN": (42.1, 25.3, 1.00),
        "SPC-FPN + CGB": (42.8, 26.0, 1.14),
        "SPC-FPN + PPA": (43.2, 26.2, 1.24),
        "SPC-FPN + DyHead": (44.8, 27.3, 1.59),
        "SPC-FPN + CGB + PPA": (43.7, 26.7, 1.38),
        "SPC-FPN + PPA + DyHead": (45.4, 27.7, 1.84),
        "SPC-FPN + CGB + PPA + DyHead": (45.9, 28.1, 1.97, None, 55.4, 43.6, 3.6),
    },
    ("A", 3, "VisDrone val"): {
        "YOLOv8n + SBA": (44.0, 26.6, None, None, 52.3, 42.6, 2.4),
    },
    ("A", 4, "VisDrone val"): {
        "SPDC-YOLO-n with DCNv2 DyHead and CIoU": (45.1, 27.7, None, None, 55.5, 42.6, 3.9),
    },
    ("A", 5, "VisDrone val"): {
        "CIoU": (45.9, 28.1, None, None, 55.4, 43.6),
        "DIoU": (46.2, 28.3, None, None, 54.8, 44.0),
        "GIoU": (46.1, 28.2, None, None, 55.6, 43.9),
        "Shape-IoU": (46.1, 28.2, None, None, 55.1, 44.1),
        "Inner-CIoU": (45.7, 27.8, None, None, 55.3, 43.0),
        "Inner-DIoU": (46.3, 28.3, None, None, 56.3, 43.9),
        "EIoU": (46.5, 28.4, None, None, 55.3, 44.8),
    },
    ("A", 6, "VisDrone val"): {
        "SPDC-YOLO-s": (51.1, 31.8, 5.34, 30.0, None, None, 4.5),
    },
    ("A", 7, "VisDrone val"): {
        "YOLOv8n": (43.1, 26.0, 3.00, 8.1, 51.5, 42.3, 2.5),
        "SPDC-YOLO-n": (46.5, 28.4, 1.97, 10.0, 55.3, 44.8, 3.5),
        "YOLOv5n": (37.7, 21.3, 1.77, 4.2, 47.1, 37.7, 2.1),
        "YOLOv10n": (42.2, 25.6, 2.69, 8.2, 51.4, 40.5, 3.0),
        "YOLO11n": (42.5, 25.8, 2.58, 6.3, 50.5, 42.2, 2.4),
    },
    ("A", 9, "DIOR"): {
        "YOLOv8n": (87.9, 65.1, None, 8.1, 91.1, 80.4),
        "SPDC-YOLO-n": (89.4, 67.4, None, 10.0, 90.0, 83.0),
    },
    ("B", 2, "VisDrone val"): {
        "YOLOv8s": (36.4, 21.6, 11.1, 28.5),
        "PMSE + SCFPN + WIoU": (47.1, 28.7, 10.2, 64.9),
    },
    ("B", 3, "DOTA val"): {
        "YOLOv8s": (70.7, 46.7, 11.1, 28.5),
        "PMSE + SCFPN + WIoU": (74.2, 49.7, 10.2, 64.9),
    },
    ("B", 5, "VisDrone val"): {
        "heads P3": (36.5, 21.6, 9.4, 25.6),
        "heads P3 P4": (36.5, 21.7, 10.0, 27.6),
        "heads P2 P3": (41.1, 24.6, 9.5, 34.9),
        "heads P2 P3 P4": (41.3, 24.8, 9.7, 36.5),
        "heads P2 P3 P4 P5": (41.3, 24.8, 10.6, 37.0),
    },
    ("B", 6, "VisDrone val"): {
        "PMSE": (37.6, 22.4, 11.9, 31.7),
        "SCFPN": (45.6, 27.8, 7.4, 59.1),
        "WIoU": (38.2, 22.4, 11.1, 28.5),
        "PMSE + WIoU": (39.1, 23.2, 11.9, 31.7),
        "PMSE + SCFPN": (46.4, 28.3, 10.2, 64.9),
        "SCFPN + WIoU": (46.6, 28.4, 7.4, 59.1),
    },
}
REPORTED = tuple(
    Reported(*where, row, *figures)
    for where, rows in _TABLES.items()
    for row, figures in rows.items()
)
_ROW_OF_MODEL = {
    "yolov8n": ("A", 7, "YOLOv8n"),
    "spdc-yolo-n": ("A", 7, "SPDC-YOLO-n"),
    "yolov8s": ("B", 2, "YOLOv8s"),
    "spdc-yolo-s": ("A", 6, "SPDC-YOLO-s"),
    "pmse-yolo-s": ("B", 2, "PMSE + SCFPN + WIoU"),
}


def reported_table(paper: str, table: int) -> dict[str, Reported]:
    """A table's rows by name, in the paper's order."""
    return {entry.row: entry for entry in REPORTED if (entry.paper, entry.table) == (paper, table)}


def reported_for(architecture: str) -> Reported | None:
    """What its paper reports for one of our architectures on VisDrone val."""
    if architecture not in _ROW_OF_MODEL:
        return None
    paper, table, row = _ROW_OF_MODEL[architecture]
    return reported_table(paper, table)[row]
