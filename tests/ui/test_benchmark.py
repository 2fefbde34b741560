"""The Benchmark tab in Chromium, with stand-in models whose scores are known."""

import base64
import threading

import pytest
from playwright.sync_api import expect

from tests.labelled import car_park, install_stand_ins, run_command, write, zip_of
from tests.stand_ins import BlockDetector
from uavdemo.ui.app import build_page
from uavdemo.ui.benchmark.state import shipped
from uavdemo.ui.settings import Settings


@pytest.fixture
def detectors(tmp_path, monkeypatch):
    detectors = install_stand_ins(tmp_path, monkeypatch)
    monkeypatch.setattr("uavdemo.ui.benchmark.form.DEFAULT_MODELS", tuple(detectors))
    options = ["--model", tmp_path / "checkpoints", "--size", 640]
    run_command(monkeypatch, "rescore", "--data", car_park(tmp_path / "park", 24), *options)
    shipped.cache_clear()
    yield detectors
    shipped.cache_clear()


@pytest.fixture
def open_tab(detectors, serve_blocks, visit):
    def open_tab(**settings):
        page = visit(serve_blocks(build_page(Settings(**settings))))
        page.get_by_role("tab", name="Benchmark").click()
        expect(page.locator("#benchmark-summary")).to_contain_text("park, 24 pictures; 1024 px")
        return page

    return open_tab


def chart_of(page, title):
    """The SVG on show, once it has this title."""
    image = page.locator("#benchmark-chart img")
    expect(image).to_have_attribute("alt", f"Chart: {title}. Its table follows.")
    return base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()


def choose(page, label, option):
    page.get_by_label(label).click()
    page.get_by_role("option", name=option).click()


def test_it_opens_on_the_stored_results_and_no_control_runs_a_model(open_tab, detectors):
    calls = [detector.calls for detector in detectors.values()]
    page = open_tab()
    answer, summary = page.locator("#benchmark-answer"), page.locator("#benchmark-summary")
    expect(answer).to_contain_text("At 1024 px, sharp scores 50.0 mAP50 points above blunt")
    assert "timed in one run" in chart_of(page, "Accuracy against time")

    choose(page, "Baseline", "sharp")
    page.get_by_label("640 px").click()
    expect(answer).to_contain_text("At 640 px, blunt scores 50.0 mAP50 points below sharp")
    choose(page, "Classes left out of the mean", "car")
    page.get_by_label("Your names for the models").fill("Ours = sharp")
    page.get_by_label("visdrone", exact=True).click()
    expect(answer).to_contain_text("blunt scores 100.0 mAP50 points below Ours")
    page.get_by_label("F1 and threshold").click()
    assert "640 px; VisDrone protocol" in chart_of(page, "F1 and threshold")
    choose(page, "Class in the chart", "van")
    expect(page.locator("#benchmark-chart caption")).to_contain_text("F1 at IoU 0.5: van")

    for button, (name, start) in {
        "PDF": ("f1_park_van_640px_visdrone.pdf", b"%PDF"),
        "CSV": ("f1_park_van_640px_visdrone.csv", b"confidence,Ours,blunt,class,"),
        "Scores as LaTeX": ("scores_park_640px_visdrone.tex", b"% Needs"),
        "Whole report": ("report_park_640px_visdrone.html", b"<!doctype"),
    }.items():
        with page.expect_download() as download:
            page.get_by_role("button", name=f"↓ {button}").click()
        assert download.value.suggested_filename == name
        assert download.value.path().read_bytes().startswith(start)
    page.get_by_role("button", name="The papers' tables").click()
    expect(page.locator("#benchmark-papers")).to_contain_text("SPDC-YOLO-n")
    expect(page.locator("#benchmark-pictures")).to_contain_text("do not come with the app")
    for name in detectors:
        page.get_by_role("checkbox", name=name).uncheck()
    expect(page.locator("#benchmark-chart")).to_have_text("Tick a model to see its results.")
    expect(summary).to_have_text("")
    assert [detector.calls for detector in detectors.values()] == calls


