import csv
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.predictions import Predictions
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.metrics.ground_truth import GroundTruth
from uavdemo.ui.assets import script
from uavdemo.ui.compare.labels import names_another_picture
from uavdemo.ui.compare.payload import objects_payload
from uavdemo.ui.handoffs import CompareHandoff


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


def choose(page, picker, option):
    page.get_by_label(picker).click()
    page.get_by_role("option", name=option).click()


def download(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download results").click()
    with zipfile.ZipFile(download.value.path()) as results:
        return {name: results.read(name) for name in results.namelist()}


def table(content):
    return list(csv.DictReader(content.decode().splitlines()))


def test_filters_change_no_dispute_reach_the_download_and_survive_a_reload(
    page, detectors, upload, save
):
    expect_agreement(page, 2, 0, 1, 1)
    expect(page.locator(".classes label")).to_have_text(["car 3 · 3", "van 0 · 1"])
    expect(page.locator(".speed").first).to_have_text(re.compile(r"\d+ ms · "))
    set_confidence(page, 0.5)
    expect_agreement(page, 1, 0, 1, 1)
    page.get_by_label("van").uncheck()
    expect(page.locator(".count")).to_have_text(["2 objects"] * 2)
    expect_agreement(page, 1, 0, 1, 1)
    files = download(page)
    assert files["spdc-yolo-n/visdrone/scene.txt"].count(b"\n") == 2
    assert {"scene.compare.jpg", "yolov8n/image/scene.boxes.jpg"} < set(files)
    differences = [row["difference"] for row in table(files["differences.csv"])]
    assert differences == ["only spdc-yolo-n", "class disputed"]
    assert json.loads(files["settings.json"])["hidden_classes"] == ["van"]

    page.reload()
    expect_agreement(page, 1, 0, 1, 1)
    expect(page.get_by_role("slider", name="Confidence")).to_have_value("0.5")
    assert [detector.calls for detector in detectors.values()] == [1, 1, 0]
    upload(page, save("no vans.png", (100, 100, 160, 140, 0, 0.9)), shows="no vans.png")
    expect(page.locator(".hidden-classes")).to_contain_text("Hidden classes: van")
    expect(page.get_by_label("van", exact=False).and_(page.locator("input"))).not_to_be_checked()


def test_the_input_size_is_chosen_stated_and_marked_where_it_is_unequal(page, detectors):
    detectors["yolov8s"].input_size = 320
    choose(page, "Right model", "yolov8s")
    expect(page.locator(".notes")).to_contain_text("(yolov8n: 1024 px; yolov8s: 320 px)")
    page.get_by_role("button", name="Paper A").click()
    expect(page.get_by_label("Input size")).to_have_value("1024 px")
    choose(page, "Input size", "640 px")
    expect(page.locator(".caption > b")).to_have_text(["yolov8n", "spdc-yolo-n"])
    expect(page.locator(".setting")).to_contain_text(["640 px"] * 2)
    expect(page.locator(".notes")).to_be_empty()
    files = download(page)
    assert [detector.calls for detector in detectors.values()] == [3, 3, 1]
    assert [row["input size"] for row in table(files["counts.csv"])] == ["640 px"] * 2
    assert table(files["differences.csv"])[0]["yolov8n input size"] == "640 px"


def test_hover_zoom_swipe_and_crops(page):
    page.mouse.move(*on_screen(page, 1, 520, 80))
    expect(page.get_by_role("tooltip")).to_contain_text("yolov8n: car 0.60 spdc-yolo-n: van 0.60")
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


def test_an_object_goes_to_explain_and_a_moved_slider_sends_nothing(page, detectors, handed):
    choose(page, "Left model", "yolov8s")
    expect_agreement(page, 0, 0, 4, 0)
    assert [detector.calls for detector in detectors.values()] == [1, 1, 1]
    panel(page, 0).press("n")
    page.get_by_role("button", name="Explain this object").press("Enter")
    expect(page.get_by_label("Handed over")).to_have_value("1")
    for act in (lambda: set_confidence(page, 0.3), lambda: panel(page, 0).press("n")):
        page.get_by_role("tab", name="Compare").click()
        with page.expect_response(re.compile("predict")):
            act()
        page.get_by_role("tab", name="Explain").click()
    expect(page.get_by_label("Handed over")).to_have_value("2")
    assert handed[0].keys == ("yolov8s", "spdc-yolo-n")
    boxes = [each.comparison.objects[each.object_id].box for each in handed]
    assert boxes == [(100, 100, 160, 140), (300, 100, 306, 106)]
    assert handed[1].comparison.thresholds["yolov8s"] == 0.3


def test_labels_of_another_name_are_questioned_and_then_show_who_is_right(
    page, upload, tmp_path, detectors
):
    rows = ["100,100,60,40,1,4", "300,100,6,6,1,4", "500,60,40,40,1,5", "380,240,90,60,0,0"]
    (tmp_path / "scene2.txt").write_text("".join(f"{row},0,0\n" for row in rows))
    upload(page, tmp_path / "scene2.txt")
    expect(page.locator(".question")).to_contain_text("scene2.txt is not named after scene.png")
    expect(page.locator(".accuracy")).to_have_count(0)
    page.get_by_role("button", name="Use them all the same").click()
    expect(page.locator(".labels-name")).to_have_text("scene2.txt")
    expect(page.locator(".accuracy").last).to_contain_text("false alarms 1")
    page.get_by_label("Protocol for hits").select_option("visdrone")
    expect(page.locator(".accuracy")).to_have_text(
        [
            "precision 50% · recall 33% (hits 1, false alarms 1, misses 2)",
            "precision 100% · recall 100% (hits 3, false alarms 0, misses 0)",
        ]
    )
    expect(page.get_by_label("Right and wrong")).to_be_checked()
    files = download(page)
    matches = [row["match"] for row in table(files["matches.csv"]) if row["model"] == "yolov8n"]
    assert sorted(matches) == ["false alarm", "hit", "ignored", "miss", "miss"]
    assert "scene.matches.compare.jpg" in files and detectors["yolov8n"].calls == 1


@pytest.mark.parametrize(
    ("name", "doubted"),
    [
        *((name, False) for name in ("DJI_18.txt", "dji_18.JPG.xml", "DJI_18_gt.txt")),
        *((name, False) for name in ("DJI_18 (1).txt", "labels.txt")),
        *((name, True) for name in ("DJI_19.txt", "DJI_181.txt", "DJI_1.txt", "street.xml")),
    ],
)
def test_which_label_files_may_be_another_pictures(name, doubted):
    assert names_another_picture(Path(name), Path("DJI_18.jpg")) == doubted


def test_a_numbered_name_and_a_json_file_may_be_another_pictures(tmp_path):
    picture = Path("img (1).jpg")
    assert not names_another_picture(Path("img (1).txt"), picture)
    assert names_another_picture(Path("img (2).txt"), picture)
    coco = {"images": [], "annotations": [], "categories": []}
    labelme = {"version": "5", "shapes": [], "imagePath": "other.jpg"}
    for content, doubted in (coco, False), (labelme, True):
        (tmp_path / "other.json").write_text(json.dumps(content))
        assert names_another_picture(tmp_path / "other.json", picture) == doubted


def test_a_class_list_works_after_before_or_with_yolo_labels(page, upload, tmp_path):
    def expect_recall(name, share):
        expect(page.locator(".labels-name")).to_have_text(name)
        expect(page.locator(".accuracy").last).to_contain_text(f"recall {share}%")

    labels, names, classes = (tmp_path / name for name in ("scene.txt", "a.names", "classes.txt"))
    labels.write_text("0 0.8125 0.2222 0.0625 0.1111\n")
    names.write_text("van\ncar\n")
    classes.write_text("car\nvan\n")
    upload(page, labels)
    expect(page.locator(".notes")).to_contain_text("taken for yolov8n's classes")
    expect_recall("scene.txt", 0)
    upload(page, names)
    expect_recall("scene.txt with a.names", 100)
    upload(page, labels.rename(tmp_path / "labels.txt"))
    expect_recall("labels.txt with a.names", 100)
    upload(page, tmp_path / "labels.txt", classes)
    expect_recall("labels.txt with classes.txt", 0)
    labels.write_text("0 0.5 0.5 0.1 0.1\n0 0.5\n")
    upload(page, labels)
    expect(page.locator(".notes")).to_contain_text(re.compile(r"not used: scene.txt.*line 2"))
    expect(page.locator(".accuracy")).to_have_count(0)


def test_a_benchmark_row_brings_its_thresholds_rules_class_size_and_prediction_file(
    visit, serve_compare, scene
):
    boxes, classes = [[100, 100, 160, 140], [500, 60, 540, 100], [0, 0, 9, 9]], [*CLASSES, "bus"]
    labels = Dataset("d", "test", classes, {scene: make_detections(boxes, [0, 1, 2], classes)})
    found = make_detections(boxes, [0, 0, 2], classes, [0.03] * 3)
    theirs = Predictions("theirs", classes, {scene: found})
    settings = "visdrone", ["car = car + van + sedan"], "car", 640, ((2, 1), (2, 0))
    row = CompareHandoff(scene, ("spdc-yolo-n", theirs), (0.5, 0.02), labels, *settings)
    page = visit(serve_compare(handoff=row))
    page.get_by_role("tab", name="Benchmark").click()
    page.get_by_role("button", name="Send").click()
    counts = ["(hits 2, false alarms 1, misses 0)", "(hits 2, false alarms 0, misses 0)"]
    for _ in range(2):
        expect(page.get_by_label("Right model")).to_have_value("theirs")
        expect(page.locator(".accuracy")).to_contain_text(counts)
        said = [r"visdrone protocol.*0\.5 and 0\.02", r"car = car \+ van", "Hidden classes: bus"]
        expect(page.locator(".conditions p")).to_have_text(list(map(re.compile, said)))
        expect(page.locator(".setting")).to_contain_text(["640 px", "size unknown"])
        expect(page.locator(".notes")).not_to_contain_text("The Benchmark list has")
        page.reload()
    expect(page.locator(".listed")).to_be_visible()
    set_confidence(page, 0.7)
    expect(page.locator(".accuracy").last).to_contain_text("hits 0")
    expect(page.locator(".listed")).to_have_count(0)


def test_a_prediction_file_is_a_side_and_obvious_class_rules_are_offered(page, detectors, tmp_path):
    detectors["yolov8n"].classes = ["car", "pedestrian", "people"]
    rows = ["file,class,score,x1,y1,x2,y2", "scene.png,person,0.7,100,100,160,140"]
    (tmp_path / "theirs.csv").write_text("\n".join(rows))
    choose(page, "Input size", "640 px")
    page.get_by_role("button", name="Your own model").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="another tool's predictions").click()
    chooser.value.set_files(tmp_path / "theirs.csv")
    expect(page.locator(".caption > b")).to_have_text(["yolov8n", "theirs"])
    expect_agreement(page, 0, 2, 0, 1)
    page.get_by_role("button", name="Use these rules").click()
    expect(page.locator(".rules")).to_have_text("Class rules: person = pedestrian + people")
    page.get_by_role("button", name="Class rules").click()
    page.get_by_label("Rules for classes").fill("car = person")
    page.get_by_role("button", name="Apply the rules").click()
    expect_agreement(page, 1, 2, 0, 0)


