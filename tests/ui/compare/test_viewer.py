import io
import re
import zipfile
from collections import Counter

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo.comparison.agreement import candidate_pairs, compare
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.ui.assets import script
from uavdemo.ui.shell import Handoff


@pytest.fixture
def page(visit, serve_compare, upload, scene):
    page = visit(serve_compare())
    upload(page, scene, shows="scene.png")
    return page


def panel(page, side):
    return page.locator(".panels canvas").nth(side)


def on_screen(page, side, x, y):
    """Where a pixel of the 640 px scene is, before any zoom."""
    frame = panel(page, side).bounding_box()
    return frame["x"] + x * frame["width"] / 640, frame["y"] + y * frame["width"] / 640


def wait_for_centre(page, side, colour):
    page.wait_for_function(
        """([canvas, colour]) => canvas.getContext("2d")
            .getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data.slice(0, 3)
            .every((level, i) => Math.abs(level - colour[i]) < 25)""",
        arg=[panel(page, side).element_handle(), colour],
    )


def expect_agreement(page, both, left, right, disputed):
    expect(page.locator(".legend b")).to_have_text([str(n) for n in (both, left, right, disputed)])


def set_confidence(page, value):
    page.get_by_role("slider", name="Confidence").fill(str(value))


def test_filters_act_at_once_and_reach_the_download_without_a_model(page, detectors):
    expect_agreement(page, 2, 0, 1, 1)
    expect(page.locator(".classes label")).to_have_text(["car 3 · 3", "van 0 · 1"])
    expect(page.locator(".speed").first).to_have_text(re.compile(r"\d+ ms · stand-in"))
    set_confidence(page, 0.5)
    expect_agreement(page, 1, 0, 1, 1)
    page.get_by_label("van").uncheck()
    expect(page.locator(".count")).to_have_text(["2 objects"] * 2)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download results").click()
    with zipfile.ZipFile(download.value.path()) as results:
        assert results.read("spdc-yolo-n/visdrone/scene.txt").count(b"\n") == 2
        assert {"scene.compare.jpg", "yolov8n/image/scene.boxes.jpg"} < set(results.namelist())
    assert [detector.calls for detector in detectors.values()] == [1, 1, 0]


def test_hover_zoom_swipe_and_crops(page):
    page.mouse.move(*on_screen(page, 1, 520, 80))
    expect(page.get_by_role("tooltip")).to_contain_text("spdc-yolo-n: van 0.60 yolov8n: car 0.60")
    for _ in range(14):
        page.mouse.wheel(0, -150)
    expect(page.locator(".viewer")).to_have_attribute("data-scale", re.compile(r"^4[78]"))
    for side in (0, 1):
        wait_for_centre(page, side, [0, 153, 0])

    page.get_by_role("button", name="only spdc-yolo-n car 0.80").click()
    for side in (0, 1):
        wait_for_centre(page, side, [204, 0, 0])
    page.mouse.move(*on_screen(page, 0, 320, 180))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 0, 420, 180))
    page.mouse.up()
    wait_for_centre(page, 1, [0, 0, 0])

    page.get_by_label("Swipe", exact=True).check()
    page.get_by_label("Swipe between the models").fill("30")
    assert panel(page, 0).bounding_box() == panel(page, 1).bounding_box()
    expect(panel(page, 1)).to_have_css("clip-path", re.compile("30%"))


def test_by_keyboard_a_box_and_the_models_carry_over_to_explain(page, detectors):
    page.get_by_label("Left model").click()
    page.get_by_role("option", name="yolov8s").click()
    expect_agreement(page, 0, 0, 4, 0)
    assert [detector.calls for detector in detectors.values()] == [1, 1, 1]
    panel(page, 0).press("n")
    page.get_by_role("button", name="Explain this box").press("Enter")
    handed = page.get_by_label("Handed over")
    expect(handed).to_have_value(re.compile(r"scene.png.*'yolov8s', 'spdc.*box=\(100, 100, 160"))
    page.get_by_role("tab", name="Compare").click()
    with page.expect_response(re.compile("predict")):
        panel(page, 0).press("n")
    page.get_by_role("tab", name="Explain").click()
    expect(handed).to_have_value(re.compile(r"box=\(300, 100, 306, 106\), box_class='car'"))


def test_a_label_file_shows_who_is_right(page, upload, tmp_path, detectors):
    rows = ["100,100,60,40,1,4", "300,100,6,6,1,4", "500,60,40,40,1,5", "380,240,90,60,0,0"]
    (tmp_path / "truth.txt").write_text("".join(f"{row},0,0\n" for row in rows))
    upload(page, tmp_path / "truth.txt")
    expect(page.locator(".accuracy")).to_have_text(
        [
            "precision 50% · recall 33% (hits 1, false alarms 1, misses 2)",
            "precision 100% · recall 100% (hits 3, false alarms 0, misses 0)",
        ]
    )
    expect(page.get_by_label("Right and wrong")).to_be_checked()
    assert detectors["yolov8n"].calls == 1


