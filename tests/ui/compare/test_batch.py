import time
import zipfile

from playwright.sync_api import expect

from tests.stand_ins import blocks
from uavdemo.data.video import VideoWriter

CAR = (100, 100, 160, 140, 0, 0.9)


def save_video(path, frames):
    writer = VideoWriter(path, 10)
    for number in range(frames):
        writer.write(blocks(320, 180, CAR), number / 10)
    writer.close()
    return path


def test_a_folder_gives_a_gallery_counts_a_video_and_one_download(
    visit, serve_compare, save, tmp_path
):
    save("card/a.png", CAR)
    save("card/day2/a.png", CAR, (300, 100, 306, 106, 0, 0.8))
    save_video(tmp_path / "card/clip.mp4", 5)
    (tmp_path / "card/clip.SRT").write_text("telemetry")
    (tmp_path / "card/broken${x}.jpg").write_text("no picture")
    page = visit(serve_compare())
    page.locator("#intake input[webkitdirectory]").set_input_files(tmp_path / "card")
    expect(page.get_by_text("Compared 3 of 4 files")).to_be_visible()
    expect(page.locator(".batch .note")).to_contain_text(".jpg: not a picture")
    expect(page.locator(".batch .skipped")).to_contain_text("clip.SRT")
    expect(page.get_by_role("heading", name="Detections")).to_be_visible()
    expect(page.locator(".batch tfoot td")).to_have_text(["all", "7", "8", "7", "0", "1", "0"])

    page.locator("video").evaluate("video => video.play()")
    page.wait_for_function("document.querySelector('video').ended")
    assert page.locator("video").evaluate("video => video.videoWidth") == 640
    with page.expect_download() as download:
        page.get_by_text("Download all results").click()
    with zipfile.ZipFile(download.value.path()) as results:
        drawn = {"a.compare.jpg", "day2/a.compare.jpg", "clip.compare.mp4", "clip.counts.png"}
        assert drawn < set(results.namelist())
    page.get_by_role("button", name="day2/a.png").click()
    expect(page.locator(".viewer")).to_have_attribute("data-painted", "day2/a.png")


def test_a_dropped_folder_is_a_batch(visit, serve_compare, save, tmp_path):
    save("card/a.png", CAR)
    save("card/day2/b.png", CAR)
    page = visit(serve_compare())
    expect(page.locator(".welcome")).to_be_visible()
    devtools = page.context.new_cdp_session(page)
    folder = {"items": [], "files": [str(tmp_path / "card")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": folder})
    expect(page.get_by_text("Compared 2 of 2 files")).to_be_visible()
    expect(page.locator(".batch tbody td:first-child")).to_have_text(["a.png", "day2/b.png"])


def test_a_batch_shows_progress_outlives_a_reload_and_stops_with_what_is_done(
    visit, serve_compare, upload, tmp_path, detectors, monkeypatch
):
    left, detect_pass = detectors["yolov8n"], detectors["yolov8n"].detect
    monkeypatch.setattr(left, "detect", lambda *args: time.sleep(0.3) or detect_pass(*args))
    page = visit(serve_compare())
    upload(page, save_video(tmp_path / "long.mp4", 600))
    expect(page.locator(".progress-report")).to_contain_text("of 600")
    page.reload()
    expect(page.locator(".progress-report")).to_contain_text("of 600")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped after")).to_be_visible()
    page.reload()
    expect(page.locator("video")).to_be_visible()
    expect(page.get_by_role("button", name="Run again")).to_be_visible()
    assert left.calls < 600
