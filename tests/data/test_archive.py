import zipfile

import pytest

from tests.labelled import coco_text, in_format, write, zip_of
from uavdemo import InputError, read_dataset
from uavdemo.data.archive import Unpacking


@pytest.fixture
def room(tmp_path):
    (tmp_path / "room").mkdir()
    return tmp_path / "room"


@pytest.mark.parametrize(
    "entry", ["../out.txt", "a/../../out.txt", "/out.txt", "..\\out.txt", "C:\\out.txt"]
)
def test_an_entry_that_leaves_the_folder_is_refused(tmp_path, room, entry):
    archive = zip_of(write(tmp_path / "d", in_format("visdrone")))
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr(entry, "x")
    with pytest.raises(InputError, match="leaves the archive's folder"):
        read_dataset(archive, unpacking=Unpacking(room))
    assert not list(room.iterdir())


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"max_files": 2}, "holds 3 files; the limit is 2"),
        ({"max_bytes": 10**6}, "unpacks to 3 MB in all; the limit is 1 MB"),
        ({"max_label_bytes": 10**6}, "unpacks to 3 MB of labels; the limit is 1 MB"),
    ],
)
def test_limits_hold_before_anything_is_unpacked(tmp_path, room, monkeypatch, limit, message):
    archive = zip_of(write(tmp_path / "d", in_format("visdrone") | {"big.txt": " " * 3_000_000}))
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("it unpacked"))
    with pytest.raises(InputError, match=message):
        read_dataset(archive, unpacking=Unpacking(room, **limit))


def test_a_cut_zip_is_refused(tmp_path):
    archive = zip_of(write(tmp_path / "d", in_format("visdrone")))
    archive.write_bytes(archive.read_bytes()[:300])
    with pytest.raises(InputError, match=r"d\.zip: cannot be unpacked"):
        read_dataset(archive)


def test_a_fault_is_named_by_its_place_in_the_zip(tmp_path):
    archive = zip_of(write(tmp_path / "d", in_format("yolo") | {"labels/a.txt": "0 1"}))
    with pytest.raises(InputError, match=r"d\.zip/d/labels/a\.txt, line 1"):
        read_dataset(archive)


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "names: [car, van]\nval: {outside}/images"},
        {"data.yaml": "names: [car, van]\npath: {outside}\nval: images"},
        {"data.yaml": "names: [car, van]\nval: ../../../outside/images"},
        {"data.yaml": "names: [car, van]\nval: val.txt", "val.txt": "{outside}/images/a.jpg"},
        {"b.jpg": None, "val.json": coco_text(file_name="{outside}/images/a.jpg")},
    ],
)
def test_paths_in_a_zip_never_lead_outside_it(tmp_path, room, files):
    outside = write(tmp_path / "outside", in_format("yolo"))
    files = {name: text and text.replace("{outside}", str(outside)) for name, text in files.items()}
    with pytest.raises(InputError, match="is not in the dataset"):
        read_dataset(zip_of(write(tmp_path / "d", files)), unpacking=Unpacking(room))


def test_a_local_data_yaml_may_point_elsewhere(tmp_path):
    outside = write(tmp_path / "outside", in_format("yolo"))
    write(tmp_path, {"d/data.yaml": f"names: [car, van]\npath: {outside}\nval: images"})
    assert list(read_dataset(tmp_path / "d").annotations) == [outside / "images/a.jpg"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.txt", "0 1 1 1 1\n" * 2000),
        ("mac.txt", "0 1 1 1 1\r" * 2000),
        ("line.csv", "1," * 32_000),
        ("coco.json", "[" + "{}," * 2000 + "{}]"),
        ("voc.xml", "<a/>" * 32_000),
    ],
    ids=lambda value: value[:9],
)
def test_rows_are_counted_in_any_format_before_one_is_read(tmp_path, room, name, text):
    archive = zip_of(write(tmp_path / "d", in_format("visdrone") | {name: text}))
    with pytest.raises(InputError, match=r"holds about 2,0\d\d rows; the limit is 1,000"):
        read_dataset(archive, unpacking=Unpacking(room, max_rows=1000))
    assert not list(room.iterdir())


def test_what_zipfile_would_hold_in_memory_is_refused_from_the_header(tmp_path, room):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.txt", "0")
    with pytest.raises(InputError, match="unusual compression"):
        read_dataset(tmp_path / "a.zip", unpacking=Unpacking(room, deflate_only=True))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for number in range(20):
            archive.writestr(f"{number:060000}/", "")
    with pytest.raises(InputError, match="lists too many files"):
        read_dataset(tmp_path / "b.zip", unpacking=Unpacking(room, max_files=100))


def test_an_endless_class_name_is_refused(tmp_path):
    files = in_format("yolo") | {"data.yaml": f"names: [{'x' * 5000}, b]\nval: images"}
    with pytest.raises(InputError, match="has 5,000 characters; the limit is 100"):
        read_dataset(write(tmp_path, files))
