"""The Explain tab in Chromium: with hand-set models, so that every map is known, and for real."""

import io
import zipfile

import gradio as gr
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.spotter import GREEN, RED, box_on, centroid, picture, spotter
from tests.stand_ins import BlockDetector
from uavdemo.data.examples import STREET
from uavdemo.ui import models
from uavdemo.ui.explain import tab
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Handoff, Shell

NAME = "<b>${alert(1)}.png"
PIXELS = """(canvas) => {
  const {data, width} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return [width, Array.from(data.filter((_, i) => i % 4 === 2))];
}"""


@pytest.fixture
def page(monkeypatch, tmp_path, serve_blocks, visit):
    """The right model is half as sure, so that it finds nothing. One van was handed over."""
    detectors = {
        "yolov8n": spotter("yolov8n"),
        "spdc-yolo-n": spotter("spdc-yolo-n", gain=0.5),
        "foreign": BlockDetector("foreign"),
    }
    monkeypatch.setattr(models, "shipped_models", lambda: list(detectors))
    monkeypatch.setattr(models, "_shipped", detectors.__getitem__)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "stored"))
    Image.fromarray(picture((6, 6, RED), (20, 10, GREEN))).save(tmp_path / NAME)
    handoff = Handoff(tmp_path / NAME, ("yolov8n", "spdc-yolo-n"), 0.3, box_on(20, 10), "van")
    with gr.Blocks(analytics_enabled=False, fill_width=True) as blocks:
        shell = Shell(Settings(), blocks, ["Compare", "Explain"])
        with shell.tabs["Compare"]:
            shell.send("Explain", gr.Button("Send").click, lambda: handoff)
        with shell.tabs["Explain"]:
            tab.build(shell)
    page = visit(serve_blocks(blocks))
    page.get_by_role("button", name="Send").click()
    settled(page)
    return page


def settled(page, name=NAME):
    expect(page.locator(".explainer")).to_have_attribute("data-painted", name)


def pick(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def click(page, side, x, y):
    canvas = page.locator(".whole canvas").nth(side)
    box = canvas.bounding_box()
    scale = box["height"] / 192
    canvas.click(position={"x": box["width"] / 2 + (x - 128) * scale, "y": y * scale})
    settled(page)


def test_objects_are_explained_in_both_models(page):
    statements, outcomes = page.locator(".object .statement"), page.locator(".outcome")
    expect(outcomes).to_have_text(["found", "below the threshold"])
    expect(statements).to_contain_text(["van 0.98", "the threshold is 0.3."])
    expect(page.locator(".curves[src]")).to_have_count(2)
    expect(page.locator(".whole .statement")).to_contain_text(["2 detections", "no heatmap"])

    click(page, 1, 52, 52)  # where only the other model has a box
    expect(statements).to_contain_text(["car 0.98", "car 0.12"])
    click(page, 0, 230, 170)
    expect(statements).to_contain_text(["gets no heatmap"] * 2)
    expect(page.locator(".curves[src]")).to_have_count(0)
    page.keyboard.press("b")
    expect(outcomes.first).to_have_text("found")
    page.keyboard.press("Escape")
    expect(page.locator(".object")).to_be_hidden()


def test_the_map_lies_on_its_object_and_its_look_asks_the_server_nothing(page):
    pick(page, "Class", "van")
    expect(page.locator(".whole .statement").first).to_contain_text("1 detection of van")
    settled(page)
    requests = []
    page.on("request", lambda request: request.method == "POST" and requests.append(request.url))
    page.get_by_label("Boxes").uncheck()

    def blue():
        page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        width, values = page.locator(".whole canvas").first.evaluate(PIXELS)
        return np.reshape(values, (-1, width))

    warm = blue() > 20  # the picture has no blue, and inferno has next to none where it is cold
    scale = warm.shape[0] / 192
    expected = warm.shape[1] / 2 + (164 - 128) * scale, 84 * scale
    assert centroid(warm) == pytest.approx(expected, abs=1)
    page.get_by_label("Colours").select_option("jet")
    assert (blue() > 20).mean() > 0.8
    page.get_by_label("Opacity").fill("0")
    assert blue().max() <= 20 and not requests


def test_a_model_that_cannot_answer_leaves_the_other_standing(page):
    statements = page.locator(".whole .statement")
    pick(page, "Model on the right", "foreign")
    expect(statements).to_contain_text(["2 detections", "but not explained"])
    pick(page, "Layer", "neck P5")
    expect(statements.first).to_contain_text("yolov8n has no neck P5")


def test_the_download_holds_figures_and_arrays(page):
    with page.expect_download(timeout=90_000) as download:
        page.get_by_role("button", name="Download figures and arrays").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        names = archive.namelist()
        van = next(name for name in names if "-van-" in name and name.endswith("-yolov8n.npy"))
        assert centroid(np.load(io.BytesIO(archive.read(van)))) == pytest.approx((164, 84))
    assert sum(name.endswith(".pdf") for name in names) == 2


def test_a_file_that_is_no_picture_leaves_the_last_one(page, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    Image.fromarray(picture()).save(tmp_path / "empty.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / NAME).read_bytes()[:90])
    for name in "notes.jpg", "cut.png", "empty.png":
        with page.expect_file_chooser() as chooser:
            page.locator(".tools .open").click()
        chooser.value.set_files(tmp_path / name)
        if name != "empty.png":
            expect(page.locator(".toast-body", has_text=name)).to_be_visible()
            click(page, 0, 52, 52)
    settled(page, "empty.png")
    expect(page.locator(".whole .statement")).to_contain_text(["No detections"] * 2)


def test_the_real_app_explains_the_street(visit, server):
    page = visit(server)
    page.get_by_role("tab", name="Explain", exact=True).click()
    page.get_by_role("button", name="Try the drawn street").click()
    settled(page, STREET.picture.name)
    page.locator(".whole canvas").last.press("b")
    expect(page.locator(".outcome").last).to_have_text("found")
    expect(page.locator(".object .key").last).to_contain_text("DCNv4")
    expect(page.locator(".curves").last).to_be_visible()