def test_yolo_labels_take_their_names_from_a_class_list_or_say_whose(page, upload, tmp_path):
    labels, names = tmp_path / "scene.txt", tmp_path / "classes.txt"
    labels.write_text("0 0.8125 0.2222 0.0625 0.1111\n")
    names.write_text("van\ncar\n")
    upload(page, labels)
    expect(page.locator(".notes")).to_contain_text("taken for yolov8n's classes")
    expect(page.locator(".accuracy").last).to_contain_text("recall 0%")
    upload(page, labels, names)
    expect(page.locator(".accuracy").last).to_contain_text("recall 100%")
    labels.write_text("0 0.5 0.5 0.1 0.1\n0 0.5\n")
    upload(page, labels)
    expect(page.get_by_test_id("toast-body")).to_contain_text(re.compile(r"[\s×]scene.txt.*line 2"))


def test_benchmark_hands_over_a_picture_with_its_labels(visit, serve_compare, scene):
    labels = Dataset(
        "d", "test", CLASSES, {scene: make_detections([100, 100, 160, 140], [0], CLASSES)}
    )
    page = visit(
        serve_compare(handoff=Handoff(scene, ("spdc-yolo-n", "yolov8s"), 0.5, labels=labels))
    )
    page.get_by_role("tab", name="Benchmark").click()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".accuracy").first).to_contain_text("precision 33% · recall 100%")
    expect(page.get_by_label("Right model")).to_have_value("yolov8s")
    wait_for_centre(page, 0, [0, 0, 0])


def test_on_a_dark_phone_a_mosaic_fits_and_zooms_to_full_resolution(
    visit, serve_compare, upload, save
):
    phone = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
    page = visit(serve_compare(), color_scheme="dark", **phone)
    name = "${alert(1)} <img src=x onerror=alert(1)> 100% #1.png"
    upload(page, save(name, (5000, 300, 5004, 304, 0, 1), size=(9000, 700)))
    expect(page.locator(".status")).to_contain_text("9000×700 px")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert panel(page, 1).bounding_box()["width"] > 330 and not page.locator(".viewer img").count()
    page.locator(".crop").tap()
    wait_for_centre(page, 1, [255, 0, 0])  # the overview has lost this block


def test_the_browser_pairs_boxes_as_the_commands_do(browser):
    rng, sides = np.random.default_rng(0), []
    for _ in range(2):
        corners = rng.uniform(0, 150, (150, 2))
        sides.append(
            make_detections(
                np.c_[corners, corners + 20], rng.integers(0, 2, 150), CLASSES, rng.random(150)
            )
        )
    result = {
        "classes": [{"key": name} for name in CLASSES],
        "pairs": [list(pair) for pair in candidate_pairs(*sides)],
        "sides": [
            {
                "boxes": s.xyxy.tolist(),
                "classes": s.class_id.tolist(),
                "scores": s.confidence.tolist(),
            }
            for s in sides
        ],
    }
    with browser.new_context() as context:
        page = context.new_page()
        page.add_script_tag(content=script("findings.js"))
        for threshold in (0, 0.3, 0.7):
            theirs = page.evaluate(
                "([result, t]) => survey(result, t, new Set()).findings.map((f) => f.agreement)",
                [result, threshold],
            )
            ours = compare(*(side[side.confidence >= threshold] for side in sides))
            assert Counter(theirs) == Counter(each.agreement.name.lower() for each in ours)


def test_a_dropped_jpeg_is_shown_upright_under_its_boxes(visit, serve_compare):
    stored = Image.fromarray(blocks(800, 400, (200, 100, 230, 130, 0, 1)))
    stored.getexif()[ExifTags.Base.Orientation] = 6
    stored.save(jpeg := io.BytesIO(), "JPEG", quality=100, subsampling=0, exif=stored.getexif())
    page = visit(serve_compare())
    files = page.evaluate_handle(
        """(bytes) => {
            const files = new DataTransfer();
            const type = "image/jpeg";
            files.items.add(new File([new Uint8Array(bytes)], "turned.jpg", { type }));
            return files;
        }""",
        list(jpeg.getvalue()),
    )
    page.locator(".welcome").dispatch_event("drop", {"dataTransfer": files})
    expect(page.locator(".status")).to_have_text("turned.jpg · 400×800 px")
    panel(page, 0).press("b")
    wait_for_centre(page, 1, [255, 0, 0])


def test_a_users_own_model_joins_the_lists(page, monkeypatch, tmp_path):
    (tmp_path / "mine.pt").touch()
    monkeypatch.setattr("uavdemo.ui.models._own", lambda *_: BlockDetector("mine", least=35))
    page.get_by_role("button", name="Your own model").click()
    page.get_by_label("Or the path").fill(f'"{tmp_path / "mine.pt"}"')
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator(".caption > b")).to_have_text(["yolov8n", "mine"])
    expect_agreement(page, 1, 1, 0, 1)
    page.get_by_label("Left model").click()
    expect(page.get_by_role("option", name="mine.pt")).to_be_visible()
