import os
import subprocess
import sys
import time
import weakref

import pytest

from tests.stand_ins import BlockDetector
from uavdemo import InputError
from uavdemo.ui.models import forget_expired, get_detector, model_source, store_checkpoint
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import private_storage, remove_expired, scratch_folder

LOCAL, HOSTED = Settings(), Settings(hosted=True)


@pytest.fixture(autouse=True)
def storage(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "stored"))
    for name in ("SPACE_ID", "GRADIO_SERVER_NAME", "GRADIO_SHARE", "UAVDEMO_SOURCE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("name", "value", "hosted"),
    [
        ("GRADIO_SERVER_NAME", "localhost", False),
        ("GRADIO_SERVER_NAME", "[::1]", False),
        ("GRADIO_SERVER_NAME", "0.0.0.0", True),
        ("GRADIO_SERVER_NAME", "drones.example", True),
        ("GRADIO_SHARE", "True", True),
        ("SPACE_ID", "someone/uavdemo", True),
    ],
)
def test_the_app_is_hosted_whenever_strangers_can_reach_it(monkeypatch, name, value, hosted):
    assert Settings.from_environment() == LOCAL
    monkeypatch.setenv(name, value)
    assert Settings.from_environment().hosted == hosted


def test_the_source_link_is_the_spaces_own_files_unless_another_is_given(monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/uavdemo")
    assert Settings.from_environment().source_url.endswith("/spaces/someone/uavdemo/tree/main")
    monkeypatch.setenv("UAVDEMO_SOURCE_URL", "https://code.example/uavdemo")
    assert Settings.from_environment().source_url == "https://code.example/uavdemo"


def test_a_path_is_a_model_only_locally_and_an_uploaded_pickle_never(tmp_path):
    own, uploaded = tmp_path / "best.pt", scratch_folder() / "best.pt"
    own.touch()
    uploaded.touch()
    assert model_source(str(own), LOCAL) == str(own)
    for key, settings in (
        (own, HOSTED),
        (uploaded, LOCAL),
        (f"upload:{uploaded.parent.name}/best.pt", LOCAL),
    ):
        with pytest.raises(InputError):
            model_source(str(key), settings)
    with pytest.raises(InputError, match="never taken as an upload"):
        store_checkpoint([uploaded])


def test_an_uploaded_checkpoint_works_on_a_host_until_it_expires(tmp_path, monkeypatch):
    monkeypatch.setattr("uavdemo.ui.models._load", lambda *_: BlockDetector())
    files = [tmp_path / "mine.safetensors", tmp_path / "card.json"]
    for file in files:
        file.touch()
    key = store_checkpoint(files)
    assert model_source(key, HOSTED).endswith("mine.safetensors")
    loaded = weakref.ref(get_detector(key, HOSTED))
    forget_expired()
    assert loaded() is get_detector(key, HOSTED)
    remove_expired(-1)
    forget_expired()
    assert loaded() is None
    with pytest.raises(InputError, match="expired"):
        model_source(key, HOSTED)


def test_only_old_files_that_are_no_part_of_the_page_expire():
    remove_expired(3600)  # there is no folder, as when the server is stopping
    old, busy, fresh, permanent = (scratch_folder() for _ in range(4))
    (busy / "frame.txt").touch()
    for folder in (old, busy, permanent):
        os.utime(folder, (time.time() - 4000,) * 2)
    remove_expired(3600, frozenset([permanent]))
    assert set(old.parent.iterdir()) == {busy, fresh, permanent}


def test_a_start_clears_what_a_killed_server_left_and_nothing_else(tmp_path, monkeypatch):
    def start():
        monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
        with private_storage():
            return sorted(path.name for path in tmp_path.rglob("*.jpg"))

    (tmp_path / "uavdemo-results").mkdir()
    (tmp_path / "uavdemo-results/mine.jpg").touch()
    code = (
        "from uavdemo.ui.storage import *\n"
        "with private_storage(): (scratch_folder() / 'upload.jpg').touch(); input('ready\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    variables = os.environ | {"GRADIO_TEMP_DIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", code], env=variables, **pipes) as server:
        server.stdout.readline()
        assert start() == ["mine.jpg", "upload.jpg"]
        server.kill()
    assert start() == ["mine.jpg"]
