"""What a host refuses before it works, and what it stops."""

import json
import time
from dataclasses import replace

import httpx
import numpy as np
import pytest
import tifffile
from gradio_client import Client, handle_file

from tests.stand_ins import blocks
from uavdemo import InputError
from uavdemo.data.sources import Source
from uavdemo.data.video import VideoWriter
from uavdemo.models.card import CHECKPOINTS, parse_card
from uavdemo.ui import quota, settings, turns
from uavdemo.ui.compare import batch, picture
from uavdemo.ui.compare.state import CompareState, Setup, Subject
from uavdemo.ui.settings import HOSTED_LIMITS, Settings
from uavdemo.ui.storage import storage_root
from uavdemo.ui.uploads import check_picture, unpacking_predictions

HOSTED = Settings(hosted=True)


def limit(monkeypatch, **limits):
    monkeypatch.setattr(settings, "HOSTED_LIMITS", replace(HOSTED_LIMITS, **limits))


def report_on(*files):
    batch.begin((state := CompareState()).batch, files)
    return list(batch.run(HOSTED, state, Setup(), [], None, 0.25))[-1][0]


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_thin_strip_and_a_deep_picture_are_refused_from_their_headers(save, tmp_path):
    with pytest.raises(InputError, match="60,000 pixels on its long side; the limit here is 50,0"):
        check_picture(save("strip.png", size=(60_000, 1)), HOSTED)
    tifffile.imwrite(
        deep := tmp_path / "deep.tif", shape=(6000, 6000, 3), dtype=np.float64, photometric="rgb"
    )
    with pytest.raises(InputError, match=r"deep.tif: 2,\d+ MB in memory; the limit here is 1,000"):
        check_picture(deep, HOSTED)


def test_a_card_with_an_endless_class_name_is_refused():
    card = json.loads((path := CHECKPOINTS / "yolov8n.json").read_text())
    card["classes"][0] = "x" * 1_000_000
    with pytest.raises(InputError, match=r"classes\.0: String should have at most 100"):
        parse_card(json.dumps(card), path)


def test_a_batch_is_counted_in_the_frames_that_it_holds_and_in_passes(
    detectors, save, tmp_path, monkeypatch
):
    writer = VideoWriter(fast := tmp_path / "fast.mp4", 1000)
    for number in range(60):
        writer.write(blocks(64, 64), number / 1000)
    writer.close()
    limit(monkeypatch, video_frames=50, job_passes=9)
    assert "60 frames of video; the limit here is 50" in report_on(fast)
    writer = VideoWriter(long := tmp_path / "long.mp4", 1)
    for second in range(40):
        writer.write(blocks(64, 64), second)
    writer.close()
    assert "A video lasts 40 s; the limit here is 30 s" in report_on(long)
    wide = save("wide.png", size=(3000, 100))
    assert "12 passes of a network; the limit here is 9" in report_on(wide)
    assert not detectors["yolov8n"].calls


def test_rows_are_counted_before_they_are_read(detectors, scene, tmp_path):
    (labels := tmp_path / "scene.txt").write_text("0 .5 .5 .1 .1\n" * 600_000)
    with pytest.raises(InputError, match="600,000 rows; the limit here is 500,000"):
        unpacking_predictions(labels, HOSTED)
    state = CompareState()
    picture.show(HOSTED, state, Setup(), Subject(Source(scene, "scene"), labels))
    assert "600,000 rows; the limit here is 200,000" in state.shown.notes[-1]


def test_an_ordinary_picture_passes_two_mosaics_whose_work_ends_when_their_visitors_leave(
    serve_compare, detectors, save, scene, monkeypatch
):
    left, detect, tiles = detectors["yolov8n"], detectors["yolov8n"].detect, []

    def slow_on_tiles(image, conf, size):
        if image.shape[0] == 8:
            tiles.append(time.sleep(0.5))
        return detect(image, conf, size)

    monkeypatch.setattr(left, "detect", slow_on_tiles)
    server, mosaic = serve_compare(HOSTED), save("mosaic.png", size=(50_000, 8))

    def ask(client, file):
        return client.submit(handle_file(file), "yolov8n", "yolov8n", 0.3, api_name="/compare")

    third = Client(server.url, verbose=False, analytics_enabled=False)
    with httpx.Client(base_url=f"{server.url}gradio_api/") as web:
        [path] = web.post("upload", files={"files": mosaic.open("rb")}).json()
        asked = [{"path": path, "meta": {"_type": "gradio.FileData"}}, "yolov8n", "yolov8n", 0.3]
        calls = [web.post("call/compare", json={"data": asked}).json() for _ in range(2)]
        streams = [web.stream("GET", f"call/compare/{call['event_id']}") for call in calls]
        with streams[0], streams[1]:
            until(lambda: len(tiles) >= 2)
            assert len(ask(third, scene).result()["left"]) == 3
            assert len(tiles) < 30  # of 2 × 100
    third.close()
    until(lambda: not turns.cores._running and not turns.cores._waiting and not turns.cores._brief)
    done = len(tiles)
    time.sleep(0.7)
    assert len(tiles) == done < 40


def test_a_visitors_oldest_files_make_room_and_nobody_elses(serve_compare, monkeypatch):
    limit(monkeypatch, visitor_bytes=100_000)
    server = serve_compare(HOSTED)

    def send(visitor, mark, size=30_000):
        headers, files = {"x-forwarded-for": visitor}, {"files": (f"{mark}.bin", mark * size)}
        return httpx.post(f"{server.url}gradio_api/upload", headers=headers, files=files)

    def kept():
        quota._ledger.add("", []).result()
        return sorted(path.stem for path in storage_root().rglob("*.bin"))

    # These addresses are only names in a header.
    for visitor, marks in (("8.8.8.8", "z"), ("1.1.1.1", "zabcde")):
        for mark in marks:
            send(visitor, mark).raise_for_status()
    assert kept() == ["c", "d", "e", "z"]
    assert send("1.1.1.1", "f", 60_000).status_code == 413
    send("8.8.8.8, 1.1.1.1", "g").raise_for_status()  # a visitor's own header cannot hide them
    assert kept() == ["d", "e", "g", "z"]

    def endless():  # of a length that no header states
        yield b'--b\r\nContent-Disposition: form-data; name="files"; filename="h"\r\n\r\n'
        for _ in range(4):
            yield time.sleep(0.02) or bytes(10_000)

    headers = {"content-type": "multipart/form-data; boundary=b"}
    assert httpx.post(f"{server.url}gradio_api/upload", headers=headers, content=endless()).is_error
    assert not list(storage_root().glob("tmp*"))
