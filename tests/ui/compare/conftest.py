"""The Compare tab with stand-in models, so that every box on the page is known."""

import gradio as gr
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.stand_ins import BlockDetector, blocks
from uavdemo.ui import models
from uavdemo.ui.compare import tab
from uavdemo.ui.quota import launch_options
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Shell


@pytest.fixture
def detectors(monkeypatch, tmp_path):
    """The left model misses tiny blocks and calls vans cars; the right one is always right."""
    stand_ins = {
        "yolov8n": BlockDetector("yolov8n", least=10, cars_only=True),
        "spdc-yolo-n": BlockDetector("spdc-yolo-n"),
        "yolov8s": BlockDetector("yolov8s", least=50),
    }
    monkeypatch.setattr(models, "shipped_models", lambda: list(stand_ins))
    monkeypatch.setattr(models, "_shipped", stand_ins.__getitem__)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "stored"))
    return stand_ins


@pytest.fixture
def handed():
    """What Compare has handed to Explain."""
    return []


@pytest.fixture
def serve_compare(detectors, serve_blocks, handed):
    """Explain only counts what it is handed; Benchmark has one button that sends `handoff`."""

    def take(handoff):
        handed.append(handoff)
        return len(handed)

    def serve(settings=None, handoff=None):
        with gr.Blocks(analytics_enabled=False, fill_width=True) as page:
            shell = Shell(settings or Settings(), page, ["Compare", "Explain", "Benchmark"])
            with shell.tabs["Compare"]:
                tab.build(shell)
            with shell.tabs["Explain"]:
                note = gr.Textbox(label="Handed over")
                shell.receive("Explain", lambda on, parcel: on(take, parcel, note))
            with shell.tabs["Benchmark"]:
                shell.send("Compare", gr.Button("Send").click, lambda: handoff)
            shell.remember_visitors()
        return serve_blocks(page, **launch_options(shell.settings.limits))

    return serve


@pytest.fixture
def save(tmp_path):
    def write(name, *objects, size=(640, 360)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(blocks(*size, *objects)).save(tmp_path / name, "PNG")
        return tmp_path / name

    return write


@pytest.fixture
def scene(save):
    """Two cars that both models find, a tiny one, and a van."""
    cars = [(100, 100, 160, 140, 0, 0.9), (400, 250, 440, 280, 0, 0.4)]
    return save("scene.png", *cars, (300, 100, 306, 106, 0, 0.8), (500, 60, 540, 100, 1, 0.6))


@pytest.fixture
def upload():
    """`upload(page, *files, shows=name)` waits until that picture is drawn."""

    def give(page, *files, shows=None):
        page.locator("#intake input[type=file]").first.set_input_files(files)
        if shows:
            expect(page.locator(".viewer")).to_have_attribute("data-painted", shows)

    return give