def test_on_a_dark_phone_a_mosaic_fits_and_zooms_to_full_resolution(
    visit, serve_compare, upload, save
):
    phone = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
    page = visit(serve_compare(), color_scheme="dark", **phone)
    name = "${alert(1)} <img src=x onerror=alert(1)> 100% #1.png"
    upload(page, save(name, (5000, 300, 5004, 304, 0, 1), size=(9000, 700)))
    expect(page.locator(".picture")).to_contain_text("9000×700 px")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert panel(page, 1).bounding_box()["width"] > 330 and not page.locator(".viewer img").count()
    page.locator(".crop").tap()
    wait_for_centre(page, 1, [255, 0, 0])  # the overview has lost this block


def test_the_browser_shows_and_counts_as_python_does(browser):
    rng, sides = np.random.default_rng(0), []
    for _ in range(3):
        corners, ids = rng.uniform(0, 150, (150, 2)), rng.integers(0, 2, 150)
        scores = rng.integers(5, 100, 150) / 100
        sides.append(make_detections(np.c_[corners, corners + 20], ids, CLASSES, scores))
    truth = GroundTruth.of(Dataset("d", "test", CLASSES, {Path(): sides.pop()}), Path())
    names = ["left", "right"]
    first = Comparison(dict(zip(names, sides, strict=True)), dict.fromkeys(names, 0.5), truth)
    survey = """([result, thresholds, hidden]) => {
        const { shown, marks, missed } = survey(unpack(result), thresholds, new Set(hidden));
        const tallies = [0, 1].map((side) => accuracy(marks[side], missed[side]));
        return [shown.map((each) => [each.id, each.agreement]), tallies];
    }"""
    words = {"both": "both", "disputed": "class disputed"} | {n: f"only {n}" for n in names}
    payload = json.loads(json.dumps(objects_payload(first, CLASSES)))
    with browser.new_context() as context:
        page = context.new_page()
        page.add_script_tag(content=script("filters.js"))
        for thresholds, hidden in ([0.05, 0.05], []), ([0.57, 0.29], []), ([0.3, 0.7], ["van"]):
            shown, tallies = page.evaluate(survey, [payload, thresholds, hidden])
            ours = first.at(thresholds).without(hidden)
            assert [(id, words[word]) for id, word in shown] == [
                (each.id, each.difference) for each in ours.shown
            ]
            for name, text in zip(names, tallies, strict=True):
                assert "(hits {}, false alarms {}, misses {})".format(*ours.tally(name)) in text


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
    # As while the page loads, the drop finds no upload button yet.
    buttons, retype = page.locator("#intake input"), "(all, as) => all.forEach((a) => a.type = as)"
    expect(buttons).to_have_count(2)
    buttons.evaluate_all(retype, "hidden")
    page.locator(".welcome").dispatch_event("drop", {"dataTransfer": files})
    buttons.evaluate_all(retype, "file")
    expect(page.locator(".picture")).to_have_text("turned.jpg · 400×800 px")
    panel(page, 0).press("b")
    wait_for_centre(page, 1, [255, 0, 0])


