import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from packaging.requirements import Requirement

from uavdemo.data.examples import STREET
from uavdemo.data.result_files import write_result
from uavdemo.errors import InputError
from uavdemo.models.card import shipped_models
from uavdemo.space import push_space, write_space


class Hub(BaseHTTPRequestHandler):
    """As much of the Hub's API as creating a Space and committing to it takes."""

    def do_GET(self):
        stale = {"type": "file", "path": "uavdemo/stale.py", "size": 1, "oid": "0" * 40}
        if self.headers["Authorization"] != "Bearer hf_test" or not self.server.hardware:
            self.answer({"error": "Repository not found"}, 404)
        elif self.path.endswith("/runtime"):
            self.answer({"stage": "RUNNING", "hardware": {"requested": self.server.hardware}})
        else:
            self.answer([stale] if "/tree/" in self.path else {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        space = f"{self.server.url}/spaces/team/demo"
        if self.headers["Authorization"] != "Bearer hf_test":
            self.answer({"error": "Invalid credentials"}, 401)
        elif "/preupload/" in self.path:
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            self.answer({"files": [file | regular for file in json.loads(body)["files"]]})
        elif "/commit/" in self.path:
            self.server.changes += map(json.loads, body.splitlines())
            self.answer({"commitUrl": f"{space}/commit/{'a' * 40}", "commitOid": "a" * 40})
        elif self.path.endswith("/create") and self.server.hardware:
            self.answer({"url": space}, 409)
        elif self.path.endswith(("/create", "/hardware")):
            asked = json.loads(body)
            hardware = asked.get("hardware") or asked.get("flavor") or "cpu-basic"
            if hardware == "cpu-basic":
                self.answer({"error": "This needs a PRO subscription"}, 402)
            else:
                self.server.hardware = hardware
                self.answer({"url": space, "stage": "BUILDING"})
        else:
            self.answer({})

    def answer(self, value, status=200):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def hub():
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.url, server.changes = f"http://127.0.0.1:{server.server_port}", []
        server.hardware = None  # there is no Space yet
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def push(folder, hub, token, *options):
    variables = {"HF_ENDPOINT": hub.url, "HF_TOKEN": token, "HF_HOME": str(folder.parent / "hf")}
    command = [sys.executable, "-m", "uavdemo", "space", folder, "--push", "team/demo", *options]
    variables |= {"HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1"}
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_the_folder_is_a_space_that_runs_its_own_code_and_weights(tmp_path):
    write_space(tmp_path)
    front_matter = yaml.safe_load((tmp_path / "README.md").read_text("utf-8").split("---")[1])
    assert front_matter["sdk"] == "gradio" and len(front_matter["short_description"]) <= 60
    lines = (tmp_path / "requirements.txt").read_text().splitlines()
    pins = {each.name: str(each.specifier) for each in map(Requirement, lines)}
    assert (pins["gradio"], pins["torch"]) == (f"=={front_matter['sdk_version']}", "==2.11.0")
    script = (
        "import sys, uavdemo, uavdemo.models.card as card; print(card.CHECKPOINTS);"
        "assert len(uavdemo.load('yolov8n', 'torch')(uavdemo.read_image(sys.argv[1]), 0.1, 640))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, STREET.picture], cwd=tmp_path)
    assert printed.decode().strip() == str(tmp_path / "checkpoints")


def test_a_space_is_rewritten_but_nobodys_files_are_lost(tmp_path):
    write_space(space := tmp_path / "space")
    stale = write_result(space / "uavdemo/of_an_earlier_version.py", "")
    write_space(space)
    assert not stale.exists()
    with pytest.raises(InputError, match="new folder"):
        write_space(tmp_path)
    for name in "README.md", "checkpoints/yolov8n.safetensors", "checkpoints/a", "uavdemo/b.py":
        (mine := space / name).write_text("weeks of work")
        with pytest.raises(InputError, match=f"{name}: would be replaced"):
            write_space(space)
        assert mine.read_text() == "weeks of work"
        mine.unlink()


def test_pushing_sends_the_space_and_nothing_else(hub, tmp_path):
    folder = tmp_path / "space"
    folder.mkdir()
    (folder / ".env").write_text("SECRET=1")
    done = push(folder, hub, "hf_test")
    assert done.returncode == 0, done.stderr
    sent = {
        change["value"]["path"]: base64.b64decode(change["value"]["content"])
        for change in hub.changes
        if change["key"] == "file"
    }
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    assert sent == {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
    assert {f"checkpoints/{name}.safetensors" for name in shipped_models()} < set(sent)
    assert {"key": "deletedFile", "value": {"path": "uavdemo/stale.py"}} in hub.changes
    assert hub.hardware == "zero-a10g"


def test_a_refused_push_is_one_message_with_the_hubs_reason(hub, tmp_path):
    done = push(tmp_path / "space", hub, "hf_test", "--hardware", "cpu-basic")
    assert done.returncode == 2 and "Traceback" not in done.stderr and "TOKEN" not in done.stderr
    assert "on cpu-basic failed. The Hub says 402: This needs a PRO subscription" in done.stderr


def test_hardware_changes_only_when_asked_and_only_a_bad_token_is_blamed(
    hub, tmp_path, monkeypatch
):
    (tmp_path / "app.py").touch()
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    hub.hardware = "t4-small"
    for asked, then in (None, "t4-small"), ("l4x1", "l4x1"):
        push_space(tmp_path, "team/demo", asked)
        assert hub.hardware == then
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    with pytest.raises(InputError, match=r"401: Invalid credentials\. Set HF_TOKEN"):
        push_space(tmp_path, "team/demo")
