import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import uavdemo
from benchmarks.inputs import labelled_copies
from tests.foreign import save, yolo
from tests.labelled import run_command
from uavdemo.data.examples import STREET
from uavdemo.inference import model_cache
from uavdemo.inference.graph import FromBytes
from uavdemo.inference.model_cache import ModelCache
from uavdemo.inference.runtimes import choose_runtime, make_runtime
from uavdemo.models.card import weights_path

needs_openvino = pytest.mark.skipif(choose_runtime(None, False) != "openvino", reason="no OpenVINO")
WITHOUT_TORCH = """
import json, sys
from uavdemo.cli import commands
for arguments in json.loads(sys.argv[1]):
    assert not commands(arguments, standalone_mode=False)
    assert not {"torch", "ultralytics"} & {*sys.modules}, arguments
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("UAVDEMO_CACHE", str(tmp_path))
    return tmp_path / "openvino"


def test_a_fact_is_found_once_for_each_model_and_again_if_it_is_damaged(folder):
    finds = iter(range(9)).__next__
    assert [ModelCache(digest).fact("a", finds) for digest in "xxyx"] == [0, 0, 1, 0]
    assert [ModelCache(None).fact("a", finds) for _ in "12"] == [2, 3]
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"7")
    assert [ModelCache("x").fact("a", finds) for _ in "12"] == [4, 4]


def test_a_full_disk_costs_only_time(folder, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert ModelCache("x").fact("a", lambda: 5) == 5 and not list(folder.iterdir())


def test_the_cache_stays_within_its_size(folder, monkeypatch):
    monkeypatch.setattr(model_cache, "MOST_BYTES", 2500)
    folder.mkdir()
    (theirs := folder / "my-model.bin").write_bytes(bytes(5000))
    for name in range(5):
        ModelCache("x").write(name, bytes(1000))
    assert len(list(folder.iterdir())) == 3 and theirs.exists()


@needs_openvino
def test_a_conversion_follows_the_weights_and_survives_being_cut_short(lively_network, monkeypatch):
    from uavdemo.inference.openvino_import import openvino

    def cut_short(model, xml, weights, serialize=openvino.serialize):
        serialize(model, xml, weights)
        weights.write_bytes(b"")

    network = lively_network("spc-n").fused()
    pixels = np.random.default_rng(0).integers(0, 255, (1, 64, 96, 3), dtype=np.uint8)
    for _ in range(2):
        network.head.class_towers[0][2].bias += 3
        logits = make_runtime(network, "openvino")(pixels, -np.inf).classes
        _, expected = FromBytes(network)(torch.from_numpy(pixels))
        np.testing.assert_allclose(logits, expected[0], atol=0.2)
        monkeypatch.setattr(openvino, "serialize", cut_short)


def test_an_upload_leaves_nothing_in_the_cache(folder):
    uavdemo.load(weights_path("yolov8n"), bounded=True)(np.zeros((64, 64, 3), np.uint8), size=64)
    assert not list(folder.glob("*"))


def test_a_model_keeps_the_weights_that_it_was_loaded_with(tmp_path):
    for suffix in (".safetensors", ".json"):
        shutil.copy(weights_path("yolov8n").with_suffix(suffix), tmp_path / f"mine{suffix}")
    uavdemo.load(tmp_path / "mine.json")
    detector = uavdemo.load(tmp_path / "mine.json")
    (tmp_path / "mine.safetensors").write_bytes(b"the next epoch's")
    assert all(
        map(
            torch.equal, detector.network.parameters(), uavdemo.load("yolov8n").network.parameters()
        )
    )


@needs_openvino
def test_cached_models_give_the_same_boxes_without_torch(tmp_path, monkeypatch):
    own, data = save(yolo(), tmp_path / "own.pt"), labelled_copies(1, tmp_path / "data")
    options = ["--model", "spdc-yolo-n", "--model", own, "--size", 256]

    def commands(out):
        return [
            ["compare", data / "images", *options, "--format", "csv", "--conf", 0.05, "--out", out],
            ["eval", "--data", data, *options],
            ["explain", STREET.picture, *options[2:], "--box", "9,9,99,99", "--out", out / "maps"],
            ["models"],
        ]

    for arguments in commands(tmp_path / "first"):
        assert run_command(monkeypatch, *arguments) == 0
    again = json.dumps([list(map(str, each)) for each in commands(tmp_path / "again")])
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, again], check=True)
    first, second = (
        [path.read_text() for path in sorted((tmp_path / out).rglob("*.csv"))]
        for out in ("first", "again")
    )
    assert first == second and len("".join(first).splitlines()) > 20
