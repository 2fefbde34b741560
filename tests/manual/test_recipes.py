"""The recipes for extending the package, as docs/architecture.md prints them."""

import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

import uavdemo
from tests.labelled import BOXES, car_park, named_boxes, run_command, write
from tests.manual.pages import blocks, section
from tests.spotter import RED, box_on, centroid, picture, spotter
from uavdemo.explain.cam.forward import Forward
from uavdemo.explain.cam.gradients import read_gradients
from uavdemo.explain.cam.maps import layers_of
from uavdemo.explain.options import LAYERS


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """`follow(heading)` edits the imported package as that recipe says, until the test ends."""

    def create(name, code):
        package, _, stem = name.rpartition(".")
        folder = write(tmp_path / package, {f"{stem}.py": code})
        parent = import_module(package)
        undo.enter_context(patch.dict(vars(parent), __path__=[*parent.__path__, str(folder)]))
        undo.callback(sys.modules.pop, name, None)

    def append(name, code):
        names = vars(import_module(name))
        for table in names, *(names[key] for key in names if key.isupper()):
            if isinstance(table, dict):
                undo.enter_context(patch.dict(table))
        exec(code, names)

    def recipe(heading):
        for code in blocks(section("docs/architecture.md", heading), "python"):
            action, path = code.partition("\n")[0].split(": ")
            name = ".".join(Path(path).with_suffix("").parts)
            {"# New file": create, "# Append to": append}[action](name, code)

    monkeypatch.setenv("UAVDEMO_RUNTIME", "torch")
    monkeypatch.setenv("UAVDEMO_CACHE", str(tmp_path / "cache"))
    with ExitStack() as undo:
        yield recipe


def test_a_new_architecture_is_trained_loaded_explained_and_exported(follow, tmp_path, monkeypatch):
    follow("An architecture")
    data, weights = car_park(tmp_path / "data", 2), tmp_path / "run/shallow-n.safetensors"
    small = ["--set=size=128", "--set=crop=[64,64]", "--set=finish_crop=[64,64]", "--steps=2"]
    places = ["--data", data, "--out", weights.parent]
    assert run_command(monkeypatch, "train", "--model", "shallow-n", *places, *small) == 0

    detector, image = uavdemo.load(weights), uavdemo.read_image(data / "images/00.png")
    forward = Forward(detector.network, image, detector.passes(200, 100)[0], half=False)
    anchors = {3: 0, 4: len(forward.boxes) - 1}
    feeding = {
        level: {
            name
            for name in layers_of(detector)
            if any(r.gradients.any() for r in read_gradients(forward, LAYERS[name], [(anchor, 0)]))
        }
        for level, anchor in anchors.items()
    }
    both = {"head input", "neck", "backbone", "backbone P2", "backbone P3"}
    assert feeding == {3: both | {"neck P3"}, 4: both | {"neck P4", "backbone P4"}}
    assert uavdemo.heatmap(detector, image, layer="neck", conf=0.001).max() == 1

    export = ["--format", "onnx", "--out", tmp_path / "exported"]
    assert run_command(monkeypatch, "export", "--model", weights, *export) == 0
    exported = uavdemo.load(tmp_path / "exported/shallow-n.onnx")
    assert exported.classes == detector.classes and len(exported(image, 0.001))


def test_a_new_kind_of_model_file_is_run_and_explained(follow, tmp_path):
    follow("A kind of model file")
    image = np.random.default_rng(0).integers(0, 256, (96, 160, 3), np.uint8)
    Image.fromarray(image[40:56, 100:124]).save(tmp_path / "car.png")
    found = uavdemo.load(tmp_path / "car.png")(image)
    assert named_boxes(found) == [("car", 100, 40, 124, 56)]
    x, y = centroid(uavdemo.heatmap(tmp_path / "car.png", image, found.xyxy[0]))
    assert 100 < x < 124 and 40 < y < 56


def test_a_new_dataset_format_is_read_and_its_faults_are_named(follow, tmp_path):
    follow("A dataset format")
    rows = "".join(f"{name} 0 0 0 {a} {b} {c} {d} 1 2 3 4 5 6 0\n" for name, a, b, c, d in BOXES)
    data = write(tmp_path / "data", {"val/images/a.jpg": None, "val/labels/a.txt": rows})
    dataset = uavdemo.read_dataset(data)
    assert dataset.format == "kitti"
    assert [named_boxes(each) for each in dataset.annotations.values()] == [BOXES]
    write(data, {"val/labels/a.txt": rows + "car 0 0\n"})
    with pytest.raises(uavdemo.InputError, match=r"a\.txt, line 4: 3 fields"):
        uavdemo.read_dataset(data)


def test_a_new_heatmap_method_gives_a_map(follow):
    follow("A heatmap method")
    heat = uavdemo.heatmap(spotter(), picture((9, 7, RED)), box_on(9, 7), method="xgradcam")
    assert centroid(heat) == pytest.approx([76, 60], abs=1)
