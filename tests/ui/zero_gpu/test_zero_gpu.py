"""A visitor without an account, on ZeroGPU."""

import csv
import io
import os
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.labelled import zip_of
from tests.spotter import RED, box_on, picture, spotter
from uavdemo.comparison.run import run_models
from uavdemo.data.examples import STREET
from uavdemo.data.video import VideoWriter
from uavdemo.errors import Unwanted
from uavdemo.explain.cam.maps import cam
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.options import Question
from uavdemo.explain.passes import Passes, Target
from uavdemo.inference.tiling import Pass
from uavdemo.models.card import CHECKPOINTS
from uavdemo.ui.app import Settings, build_page
from uavdemo.ui.explain import zero_gpu


def strip(path, top=400, width=1920):
    """Of the drawn street, with cars. So flat a picture takes little time."""
    street = np.array(Image.open(STREET.picture))[top : top + 100]
    Image.fromarray(np.tile(street, (1, 2, 1))[:, :width]).save(path)
    return path


def upload(page, files):
    page.locator("#intake input[type=file]").first.set_input_files(files)


def compare(page, file):
    upload(page, file)
    expect(page.locator(".viewer")).to_have_attribute("data-painted", file.name)
    expect(page.locator(".viewer")).to_have_attribute("data-final", "true")


@pytest.mark.parametrize("hosted", [False, True])
def test_the_queue_has_room_for_the_events_that_open_the_page(monkeypatch, hosted):
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    page = build_page(Settings(hosted=hosted))
    on_load = [each for each in page.fns.values() if "load" in dict(each.targets).values()]
    assert page._queue.max_size >= len(on_load) > 1


def test_a_map_made_a_tile_at_a_time_is_the_same_map(monkeypatch):
    detector = spotter()
    monkeypatch.setattr(zero_gpu, "get_detector", lambda *_: detector)
    passes = Passes(detector, picture((6, 6, RED), (40, 30, RED), size=(512, 384)))
    regions = (0, 0, 256, 192), (256, 192, 512, 384)
    targets = [
        Target(Pass(region, 256, region, 0), box_on(*cell), 0, 0.98)
        for region, cell in zip(regions, [(6, 6), (40, 30)], strict=True)
    ]
    asked = passes, targets, "LayerCAM", "head input"
    in_tiles = zero_gpu.cam_off_gpu({detector: "spotter"}, None, *asked)
    assert len(in_tiles.grids) == 2
    np.testing.assert_allclose(in_tiles.array(), cam(*asked).array(), atol=1e-5)


def test_a_map_whose_visitor_has_left_is_not_kept_as_a_refusal():
    def left(*_):
        raise Unwanted("The page was closed.")

    detector, image = spotter(), picture((6, 6, RED))
    with pytest.raises(Unwanted):
        Explainer(run_models(image, [detector]), [detector], image, left).explain(Question())


def test_the_stand_in_driver_shows_a_gradient_on_the_cpu(driver):
    code = "import torch; torch.ones(1, requires_grad=True).backward()"
    variables = os.environ | {"LD_LIBRARY_PATH": str(driver)}
    with subprocess.Popen([sys.executable, "-c", code], env=variables) as process:
        assert process.wait() == 0 and (driver / str(process.pid)).exists()


def test_the_example_needs_no_gpu_and_a_picture_asks_for_it_once(page, gpu, tmp_path):
    expect(page.locator(".viewer")).to_have_attribute("data-painted", STREET.picture.name)
    assert gpu.lent == []
    compare(page, strip(tmp_path / "strip.png"))
    expect(page.locator(".caption")).to_contain_text(["CUDA graph float16"] * 2)
    assert gpu.lent == [15]


def test_an_uploaded_model_is_explained_and_later_forks_still_find_the_gpu(page, gpu, tmp_path):
    compare(page, strip(tmp_path / "tiled.png", width=3840))
    files = [tmp_path / f"mine{suffix}" for suffix in (".safetensors", ".json")]
    for file in files:
        shutil.copy(CHECKPOINTS / f"yolov8n{file.suffix}", file)
    page.get_by_role("button", name="Your own model").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Upload an .onnx file").click()
    chooser.value.set_files(files)
    expect(page.locator(".caption > b").last).to_contain_text("uploaded")
    expect(page.locator(".viewer")).to_have_attribute("data-final", "true")
    gpu.lent.clear()

    page.get_by_role("tab", name="Explain", exact=True).click()
    page.get_by_label("Method", exact=True).click()
    page.get_by_role("option", name="LayerCAM", exact=True).click()
    expect(page.locator(".explainer")).to_have_attribute("data-painted", "tiled.png")
    expect(page.locator(".whole .setting")).to_contain_text(["head input"] * 2)
    assert len(gpu.lent) == 1  # for the tiles' boxes; the gradients take no quota
    page.locator(".whole canvas").last.press("b")
    expect(page.locator(".curves").last).to_be_visible()

    gpu.keeps_forks = False
    page.get_by_role("tab", name="Compare", exact=True).click()
    compare(page, strip(tmp_path / "later.png"))


def test_a_batch_past_the_quota_gives_what_it_has_and_goes_on_from_there(page, gpu, tmp_path):
    video, frame = tmp_path / "b.mp4", np.array(Image.open(strip(tmp_path / "a.png")))
    writer = VideoWriter(video, 10)
    for number in range(3):
        writer.write(frame, number / 10)
    writer.close()
    (tmp_path / "c.png").write_text("no picture")

    def shots():
        with page.expect_download() as download:
            page.get_by_text("Download all results").click()
        with zipfile.ZipFile(download.value.path()) as results:
            table = io.TextIOWrapper(results.open("yolov8n/csv/predictions.csv"), "utf-8-sig")
            return {(row["file"], row["frame"]) for row in csv.DictReader(table)}

    gpu.calls_left = 2
    upload(page, [tmp_path / "a.png", video, tmp_path / "c.png"])
    expect(page.get_by_text("Stopped after 2 of 3 files")).to_be_visible()
    expect(page.locator(".batch")).to_contain_text("exceeded your ZeroGPU quota")
    assert shots() == {("a.png", ""), ("b.mp4", "1")}

    gpu.calls_left = 5  # two frames, the video's end, the last file, and to see that it is the last
    page.get_by_role("button", name="Run again").click()
    expect(page.get_by_text("Compared 2 of 3 files")).to_be_visible()
    expect(page.locator(".batch")).to_contain_text("c.png: not a picture")
    assert shots() == {("a.png", ""), *(("b.mp4", frame) for frame in "123")}
    assert set(gpu.lent) == {30}


def test_a_benchmark_past_the_quota_goes_on_from_there(page, gpu, tmp_path):
    data = tmp_path / "mine"
    for part in ("images", "annotations"):
        (data / part).mkdir(parents=True)
    for top in (400, 500):
        strip(data / f"images/{top}.png", top)
        (data / f"annotations/{top}.txt").write_text("10,10,40,40,1,4,0,0\n")
    page.get_by_role("tab", name="Benchmark").click()
    page.get_by_role("button", name="Score on your own data").click()
    page.locator("#benchmark-upload input[type=file]").set_input_files(zip_of(data))
    expect(page.locator("#benchmark-upload .download")).to_be_visible()

    gpu.calls_left = 3
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#benchmark-status")).to_contain_text("exceeded your ZeroGPU quota")
    gpu.calls_left = 3  # the fourth detection, to see that it is the last, and the timing
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#benchmark-summary")).to_contain_text("mine, 2 pictures")
