"""The Explain tab in Chromium: with hand-set models, so that every map is known, and for real."""

import base64
import io
import json
import threading
import zipfile

import gradio as gr
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.spotter import GREEN, RED, box_on, centroid, picture, spotter
from tests.stand_ins import BlockDetector
from uavdemo.comparison.run import run_models
from uavdemo.data.examples import STREET
from uavdemo.explain.subject import object_in
from uavdemo.ui import models
from uavdemo.ui.explain import handlers, tab, work
from uavdemo.ui.explain.refresh import refresh
from uavdemo.ui.explain.state import ExplainState
from uavdemo.ui.handoffs import ExplainHandoff
from uavdemo.ui.requests import Requests
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Shell

NAME = "<b>${alert(1)}.png"
PIXELS = """(canvas) => {
  const {data, width} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return [width, Array.from(data.filter((_, i) => i % 4 === 2))];
}"""
DROP = """(encoded) => {
  const dataTransfer = new DataTransfer();
  const bytes = Uint8Array.from(atob(encoded), (c) => c.charCodeAt());
  dataTransfer.items.add(new File([bytes], 'empty.png', {type: 'image/png'}));
  dispatchEvent(new DragEvent('drop', {dataTransfer, cancelable: true}));
}"""


@pytest.fixture
def handoff(monkeypatch, tmp_path):
    """One van. The right model is half as sure, so that it finds nothing."""
    detectors = {
        "yolov8n": spotter("yolov8n"),
        "spdc-yolo-n": spotter("spdc-yolo-n", gain=0.5),
        "foreign": BlockDetector("foreign"),
    }
    monkeypatch.setattr(models, "shipped_models", lambda: list(detectors))
    monkeypatch.setattr(models, "_shipped", detectors.__getitem__)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "stored"))
    image, keys = picture((6, 6, RED), (20, 10, GREEN)), ("yolov8n", "spdc-yolo-n")
    Image.fromarray(image).save(tmp_path / NAME)
    comparison = run_models(image, [detectors[key] for key in keys], 0.3)
    van = object_in(comparison, box_on(20, 10))
    return ExplainHandoff(tmp_path / NAME, keys, comparison, van.id)


@pytest.fixture
def page(handoff, serve_blocks, visit):
    with gr.Blocks(analytics_enabled=False, fill_width=True) as blocks:
        shell = Shell(Settings(), blocks, ["Compare", "Explain"])
        with shell.tabs["Compare"]:
            shell.send("Explain", gr.Button("Send").click, lambda: handoff)
        with shell.tabs["Explain"]:
            tab.build(shell)
        shell.remember_visitors()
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
    expect(statements).to_contain_text(["van 0.98", "under the threshold of 0.3."])
    expect(page.locator(".curves[src]")).to_have_count(2)
    expect(page.locator(".whole .statement")).to_contain_text(["2 detections", "No detections"])

    click(page, 1, 52, 52)  # where only the other model has a box
    expect(statements).to_contain_text(["car 0.98", "car 0.12"])
    click(page, 0, 230, 170)
    expect(statements).to_contain_text(["no box that fits"] * 2)
    expect(page.locator(".curves[src]")).to_have_count(0)
    page.keyboard.press("b")
    expect(outcomes.first).to_have_text("found")
    page.get_by_role("button", name="Let go").click()
    expect(page.locator(".object")).to_be_hidden()


def test_one_click_applies_what_would_find_the_object(page):
    expect(page.locator(".advice").last).to_contain_text("found at a threshold of 0.11")
    page.get_by_role("button", name="Show it at a threshold of 0.11").click()
    expect(page.locator(".outcome")).to_have_text(["found", "found"])
    expect(page.get_by_label("number input for Threshold")).to_have_value("0.11")
    pick(page, "Input size", "640 px")
    expect(page.locator(".whole .setting").first).to_have_text("threshold 0.11, 640 px, head input")


def test_typing_or_resetting_the_threshold_updates_the_maps_and_a_reload_keeps_them(page):
    field, setting = page.get_by_label("number input for Threshold"), page.locator(".setting").first
    field.fill("")
    field.press_sequentially("0.1", delay=150)
    expect(setting).to_contain_text("threshold 0.1,")
    pick(page, "Class", "van")
    expect(page.locator(".whole .statement").last).to_contain_text("1 detection of van")
    page.reload()
    settled(page)
    expect(page.locator(".file")).to_have_text(NAME)
    expect(field).to_have_value("0.1")
    expect(page.get_by_label("Class", exact=True)).to_have_value("van")
    expect(page.locator(".outcome")).to_have_text(["found", "found"])
    page.get_by_role("button", name="Reset to default value").click()
    expect(setting).to_contain_text(f"threshold {models.DEFAULT_CONFIDENCE:g},")
    expect(page.locator(".toast-body")).to_have_count(0)


