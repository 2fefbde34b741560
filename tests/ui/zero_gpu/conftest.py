"""The written Space, with stand-ins for ZeroGPU's device API and the CUDA driver."""

import base64
import json
import math
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import torch

from uavdemo.space import write_space

TOKEN = f"header.{base64.urlsafe_b64encode(b'{}').decode()}.signature"
QUOTA = 120  # seconds a day, without an account


class DeviceApi(BaseHTTPRequestHandler):
    """Lends the GPU for `calls_left` calls, each of them the visitor's and within the quota."""

    def do_POST(self):
        api, url = self.server, urlsplit(self.path)
        asked, status, answer = dict(parse_qsl(url.query)), 200, {}
        if url.path == "/schedule":
            seconds = int(asked["durationSeconds"])
            if asked.get("token") == TOKEN and api.calls_left and seconds <= QUOTA:
                api.calls_left -= 1
                api.lent.append(seconds)
                answer = {"idle": api.keeps_forks, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0"}
                answer["allowToken"] = "allowed"
            else:
                status, answer = 429, {"left": 0, "wait": 3600}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def device_api():
    with ThreadingHTTPServer(("127.0.0.1", 0), DeviceApi) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def gpu(device_api):
    """`lent` has each call's seconds. Unless it `keeps_forks`, each call gets a new fork."""
    device_api.lent, device_api.calls_left, device_api.keeps_forks = [], math.inf, True
    return device_api


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """A folder with a libcuda, and a file named for each process that has started it."""
    if sys.platform != "linux" or not torch.version.cuda or not shutil.which("cc"):
        pytest.skip("needs Linux, a C compiler and a torch that is built for CUDA")
    folder = tmp_path_factory.mktemp("driver")
    options = ["-shared", "-fPIC", f'-DSTARTED="{folder}"', "-o", folder / "libcuda.so.1"]
    subprocess.check_call(["cc", Path(__file__).with_name("driver.c"), *options])
    return folder


@pytest.fixture(scope="module")
def space(start_app, device_api, driver, tmp_path_factory):
    write_space(folder := tmp_path_factory.mktemp("space"))
    (cgroup := driver / "cgroup").write_text("0::/space\n")
    with start_app(
        script=Path(__file__).with_name("launch.py"),
        folder=folder,
        SPACE_ID="someone/uavdemo",
        SPACES_ZERO_GPU="true",
        SPACES_ZERO_DEVICE_API_URL=f"http://127.0.0.1:{device_api.server_port}",
        ZEROGPU_PROC_SELF_CGROUP_PATH=str(cgroup),
        ZEROGPU_OFFLOAD_DIR=str(driver / "tensors"),
        LD_LIBRARY_PATH=str(driver),
        NO_PROXY="127.0.0.1",
    ) as server:
        yield server


@pytest.fixture
def page(visit, space, gpu, driver):
    yield visit(space, extra_http_headers={"X-IP-Token": TOKEN})
    assert not (driver / str(space.pid)).exists()
    assert "Traceback" not in space.log.read_text()
    assert max(gpu.lent, default=0) <= QUOTA / 2