def test_a_users_own_model_joins_the_lists(page, monkeypatch, tmp_path):
    (tmp_path / "mine.pt").touch()
    monkeypatch.setattr("uavdemo.ui.models._load", lambda *_: BlockDetector("mine", least=35))
    page.get_by_role("button", name="Your own model").click()
    page.get_by_label("Or the path").fill(f'"{tmp_path / "mine.pt"}"')
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator(".caption > b")).to_have_text(["yolov8n", "mine"])
    expect_agreement(page, 1, 1, 0, 1)
    page.get_by_label("Left model").click()
    expect(page.get_by_role("option", name="mine.pt")).to_be_visible()


def test_a_figure_takes_the_added_pictures_and_any_number_of_models(page, upload, save):
    page.get_by_role("button", name="Add to figure").click()
    expect(page.get_by_label("scene.png", exact=True)).to_be_checked()
    upload(page, save("tall.png", (9, 9, 40, 40, 1, 0.9), size=(200, 400)), shows="tall.png")
    page.get_by_role("button", name="Add to figure").click()
    expect(page.get_by_label("tall.png", exact=True)).to_be_checked()
    choose(page, "Models, across", "yolov8s")
    page.get_by_label("Models, across").press("Escape")
    page.get_by_label("Your names for them").fill("Baseline, Ours, Larger")
    page.get_by_role("button", name="Draw the figure").click()
    with page.expect_download() as download:
        page.get_by_text("Download figure.png").click()
    width, height = Image.open(download.value.path()).size
    assert 0.8 < height / width < 1.2  # three columns, under a wide picture and a tall one
