import sys

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import uavdemo
from tests.stand_ins import BlockDetector, blocks
from uavdemo.cli import main
from uavdemo.comparison.figure import inset_windows

TINY_CAR, VAN, CAR = (300, 100, 306, 106, 0, 0.8), (600, 0, 640, 40, 1, 0.6), (9, 9, 60, 60, 0, 1)


def test_insets_lie_apart_and_within_the_picture_on_the_surest_disagreements():
    beside = (308, 100, 314, 106, 0, 0.7)
    image = blocks(640, 360, TINY_CAR, beside, VAN, CAR)
    models = [BlockDetector("blunt", least=10, cars_only=True), BlockDetector()]
    windows = inset_windows(uavdemo.compare(image, models), 640, 360)
    assert [(window, each.box) for window, each in windows.items()] == [
        ((295, 95, 311, 111), TINY_CAR[:4]),
        ((568, 0, 640, 72), VAN[:4]),
    ]


def test_the_command_draws_labels_and_named_models_with_what_the_counts_depend_on(
    tmp_path, monkeypatch
):
    for folder in ("images", "annotations"):
        (tmp_path / folder).mkdir()
    Image.fromarray(blocks(640, 360, TINY_CAR, VAN)).save(picture := tmp_path / "images/a.png")
    (tmp_path / "annotations/a.txt").write_text("300,100,6,6,1,4,0,0\n600,0,40,40,1,5,0,0\n")
    models = {"a": BlockDetector(least=10, cars_only=True), "b": BlockDetector(input_size=640)}
    monkeypatch.setattr("uavdemo.inference.detector.load", lambda name, **_: models[name])
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))
    options = ["--model=a", "--model=b", "--name=$Base_", "--name=Ours", f"--data={tmp_path}"]
    command = ["uavdemo", "figure", str(picture), *options, f"--out={tmp_path / 'out'}"]
    monkeypatch.setattr(sys, "argv", command)
    with pytest.raises(SystemExit, match="0"):
        main()
    assert (tmp_path / "out/figure.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "out/figure.png").width > 2800
    texts = [text.get_text() for text in figures[0].findobj(Text)]
    said = ["Labels", "$Base_", "Ours", "a: not found", "b: van", "b: car 0.60", "b: van 0.60"]
    said += ["hits 0, false alarms 1, misses 2", "hits 2, false alarms 0, misses 0"]
    assert {*said, "640 px, confidence 0.25"} <= set(texts)
    assert "Unequal input sizes" in " ".join(texts) and "COCO protocol" in " ".join(texts)
