import pytest

from tests.foreign import IMAGE
from tests.labelled import run_command
from uavdemo.errors import InputError
from uavdemo.inference.adapters import onnx_worker
from uavdemo.inference.export import export_model
from uavdemo.memory import workers
from uavdemo.ui import models, turns
from uavdemo.ui.settings import Settings

LOCAL, TRUSTING, HOSTED = Settings(), Settings(trust=True), Settings(hosted=True, trust=True)
SCRIPT = """
import supervision as sv
from uavdemo.inference.adapters.function import wrap
mine = wrap(lambda image: sv.Detections.empty(), ["car"], "blind")
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "_offered", [])
    (tmp_path / "mine.py").write_text(SCRIPT)
    return str(tmp_path / "mine.py")


def test_code_runs_only_in_a_local_app_that_was_told_to_trust(script):
    assert models.get_detector(f"{script}:mine", TRUSTING).name == "blind"
    for key, settings, cause in [
        (f"{script}:mine", LOCAL, "--trust"),
        (f"{script}:other", TRUSTING, "it has mine"),
        (script, HOSTED, "no such model"),
        ("hf:facebook/detr-resnet-50", HOSTED, "no such model"),
    ]:
        with pytest.raises(InputError, match=cause):
            models.get_detector(key, settings)


def test_a_hosted_app_does_not_start_with_trust(monkeypatch, capsys):
    monkeypatch.setenv("SPACE_ID", "someone/uavdemo")
    monkeypatch.setattr("uavdemo.ui.app.serve", lambda _: None)
    assert run_command(monkeypatch, "app", "--trust") == 2
    assert "only this machine" in capsys.readouterr().err


def test_the_lists_hold_the_apps_models_and_tell_namesakes_apart(script):
    models.offer([script], TRUSTING)
    choices = models.model_choices(["runs/a/weights/best.pt", "x/m.onnx", "y/m.onnx"])
    assert [name for name, _ in choices[-4:]] == [
        "mine.py",
        "a-best.pt",
        "m.onnx (x)",
        "m.onnx (y)",
    ]


def test_a_visitors_onnx_runs_on_a_host_within_limits(tmp_path, monkeypatch):
    key = models.store_checkpoint([export_model("yolov8n", "onnx", tmp_path, (288, 480))])
    detector = models.get_detector(key, HOSTED)
    assert len(detector(IMAGE)) > 3 and detector.origin == "uploaded"
    with monkeypatch.context() as full:
        full.setattr(turns, "limits", HOSTED.limits)
        full.setattr(turns, "resident_bytes", lambda: 3_790_000_000)
        full.setattr(workers, "room", turns._room_for_workers)
        turns._spare_memory.__wrapped__()
        assert not any(each._bytes_held() for each in onnx_worker.BoundedSession._all)
        with pytest.raises(InputError, match="short of memory"):
            detector(IMAGE)
    assert len(detector(IMAGE)) > 3
    monkeypatch.setattr(onnx_worker, "MOST_GIGABYTES", 0.01)
    with pytest.raises(InputError, match="that an upload gets"):
        for _ in range(20):  # a pass may end before its memory is first looked at
            detector(IMAGE)
