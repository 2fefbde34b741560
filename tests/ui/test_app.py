"""`python app.py` with the shipped weights, as a first-time visitor meets it."""

import re
import subprocess
import sys

from gradio_client import Client, handle_file
from playwright.sync_api import expect

from uavdemo.data.examples import STREET
from uavdemo.metrics.published import PAPERS

# How many of a panel's pixels have the colour of cars, which the drawn street itself lacks.
CAR_COLOURED = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, i) => i % 4 == 0 && red == 0x22 && data[i + 1] == 0xD3).length;
}"""


def upload(page, file):
    page.locator("#intake input[type=file]").first.set_input_files(file)


def test_no_tab_invites_a_drop_before_it_can_take_one(page):
    for tab, invitation in ("Compare", ".welcome"), ("Explain", ".start"):
        page.get_by_role("tab", name=tab, exact=True).click()
        inside = page.locator(f"#{tab.lower()}-tab")
        expect(inside.locator("input[type=file]").first).to_be_attached()
        expect(inside.locator(invitation)).to_have_css("visibility", "visible")
        inside.locator("input[type=file]").evaluate_all("all => all.forEach((e) => e.remove())")
        expect(inside.locator(invitation)).to_have_css("visibility", "hidden")


def test_a_first_visit_opens_on_an_example_with_boxes_in_both_panels(page):
    expect(page.locator(".viewer")).to_have_attribute("data-painted", STREET.picture.name)
    expect(page.locator(".caption > b")).to_have_text(["yolov8n", "spdc-yolo-n"])
    expect(page.get_by_role("link", name="Paper A")).to_have_attribute("href", PAPERS["A"].url)
    page.get_by_label("Classes", exact=True).check()
    for panel in page.locator(".panels canvas").all():
        assert panel.evaluate(CAR_COLOURED) > 1000


def test_a_file_that_is_no_picture_gets_one_message_and_the_example_still_works(
    page, server, tmp_path
):
    (tmp_path / "notes.jpg").write_text("Wind from the west.")
    upload(page, tmp_path / "notes.jpg")
    expect(page.get_by_test_id("toast-body")).to_have_text([re.compile("notes.jpg: not a picture")])
    page.get_by_role("button", name="Example: drawn-street.jpg").click()
    expect(page.locator(".accuracy")).to_have_text([re.compile(r"recall [3-9]\d%")] * 2)
    assert "Traceback" not in server.log.read_text()


def test_the_api_answers_for_both_models(server):
    client = Client(server.url, verbose=False, analytics_enabled=False)
    answer = client.predict(
        handle_file(STREET.picture), "yolov8n", "spdc-yolo-n", 0.4, api_name="/compare"
    )
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/compare"]
    client.close()
    for side in ("left", "right"):
        assert sum(box["class"] == "car" for box in answer[side]) > 30
        assert min(box["score"] for box in answer[side]) >= 0.4


def test_a_host_links_its_source_takes_no_paths_and_leaves_no_uploads(start_app, visit, tmp_path):
    source, stored = "https://code.example/uavdemo", tmp_path / "stored"
    hosted = {"SPACE_ID": "someone/uavdemo", "UAVDEMO_SOURCE_URL": source}
    with start_app(GRADIO_TEMP_DIR=str(stored), **hosted) as server:
        page = visit(server)
        expect(page.get_by_role("link", name="Source code")).to_have_attribute("href", source)
        page.get_by_role("button", name="Your own model").click()
        expect(page.get_by_text("Upload an .onnx file")).to_be_visible()
        expect(page.get_by_label("Or the path")).to_have_count(0)
        with page.expect_response(re.compile("upload")):
            upload(page, STREET.labels)
        assert list(stored.rglob(STREET.labels.name))
        page.close()
    assert not list(stored.rglob("*.*"))


def test_the_page_is_built_without_torch():
    code = (
        "import sys; from uavdemo.ui.app import Settings, build_page; build_page(Settings());"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
