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
from uavdemo.space import write_space


class Hub(BaseHTTPRequestHandler):
    """As much of the Hub's API as creating a Space and committing to it takes."""

    def do_GET(self):
        stale = {"type": "file", "path": "uavdemo/stale.py", "size": 1, "oid": "0" * 40}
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
        else:
            self.answer({"url": space})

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
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def push(folder, hub, token):
    variables = {"HF_ENDPOINT": hub.url, "HF_TOKEN": token, "HF_HOME": str(folder.parent / "hf")}
    command = [sys.executable, "-m", "uavdemo", "space", folder, "--push", "team/demo"]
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


def test_a_refused_push_is_one_message(hub, tmp_path):
    done = push(tmp_path / "space", hub, "hf_wrong")
    assert done.returncode == 2
    assert "team/demo: the upload failed" in done.stderr and "Traceback" not in done.stderr
