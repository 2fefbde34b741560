"""Devices that need care, through stand-ins."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests import stand_in_cuda
from uavdemo import hardware
from uavdemo.errors import InputError
from uavdemo.inference.detector import load
from uavdemo.inference.runtimes import choose_runtime


@pytest.fixture(autouse=True)
def _asked_anew(monkeypatch):
    monkeypatch.delenv("UAVDEMO_RUNTIME", raising=False)
    monkeypatch.setattr(hardware, "_cuda_works", hardware._cuda_works.__wrapped__)


@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (13, 0)])
def test_a_card_that_torch_has_code_for_is_used(monkeypatch, capability):
    stand_in_cuda.show_card(monkeypatch.setattr, capability)
    assert choose_runtime(None, calibrated=False) == "cuda"


def test_a_card_that_is_too_old_gives_way_to_the_cpu(monkeypatch, caplog):
    stand_in_cuda.show_card(monkeypatch.setattr, (6, 1))
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    assert hardware.choose_device().type == "cpu"
    assert choose_runtime(None, calibrated=False) != "cuda"
    assert "Stand-in GPU is too old for torch" in caplog.text
    with pytest.raises(InputError, match="this machine has cpu"):
        hardware.choose_device("cuda")


def test_two_models_in_two_threads_take_turns_to_capture_their_graphs(monkeypatch):
    stand_in_cuda.show_card(monkeypatch.setattr)
    stand_in_cuda.compute_on_cpu(monkeypatch.setattr, lambda: pytest.fail("loading used CUDA"))
    detectors = [load("yolov8n") for _ in range(2)]
    monkeypatch.undo()
    stand_in_cuda.compute_on_cpu(monkeypatch.setattr)
    pictures = np.random.default_rng(0).integers(0, 255, (2, 64, 64, 3), np.uint8)
    together = threading.Barrier(2, timeout=60)

    def run(detector):
        before = [detector(picture, 0.001, 64) for picture in pictures]
        together.wait()
        return before, [detector(picture, 0.001, 64) for picture in pictures]

    with ThreadPoolExecutor(2) as threads:
        for before, from_the_graph in threads.map(run, detectors):
            assert before == from_the_graph


@pytest.mark.parametrize(("quota", "chosen", "threads"), [(2, "", 2), (64, "", 8), (2, "8", 8)])
def test_threads_stay_within_a_cpu_quota_unless_the_user_chose(monkeypatch, quota, chosen, threads):
    counts = [8]
    monkeypatch.setattr(hardware, "_obey_cpu_quota", hardware._obey_cpu_quota.__wrapped__)
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    monkeypatch.setattr(torch, "get_num_threads", lambda: counts[-1])
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    monkeypatch.setenv("OMP_NUM_THREADS", chosen)
    assert hardware.fit_threads() == threads
