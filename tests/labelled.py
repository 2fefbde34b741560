"""Small labelled datasets for tests: on disk in every format, and random ones in memory."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.cli import main
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.metrics.analysis import analyse
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.tables import prepare
from uavdemo.models.card import write_card

WIDTH, HEIGHT = 200, 100
BOXES = [("car", 10, 20, 50, 60), ("van", 100, 10, 180, 90), ("car", 60, 70, 70, 76)]


def write(folder, files):
    """`files` maps paths to text, bytes, an array of pixels, or None for a blank picture."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            Image.fromarray(blocks(WIDTH, HEIGHT) if content is None else content).save(path)
    return folder


def zip_of(folder):
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder.parent))
    return path


def visdrone_text(boxes=BOXES, score=1):
    return "".join(
        f"{x1},{y1},{x2 - x1},{y2 - y1},{score},{VISDRONE_CLASSES.index(name) + 1},0,0\n"
        for name, x1, y1, x2, y2 in boxes
    )


def yolo_text(boxes=BOXES, end=""):
    return "".join(
        f"{CLASSES.index(name)} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} "
        f"{(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}{end}\n"
        for name, x1, y1, x2, y2 in boxes
    )


def dota_text(boxes=BOXES):
    """Each box as the diamond that touches its four sides."""
    return "".join(
        f"{(x1 + x2) / 2} {y1} {x2} {(y1 + y2) / 2} "
        f"{(x1 + x2) / 2} {y2} {x1} {(y1 + y2) / 2} {name} 0\n"
        for name, x1, y1, x2, y2 in boxes
    )


def voc_text(boxes=BOXES, head=""):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x1, y1, x2, y2 in boxes
    )
    return f"<annotation>{head}\n{objects}</annotation>"


def coco_text(boxes=BOXES, file_name="a.jpg", **changes):
    ids = {"van": 12, "car": 3}
    document = {
        "images": [{"id": 7, "file_name": file_name, "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
        "annotations": [
            {"image_id": 7, "category_id": ids[name], "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for name, x1, y1, x2, y2 in boxes
        ],
    }
    return json.dumps(document | changes, indent=1)


def in_format(format, boxes=BOXES):
    """The files of a dataset with the one picture a.jpg."""
    labels = {
        "visdrone": {"annotations/a.txt": visdrone_text(boxes)},
        "yolo": {"labels/a.txt": yolo_text(boxes), "classes.txt": "car\nvan\n"},
        "dota": {"labelTxt/a.txt": "gsd:0.1\n" + dota_text(boxes)},
        "voc": {"Annotations/a.xml": voc_text(boxes)},
        "coco": {"annotations/all.json": coco_text(boxes)},
    }
    return {"images/a.jpg": None, **labels[format]}


def named_boxes(found):
    rows = zip(found.data["class_name"].tolist(), found.xyxy.round(4).tolist(), strict=True)
    return [(name, *box) for name, box in rows]


def car_park(folder, pictures=12, names=CLASSES):
    """A YOLO dataset of the blocks that BlockDetector finds. Picture n has n % 4 + 1 vans."""
    files = {"classes.txt": "\n".join(names)}
    for number in range(pictures):
        vans = [("van", 60 + 30 * n, 10, 80 + 30 * n, 40 + number) for n in range(number % 4 + 1)]
        boxes = [("car", 5, 5, 40, 30 + number), *vans]
        drawn = [(*box, CLASSES.index(name), 0.9 - 0.3 * (name == "van")) for name, *box in boxes]
        files[f"images/{number:02d}.png"] = blocks(WIDTH, HEIGHT, *drawn)
        files[f"labels/{number:02d}.txt"] = yolo_text(boxes)
    return write(folder, files)


def labelled(classes, *pictures, ignored=None):
    """A dataset in memory. Each picture is a list of (x1, y1, x2, y2, class index)."""
    tables = [np.reshape(rows, (-1, 5)) for rows in pictures]
    annotations = {
        Path(f"{number}.jpg"): make_detections(table[:, :4], table[:, 4], classes)
        for number, table in enumerate(tables)
    }
    regions = {Path(f"{n}.jpg"): np.array(boxes, float) for n, boxes in (ignored or {}).items()}
    return Dataset("test", "yolo", list(classes), annotations, regions)


def predicted(classes, *pictures):
    """Predictions for `labelled`. Each picture is a list of (x1, y1, x2, y2, class, score)."""
    tables = [np.reshape(rows, (-1, 6)) for rows in pictures]
    return {
        Path(f"{number}.jpg"): make_detections(table[:, :4], table[:, 4], classes, table[:, 5])
        for number, table in enumerate(tables)
    }


def random_scenes(seed, pictures=12, classes=("a", "b", "c")):
    random = np.random.default_rng(seed)
    scenes = []
    for count in random.integers(0, 12, pictures):
        corners, sizes = random.integers(0, 200, (count, 2)), random.integers(3, 120, (count, 2))
        scenes.append(np.c_[corners, corners + sizes, random.integers(len(classes), size=count)])
    return labelled(classes, *scenes)


def noisy_predictions(dataset, seed, noise=0.1):
    """Two shaken boxes for each object, some of them under a wrong class."""
    random, scenes = np.random.default_rng(seed), []
    for labels in dataset.annotations.values():
        boxes, ids = labels.xyxy.repeat(2, 0), labels.class_id.repeat(2)
        sizes = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        shaken = np.sort(
            (boxes + random.normal(0, noise, boxes.shape) * sizes).reshape(-1, 2, 2), 1
        )
        ids = (ids + (random.random(len(ids)) < 0.2)) % len(dataset.classes)
        scenes.append(np.c_[shaken.reshape(-1, 4), ids, random.random(len(ids))])
    return dict(zip(dataset.annotations, predicted(dataset.classes, *scenes).values(), strict=True))


def analysed(dataset, predictions, protocol=COCO, flights=None, kinds=None):
    """The Result of predictions with the dataset's class ids. Each picture is its own flight."""
    flights = np.arange(len(dataset.annotations)) if flights is None else flights
    return analyse("model", None, prepare(dataset, predictions, protocol), flights, kinds or {})


def install_stand_ins(folder, monkeypatch):
    """Ship two BlockDetectors instead of the real models: "blunt" calls every block a car."""
    detectors = {"blunt": BlockDetector("blunt", cars_only=True), "sharp": BlockDetector("sharp")}
    for name, detector in detectors.items():
        write(folder, {f"checkpoints/{name}.safetensors": name})
        write_card(detector.card, folder / f"checkpoints/{name}.json")
    monkeypatch.setenv("UAVDEMO_CACHE", str(folder / "cache"))
    monkeypatch.setattr("uavdemo.models.card.CHECKPOINTS", folder / "checkpoints")
    monkeypatch.setattr(
        "uavdemo.inference.detector.load", lambda model, **_: detectors[Path(model).stem]
    )
    monkeypatch.setattr("uavdemo.ui.models._shipped", detectors.__getitem__)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(folder / "stored"))
    return detectors


def run_command(monkeypatch, *arguments):
    """The exit status of `uavdemo` with these arguments, run in this process."""
    monkeypatch.setattr("sys.argv", ["uavdemo", *map(str, arguments)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code
