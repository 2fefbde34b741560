import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image

from tests.labelled import voc_text
from uavdemo.data import examples
from uavdemo.data.reader import read_labels


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with one right photo, one altered photo, and one missing."""
    (tmp_path / "right.jpg").write_bytes(b"right")
    (tmp_path / "altered.jpg").write_bytes(b"something else")
    hashes = {
        f"{name}.jpg": hashlib.sha256(name.encode()).hexdigest()
        for name in ("missing", "altered", "right")
    }
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(examples, "PHOTO_HASHES", hashes)
    monkeypatch.setattr(examples, "PHOTOS_URL", address)
    monkeypatch.setattr(examples, "THERMAL_URL", address)
    monkeypatch.setenv("UAVDEMO_EXAMPLES_URL", address)
    monkeypatch.setenv("UAVDEMO_CACHE", str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


def test_only_photos_with_the_right_hash_are_kept_and_they_are_credited(mirror, tmp_path):
    examples.fetch_photos()
    (tmp_path / "right.jpg").unlink()
    examples.fetch_photos()
    street, photo = examples.examples()
    assert street == examples.STREET
    assert photo.picture.read_bytes() == b"right" and "CC BY-SA" in photo.credit


@pytest.mark.parametrize("cut", ["JPEGImages/{}.jpg", "Annotations/{}.xml"])
def test_a_thermal_example_is_offered_once_its_picture_and_labels_are_whole(
    mirror, tmp_path, monkeypatch, cut
):
    monkeypatch.delenv("UAVDEMO_EXAMPLES_URL")  # the fixture's server stands for both sources
    for folder in ("JPEGImages", "Annotations"):
        (tmp_path / folder).mkdir()
    for name in examples.THERMAL_NAMES:
        Image.effect_noise(examples.THERMAL_SIZE, 9).save(tmp_path / f"JPEGImages/{name}.jpg")
        labels = voc_text(head=f"<filename>{name}.jpg</filename>")
        (tmp_path / f"Annotations/{name}.xml").write_text(labels)
    damaged = tmp_path / cut.format(examples.THERMAL_NAMES[0])
    damaged.write_bytes(damaged.read_bytes()[:-200])
    examples.fetch_photos()
    [thermal] = [each for each in examples.examples() if each.thermal]
    assert thermal.picture.stem == examples.THERMAL_NAMES[1] and "CC BY 4.0" in thermal.credit
    assert len(read_labels(thermal.labels, thermal.picture, []).annotations[thermal.picture]) == 3


def test_the_thermal_examples_are_of_the_val_split(shared):
    val = (shared / "data/hit-uav/ImageSets/Main/val.txt").read_text().split()
    assert set(examples.THERMAL_NAMES) <= set(val)


def test_a_damaged_photo_is_not_shown_and_is_fetched_again(mirror):
    examples.fetch_photos()
    examples.examples()[1].picture.write_bytes(b"rig")
    assert examples.examples() == [examples.STREET]
    examples.fetch_photos()
    assert examples.examples()[1].picture.read_bytes() == b"right"


def test_a_cache_that_cannot_be_written_costs_no_photo(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("UAVDEMO_CACHE", str(tmp_path / "right.jpg"))  # which stops even root
    examples.fetch_photos()
    assert examples.examples()[1].picture.read_bytes() == b"right"


def test_without_a_network_the_street_is_the_only_example(mirror):
    mirror.shutdown()
    mirror.server_close()
    examples.fetch_photos()
    assert examples.examples() == [examples.STREET]


def test_an_empty_address_turns_the_download_off(mirror, monkeypatch):
    monkeypatch.setenv("UAVDEMO_EXAMPLES_URL", "")
    examples.fetch_photos()
    assert examples.examples() == [examples.STREET]


def test_a_folder_replaces_the_photos(mirror, tmp_path):
    names = [example.picture.name for example in examples.examples(tmp_path)]
    assert names == ["drawn-street.jpg", "altered.jpg", "right.jpg"]


def test_the_street_has_labels_and_an_ignored_region():
    dataset = read_labels(examples.STREET.labels, examples.STREET.picture, [])
    assert len(dataset.annotations[examples.STREET.picture]) > 100 and dataset.ignored


def test_the_pinned_hashes_are_those_of_the_photos(shared):
    for name, expected in examples.PHOTO_HASHES.items():
        assert (
            hashlib.sha256((shared / "data/examples" / name).read_bytes()).hexdigest() == expected
        )
