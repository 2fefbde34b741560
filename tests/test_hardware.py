"""Devices that need care, through stand-ins."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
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


THREADS = """
import numpy, threadpoolctl{first}
from uavdemo.hardware import fit_threads
threads = fit_threads()
import torch
pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
print(*{{threads, torch.get_num_threads(), *pools}})
"""


@pytest.mark.skipif(sys.platform != "linux" or joblib.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("first", ["", ", torch"])
def test_every_librarys_threads_stay_within_a_cpu_quota(first):
    variables = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    variables["LOKY_MAX_CPU_COUNT"] = "1"  # joblib takes it as it takes a cgroup's quota
    code = THREADS.format(first=first)
    assert subprocess.check_output([sys.executable, "-c", code], env=variables).split() == [b"1"]


def test_a_users_own_thread_count_stands(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    threads = torch.get_num_threads()
    hardware._obey_cpu_quota.__wrapped__()
    assert (os.environ["OMP_NUM_THREADS"], torch.get_num_threads()) == ("8", threads)
