"""Runs the Space in the current folder under the real `spaces`, with a stand-in for CUDA.

The server keeps torch as `spaces` leaves it. Its forks compute on the CPU, and, as with a real
driver, find no GPU if the server has started the driver.
"""

import os
import runpy
import sys
from pathlib import Path

sys.path[:0] = [str(Path.cwd()), str(Path(__file__).parents[3])]

from tests import stand_in_cuda  # noqa: E402


def in_fork():
    started = Path(os.environ["LD_LIBRARY_PATH"], str(os.getppid())).exists()

    def use():
        if started:
            raise RuntimeError("No CUDA GPUs are available")

    stand_in_cuda.compute_on_cpu(setattr, use)


stand_in_cuda.show_card(setattr)
os.register_at_fork(after_in_child=in_fork)

from spaces.zero.config import get_config  # noqa: E402

from uavdemo.ui import gpu  # noqa: E402

get_config()["duration_factor"] = 1.5  # the present hardware's
gpu.SPARE_SECONDS = gpu.SHORT_SECONDS  # so a short call has time for one piece
runpy.run_path("app.py", run_name="__main__")