def test_a_wait_dims_the_old_maps_and_clicks_on_them_are_ignored(page, monkeypatch):
    go_on, explain = threading.Event(), work.explain_whole
    monkeypatch.setattr(work, "explain_whole", lambda *given: go_on.wait(60) and explain(*given))
    pick(page, "Layer", "neck")
    expect(page.locator(".whole .pair")).to_have_css("opacity", "0.35")
    box = page.locator(".whole canvas").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] - 5)
    go_on.set()
    settled(page)
    expect(page.locator(".whole .setting").first).to_contain_text("neck")
    expect(page.locator(".object .statement").first).to_contain_text("van 0.98")


def test_a_request_that_is_overtaken_in_a_step_has_no_more_to_say(handoff, monkeypatch):
    """Its answer may reach the page after the later request's last one."""
    state, scene_of = ExplainState(), work.scene_of
    handlers.open_handoff(state, handoff)
    earlier, later = refresh(Settings(), state), refresh(Settings(), state)
    monkeypatch.setattr(work, "scene_of", lambda *given: next(later) and scene_of(*given))
    first, *rest = earlier
    last = json.loads(list(later)[-1])
    assert rest == [gr.skip()]
    assert json.loads(first)["request"] < last["request"] and not last["waiting"]


def test_a_request_whose_work_an_earlier_one_finishes_shows_the_result(handoff):
    """Gradio sends two events for one pick in a dropdown, so that two requests overlap."""
    state = ExplainState()
    handlers.open_handoff(state, handoff)
    later = refresh(Settings(), state)
    shown = [next(later)]
    own, state.requests = state.requests, Requests()
    list(refresh(Settings(), state))
    state.requests = own
    shown += later
    assert json.loads(shown[0])["waiting"] and not json.loads(shown[-1])["waiting"]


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


def test_a_model_without_gradients_has_object_maps_and_only_present_layers_are_offered(page):
    pick(page, "Model on the right", "foreign")
    expect(page.locator(".whole .statement")).to_contain_text(["2 detections", "no gradients"])
    click(page, 1, 52, 52)
    page.get_by_role("button", name="car 0.98, 64×64 px").click()
    expect(page.locator(".title")).to_have_text("car 0.98, 64×64 px")
    page.get_by_label("Layer", exact=True).click()
    expect(page.get_by_role("option", name="neck P3")).to_be_visible()
    expect(page.get_by_role("option", name="neck P5")).to_have_count(0)


def downloaded(page, button):
    with page.expect_download(timeout=90_000) as download:
        page.get_by_role("button", name=button).click()
    with zipfile.ZipFile(download.value.path()) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_figure_is_what_the_screen_shows_and_the_arrays_come_apart(page, monkeypatch):
    from uavdemo.render import heat

    drawn, show = [], heat._show
    monkeypatch.setattr(
        heat, "_show", lambda *given, **options: (drawn.append(given), show(*given, **options))
    )
    page.get_by_label("Boxes").uncheck()
    page.locator(".whole canvas").first.press("+")
    files = downloaded(page, "Download figures")
    assert sorted(name.rpartition(".")[2] for name in files) == sorted(["json", "pdf", "png"] * 2)
    axes, panel, _ = drawn[0]
    assert panel.window[1::2] == (48, 144) and axes.get_ylim() == (144, 48)
    assert not any(axes.patches or axes.lines for axes, *_ in drawn)
    stated = [json.loads(files[name])["models"][0]["statement"] for name in files if "json" in name]
    assert set(stated) <= set(page.locator(".statement").all_inner_texts())

    arrays = downloaded(page, "Download arrays")
    (whole,) = (arrays[name] for name in arrays if name.endswith("head-input-yolov8n.npy"))
    assert len(arrays) == 4 and np.load(io.BytesIO(whole))[84, 164] > 0.9


def test_a_file_that_is_no_picture_leaves_the_last_one_and_a_dropped_one_is_taken(page, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    Image.fromarray(picture()).save(tmp_path / "empty.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / NAME).read_bytes()[:90])
    for name in "notes.jpg", "cut.png":
        with page.expect_file_chooser() as chooser:
            page.locator(".tools .open").click()
        chooser.value.set_files(tmp_path / name)
        expect(page.locator(".toast-body", has_text=name)).to_be_visible()
        click(page, 0, 52, 52)
    page.evaluate(DROP, base64.b64encode((tmp_path / "empty.png").read_bytes()).decode())
    settled(page, "empty.png")
    expect(page.locator(".whole .statement")).to_contain_text(["No detections"] * 2)


def test_the_real_app_explains_the_street(visit, server):
    page = visit(server)
    expect(page.locator(".viewer")).to_have_attribute("data-painted", STREET.picture.name)
    page.get_by_role("tab", name="Explain", exact=True).click()
    settled(page, STREET.picture.name)
    page.locator(".whole canvas").last.press("b")
    expect(page.locator(".object .statement").last).to_contain_text("The label says")
    expect(page.locator(".object .key").last).to_contain_text("DCNv4")
    expect(page.locator(".curves").last).to_be_visible()