def test_an_upload_is_scored_and_its_pictures_open_in_compare(open_tab, tmp_path):
    page = open_tab(hosted=True)
    odd = "<i>${window.ran=1}{{value}}"
    archive = zip_of(car_park(tmp_path / "mine", 4, ["car", "minibus", odd]))
    page.get_by_role("button", name="Score on your own data").click()
    page.locator("#benchmark-upload input[type=file]").set_input_files(archive)
    expect(page.locator("#benchmark-upload .download")).to_be_visible()
    page.locator("#benchmark-rules textarea").fill("minibus = van")
    page.get_by_role("button", name="Score", exact=True).click()
    summary = page.locator("#benchmark-summary")
    expect(summary).to_contain_text("mine, 4 pictures")
    expect(summary).to_contain_text(f"counted as missed: {odd}.")
    assert page.evaluate("window.ran") is None

    pictures = page.locator("#benchmark-pictures")
    choose(page, "Class in the pictures", "minibus")
    expect(pictures).to_contain_text("best confidence: minibus")
    expect(pictures.locator("tr").nth(1)).to_contain_text("sharp, by 4")
    page.reload()
    expect(pictures).to_contain_text("best confidence: minibus. mine, 4 pictures")
    expect(page.locator("#benchmark-rules textarea")).to_have_value("minibus = van")
    pictures.get_by_role("button", name="03.png").click()
    expect(page.locator(".viewer")).to_have_attribute("data-painted", "03.png")
    expect(page.get_by_label("Left model").first).to_have_value("blunt")

    page.get_by_role("tab", name="Benchmark").click()
    page.get_by_role("button", name="Back to the shipped results").click()
    expect(summary).to_contain_text("park, 24 pictures")


def test_a_run_shows_progress_can_be_cancelled_outlives_a_reload_and_reports_bad_labels(
    open_tab, tmp_path, monkeypatch
):
    data = car_park(tmp_path / "mine", 30)
    page = open_tab(data=data)
    released, detect = threading.Event(), BlockDetector.__call__

    def slowly(*arguments, **options):
        released.wait(1)
        return detect(*arguments, **options)

    monkeypatch.setenv("UAVDEMO_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(BlockDetector, "__call__", slowly)
    start, status = (
        page.get_by_role("button", name="Score", exact=True),
        page.locator("#benchmark-status"),
    )
    start.click()
    expect(status).to_contain_text("blunt: picture")
    page.get_by_role("button", name="Cancel").click()
    expect(status).to_contain_text("Cancelled")
    expect(page.locator("#benchmark-summary")).to_contain_text("park, 24 pictures")

    start.click()
    expect(status).to_contain_text("blunt: picture")
    page.reload()
    expect(status).to_contain_text(": picture")
    released.set()
    expect(page.locator("#benchmark-summary")).to_contain_text("mine, 30 pictures")
    write(data, {"labels/07.txt": "0 1 1"})
    start.click()
    expect(status).to_contain_text("07.txt, line 1: 3 fields instead of 5")


def test_each_stored_dataset_has_its_own_models(open_tab, tmp_path, monkeypatch):
    night, sharp = car_park(tmp_path / "night", 3), tmp_path / "checkpoints/sharp.json"
    run_command(monkeypatch, "rescore", "--data", night, "--model", sharp, "--size", 640)
    page = open_tab()
    summary = page.locator("#benchmark-summary")
    expect(summary).not_to_contain_text("sharp")
    page.get_by_label("night").click()
    expect(summary).to_contain_text("night, 3 pictures")
    expect(summary).not_to_contain_text("blunt")
    page.reload()
    expect(summary).to_contain_text("night, 3 pictures")
    expect(page.get_by_label("night")).to_be_checked()
