import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import uavdemo
from benchmarks.inputs import labelled_copies
from tests.labelled import run_command
from uavdemo.bundled import PACKAGE
from uavdemo.data.examples import STREET
from uavdemo.evaluation import calibrate
from uavdemo.hardware import has_native_int8
from uavdemo.inference import ranges as stored_ranges
from uavdemo.inference.calibration import measure_ranges
from uavdemo.inference.graph import FromBytes
from uavdemo.inference.ranges import ranges_path, read_ranges, save_ranges
from uavdemo.inference.runtimes import INT8, make_runtime
from uavdemo.models.card import shipped_models, weights_path
from uavdemo.models.checkpoint import load_checkpoint

needs_int8 = pytest.mark.skipif(not has_native_int8(), reason="this CPU has no AVX2")
MOST_GAP = 0.2
RANGES = {"a.conv": np.float32([[0], [1], [0.5]])}


@pytest.fixture
def mine(tmp_path):
    for suffix in (".safetensors", ".json"):
        shutil.copy(weights_path("yolov8n").with_suffix(suffix), tmp_path / f"mine{suffix}")
    return tmp_path / "mine.safetensors"


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_weights_come_with_their_own_ranges(name):
    assert read_ranges(name)


def run_in_int8(name):
    """The runtime, and how far its likely logits are from torch's."""
    network = load_checkpoint(name)[0].fused()
    pixels = uavdemo.read_image(STREET.picture)[None, 300:652, 300:972].copy()
    runtime = make_runtime(network, INT8, read_ranges(name))
    expected = FromBytes(network)(torch.from_numpy(pixels))[1][0].numpy()
    likely = expected > -3
    assert likely.sum() > 50
    return runtime, np.abs(runtime(pixels, -np.inf).classes - expected)[likely].mean()


@needs_int8
@pytest.mark.parametrize("name", ["yolov8n", "spdc-yolo-n", "pmse-yolo-s"])
def test_the_convolutions_run_in_int8_and_give_nearly_torchs_logits(name):
    runtime, gap = run_in_int8(name)
    assert gap < MOST_GAP
    layers = [layer for tower in runtime._box_towers._towers for layer in tower]
    nodes = [node for part in (runtime, *layers) for node in part._request.profiling_info]
    in_int8 = [n for n in nodes if n.node_type == "Convolution" and n.exec_type.endswith("8")]
    assert len(in_int8) == len(read_ranges(name))


@needs_int8
def test_without_vnni_no_sum_overflows():
    """Held to AVX2, any CPU sums as one without VNNI does."""
    script = (
        "from uavdemo import hardware; hardware.cpu_features = lambda: ['AVX2']\n"
        f"from {__name__} import run_in_int8\n"
        "runtime, gap = run_in_int8('yolov8n'); print(gap, runtime.name)"
    )
    variables = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=PACKAGE.parent, env=variables, text=True
    )
    assert float(printed.split()[0]) < MOST_GAP
    assert printed.strip().endswith("with 7-bit weights")


def test_ranges_span_every_picture():
    dark, bright = (np.full((64, 64, 3), level, np.uint8) for level in (51, 204))
    ranges = measure_ranges(load_checkpoint("yolov8n")[0].fused(), [dark, bright], 64)
    first = ranges["backbone.stages.0.0.conv"]
    np.testing.assert_allclose(first, [[0.2] * 3, [0.8] * 3, [0.5] * 3], atol=1e-4)


def test_ranges_of_other_weights_are_not_used(mine):
    save_ranges(RANGES, mine)
    np.testing.assert_equal(read_ranges(mine), RANGES)
    mine.write_bytes(mine.read_bytes()[:-1] + b"\1")
    assert "int8" not in uavdemo.load(mine).runtime_name
    with pytest.raises(uavdemo.InputError, match=r"calibrate|AVX2"):
        uavdemo.load(mine, INT8)


def test_ranges_that_cannot_be_read_are_named(mine, monkeypatch):
    save_ranges(RANGES, mine)
    monkeypatch.setattr(stored_ranges, "FORMAT", 2)
    with pytest.raises(uavdemo.InputError, match=r"mine.int8.npz.*format is 1, not 2"):
        uavdemo.load(mine)
    ranges_path(mine).write_bytes(ranges_path(mine).read_bytes()[:99])
    with pytest.raises(uavdemo.InputError, match=r"mine.int8.npz: not a calibration"):
        uavdemo.load(mine)


@needs_int8
def test_calibrate_keeps_only_ranges_that_pass_its_trial(mine, tmp_path, monkeypatch, capsys):
    arguments = "calibrate", "--data", labelled_copies(1, tmp_path / "street"), "--model", mine
    monkeypatch.setattr(calibrate, "MOST_LOST", 0.05)  # one picture's score is coarse
    assert run_command(monkeypatch, *arguments) == 0
    assert "int8" in uavdemo.load(mine).runtime_name
    good = ranges_path(mine).read_bytes()

    cramped = {name: numbers / 20 for name, numbers in read_ranges(mine).items()}
    monkeypatch.setattr(calibrate, "measure_ranges", lambda *_: cramped)
    assert run_command(monkeypatch, *arguments) == 0
    assert "too much is lost" in capsys.readouterr().out.splitlines()[-1]
    assert ranges_path(mine).read_bytes() == good
