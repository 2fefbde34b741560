"""A large picture: a first glance, and then its tiles."""

import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.stand_ins import blocks
from uavdemo.data.pictures import read_image
from uavdemo.data.sources import Source
from uavdemo.ui.compare import picture, tiles
from uavdemo.ui.compare.state import CompareState, Setup, Subject
from uavdemo.ui.settings import Settings

LARGE = (1600, 400, 1920, 608, 0, 0.9)
SMALL = [(x, 100, x + 4, 104, 0, 0.9) for x in (100, 2900)]  # in the first tile, and in the last


@pytest.fixture
def allow(detectors, monkeypatch):
    """`allow(n)` lets the right model see n more tiles."""
    right, allowed = detectors["spdc-yolo-n"], threading.Semaphore(0)
    detect = right.detect

    def held_back(image, conf, size):
        if image.shape[1] <= 1.1 * image.shape[0]:  # a tile
            allowed.acquire(timeout=60)
        return detect(image, conf, size)

    monkeypatch.setattr(right, "detect", held_back)
    monkeypatch.setattr(tiles, "LEAST_SECONDS", 0)
    monkeypatch.setattr(tiles, "UPDATES_SHARE", 1e6)
    yield allowed.release
    allowed.release(100)


def test_the_whole_pictures_boxes_come_first_and_are_said_not_to_be_final(
    visit, serve_compare, upload, save, scene, allow
):
    page = visit(serve_compare())
    counts, download = page.locator(".count"), page.get_by_role("button", name="Download results")
    upload(page, save("large.png", LARGE, *SMALL, size=(3000, 700)), shows="large.png")
    expect(counts).to_have_text(["1 object so far"] * 2)
    expect(page.get_by_text("The counts are not final.")).to_be_visible()
    expect(download).to_be_disabled()
    fitted = page.locator(".viewer").get_attribute("data-scale")
    page.locator(".panels canvas").first.press("b")
    expect(page.locator(".viewer")).not_to_have_attribute("data-scale", fitted)
    scale = page.locator(".viewer").get_attribute("data-scale")
    allow(2)
    expect(counts).to_have_text(["1 object so far", "2 objects so far"])
    expect(page.locator(".unfinished")).to_contain_text("Pass 6 of 12")
    allow(3)
    expect(counts).to_have_text(["1 object", "3 objects"])
    expect(page.get_by_text("The counts are not final.")).to_be_hidden()
    expect(download).to_be_enabled()
    expect(page.locator(".status")).to_contain_text("320×208 px")
    assert page.locator(".viewer").get_attribute("data-scale") == scale

    upload(page, save("next.png", *SMALL, size=(3000, 700)), shows="next.png")
    upload(page, scene, shows="scene.png")
    allow(100)
    page.wait_for_timeout(1000)
    expect(counts).to_have_text(["3 objects", "4 objects"])


def test_a_glance_at_a_turned_photo_is_in_its_pixels_and_the_tiles_give_a_whole_call(
    detectors, tmp_path
):
    image, exif = blocks(4200, 704, LARGE), Image.Exif()
    exif[0x0112] = 6
    photo = tmp_path / "photo.jpg"
    Image.fromarray(image).rotate(90, expand=True).save(photo, exif=exif, subsampling=0)
    state = CompareState()
    picture.show(Settings(), state, Setup(), Subject(Source(photo, "photo")))
    assert state.shown.answers[1].found.xyxy.tolist() == [pytest.approx(LARGE[:4], abs=4)]
    assert not state.shown.final and picture.for_explain_if_new(state) is None
    list(tiles.fill_in(Settings(), state))
    assert state.shown.final and picture.for_explain_if_new(state)
    assert state.shown.answers[1].found == detectors["spdc-yolo-n"](read_image(photo), 0.05)
