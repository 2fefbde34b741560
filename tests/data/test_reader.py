import json
import re
import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.data.label_files import in_format, only_boxes
from tests.labelled import (
    BOXES,
    HEIGHT,
    WIDTH,
    coco_text,
    dota_text,
    named_boxes,
    visdrone_text,
    voc_text,
    write,
    yolo_text,
    zip_of,
)
from uavdemo import InputError, read_dataset
from uavdemo.data.reader import read_labels, read_splits

FORMATS = ["visdrone", "yolo", "dota", "voc", "coco", "labelme"]
OTHER = [("van", 1, 2, 30, 40)]


@st.composite
def boxes(draw):
    """Anywhere on the picture, overhanging it or not."""
    x, y = draw(st.integers(-20, WIDTH - 1)), draw(st.integers(-20, HEIGHT - 1))
    width, height = draw(st.integers(21, 80)), draw(st.integers(21, 80))
    return draw(st.sampled_from(["car", "van"])), x, y, x + width, y + height


@pytest.mark.parametrize("format", FORMATS)
@given(st.lists(boxes(), max_size=5))
def test_every_format_is_detected_and_gives_back_the_boxes(tmp_path_factory, format, drawn):
    dataset = read_dataset(write(tmp_path_factory.mktemp("d"), in_format(format, drawn)))
    assert (dataset.format, only_boxes(dataset)) == (format, drawn)


@pytest.mark.parametrize("format", FORMATS)
def test_windows_text_and_macos_litter_in_a_zip_change_nothing(tmp_path, format):
    files = {
        name: text and "\ufeff" + text.replace("\n", " \r\n\r\n")
        for name, text in in_format(format).items()
    }
    litter = {f"__MACOSX/{name.replace('/', '/._')}": b"\0\xff" for name in files}
    archive = zip_of(write(tmp_path / "flight", files | litter | {".DS_Store": b"\0"}))
    dataset = read_dataset(archive)
    assert (dataset.name, only_boxes(dataset), dataset.notes) == ("flight", BOXES, ())


@pytest.mark.parametrize("format", FORMATS)
def test_one_label_file_reads_like_its_dataset(tmp_path, format):
    files = in_format(format)
    picture, labels, *_ = (write(tmp_path, files) / name for name in files)
    assert only_boxes(read_labels(labels, picture, ["car", "van"])) == BOXES


@pytest.mark.parametrize("format", FORMATS)
@given(
    at=st.integers(0, 400),
    junk=st.sampled_from([b"", b"\n", b"-", b"nan", b"e99", b"\xff", b",", b'"', b"<", b" "]),
)
def test_damaged_labels_are_read_or_refused_but_never_crash(tmp_path_factory, format, at, junk):
    files = in_format(format)
    name = list(files)[1]
    text = files[name].encode()
    at %= len(text)
    folder = write(tmp_path_factory.mktemp("d"), files | {name: text[:at] + junk + text[at + 1 :]})
    try:
        [labels] = read_dataset(folder).annotations.values()
    except InputError as error:
        assert str(folder) in str(error)
    else:
        assert np.isfinite(labels.xyxy).all() and (labels.xyxy[:, 2:] >= labels.xyxy[:, :2]).all()


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("visdrone", "1,2,3,4,1,4,0,0\n\n1,2,3,1,4,0,0", "a.txt, line 3: 7 fields"),
        ("visdrone", "1,2,,4,1,4,0,0", "line 1: '' is not a number"),
        ("visdrone", "1,2,3,4,1,12,0,0", "line 1: category 12"),
        ("visdrone", "1,2,-3,4,1,4,0,0", "line 1: the box has a negative"),
        ("visdrone", "1,2,3,4,1,4,0,0".encode("utf-16"), "a.txt: not UTF-8"),
        ("visdrone", "1,2,3,4,0,0,0,0\n" * 1001, "more than 1,000 ignored regions"),
        ("yolo", "0 .5 .5 .1 .1\n0 50 50 10 10", "a.txt, line 2: the box is in pixels"),
        ("yolo", "2 .5 .5 .1 .1", "line 1: class 2 is not one of 0 to 1"),
        ("yolo", "0.5 .5 .5 .1 .1", "line 1: class 0.5"),
        ("yolo", "0 .5 .5 .1", "line 1: 4 fields"),
        ("yolo", "0 nan .5 .1 .1", "line 1: 'nan'"),
        ("yolo", yolo_text(end=" 0.5"), "predictions, not labels"),
        ("visdrone", visdrone_text(score=0.5), "predictions, not labels"),
        ("visdrone", visdrone_text() + visdrone_text(score=0.5), "predictions, not labels"),
        ("dota", "1 2 3 4 5 6 7 8 car 0.9", "predictions, not labels"),
        ("coco", coco_text().replace('"bbox"', '"score": 0.5, "bbox"'), "predictions, not labels"),
        ("voc", '<?xml version="1.0" encoding="gb2312"?>' + voc_text(), "again as UTF-8"),
        ("yolo", "0 1.5 .5 .1 .1", "line 1: the box lies wholly outside"),
        ("dota", "gsd:1\n1 2 3 4 5 6 car 0", "a.txt, line 2: 8 fields"),
        ("dota", "gsd:1\n1 2 3 4 5 6 7 car 0", "line 2: 'car' is not a number"),
        (
            "voc",
            voc_text().replace("<xmin>101</xmin>", ""),
            "a.xml, line 3: the object has no bndbox/xmin",
        ),
        ("voc", "<annotation><objects><object/></objects></annotation>", "object has no name"),
        ("voc", voc_text()[:-4], "a.xml: not readable XML: unclosed token: line 5"),
        ("voc", '<!DOCTYPE a [<!ENTITY b "c">]>' + voc_text(), "it defines entities"),
        ("voc", voc_text(head="<size><width>400</width><height>200</height></size>"), "resized"),
        ("coco", coco_text()[:200], "all.json: Invalid JSON"),
        ("coco", coco_text([("car", 9, 9, 5, 12)]), "annotations[0].bbox: Input should be greater"),
        (
            "coco",
            coco_text(categories=[{"id": 3, "name": "car"}]),
            "annotations[1]: no category has the id 12",
        ),
        ("coco", coco_text(images=[]), "annotations[0]: no image has the id 7"),
        ("coco", coco_text(file_name="b.jpg"), "'b.jpg' is not in the dataset"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_refused_by_file_and_place(tmp_path, format, text, message):
    files = in_format(format)
    with pytest.raises(InputError, match=re.escape(message)):
        read_dataset(write(tmp_path, files | {list(files)[1]: text}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"annotations/a.txt": visdrone_text()}, "holds no pictures"),
        ({"a.jpg": None, "notes.txt": "windy"}, "holds no labels"),
        ({"a.jpg": None, "a.txt": yolo_text()}, "need a data.yaml or classes.txt"),
        ({"a.jpg": None, "a.png": None, "a.txt": visdrone_text()}, "could belong to"),
        ({"a.jpg": None, "x.json": coco_text(), "y.json": coco_text()}, "both hold labels"),
        ({"a.jpg": None, "annotations.xml": "<annotations></annotations>"}, "CVAT.*as COCO"),
        ({"a.jpg": None, "p.json": '[{"annotations": [{"result": []}]}]'}, "Label Studio.*as COCO"),
        ({"data.yaml": "names: [car\nval: ["}, "not valid YAML"),
        ({"data.yaml": "names: {1: car}"}, "numbered from 0"),
        (
            in_format("yolo") | {"data.yaml": "names: [a, b]\ntrain: images\nval: lost"},
            "val is 'lost'",
        ),
    ],
)
def test_a_folder_that_is_no_dataset_is_refused_with_the_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(tmp_path, files))


def test_visdrone_keeps_ignored_regions_apart_and_has_no_class_for_others(tmp_path):
    text = visdrone_text() + "5,6,10,20,0,0,0,0\n1,1,9,9,0,11,0,0\n2,2,8,8,0,4,0,0\n"
    dataset = read_dataset(write(tmp_path, {"a.jpg": None, "a.txt": text}))
    assert only_boxes(dataset) == BOXES
    assert dataset.ignored[tmp_path / "a.jpg"].tolist() == [[5, 6, 15, 26]]
    assert named_boxes(dataset.crowds[tmp_path / "a.jpg"]) == [("car", 2, 2, 10, 10)]


def test_a_coco_crowd_is_no_object(tmp_path):
    document = json.loads(coco_text())
    document["annotations"][0]["iscrowd"] = 1
    dataset = read_dataset(write(tmp_path, {"a.jpg": None, "labels.json": json.dumps(document)}))
    assert (only_boxes(dataset), dataset.classes) == (BOXES[1:], ["car", "van"])
    assert named_boxes(dataset.crowds[tmp_path / "a.jpg"]) == BOXES[:1]


def test_yolo_fractions_are_of_the_upright_picture(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(tmp_path, in_format("yolo"))
    Image.new("RGB", (HEIGHT, WIDTH)).save(tmp_path / "images/a.jpg", exif=exif)
    assert only_boxes(read_dataset(tmp_path)) == BOXES


@pytest.mark.parametrize(
    ("settings", "row"),
    [("", "1 .1 .2 .3 .2 .2 .6"), ("kpt_shape: [2, 3]", "1 .2 .4 .2 .4 .9 .9 2 0 0 0")],
)
def test_yolo_polygons_and_poses_give_their_boxes(tmp_path, settings, row):
    files = {"data.yaml": f"names: [007, no]\n{settings}", "a.jpg": None, "a.txt": row}
    assert only_boxes(read_dataset(write(tmp_path, files))) == [("no", 20, 20, 60, 60)]


def video_text(boxes):
    return "".join(f"1,1,{row}\n" for row in visdrone_text(boxes).splitlines())


def two_splits(pictures, labels, text):
    """The same file names in train and val, with different boxes."""
    files = {}
    for split, drawn in (("train", OTHER), ("val", BOXES)):
        files |= {pictures.format(split): None, labels.format(split): text(drawn)}
    return files


YOLO_SPLITS = two_splits("images/{}/a.jpg", "labels/{}/a.txt", yolo_text)
ROBOFLOW = two_splits("{}/images/a.jpg", "{}/labels/a.txt", yolo_text)
NAMES = "names: [car, van]\n"
DARKNET = {
    "obj/one/a.jpg": None,
    "obj/one/a.txt": yolo_text(OTHER),
    "obj/two/a.jpg": None,
    "obj/two/a.txt": yolo_text(),
    "obj.names": "car\nvan",
}
VOC = {"b 1.jpg": None, "b 1.xml": voc_text(OTHER), "a 1.jpg": None, "a 1.xml": voc_text()}
LAYOUTS = {
    "visdrone": two_splits(
        "VisDrone2019-DET-{}/images/a.jpg", "VisDrone2019-DET-{}/annotations/a.txt", visdrone_text
    )
    | {"VisDrone2019-DET-test-challenge/images/z.jpg": None},
    "dota": two_splits("{}/images/a.png", "{}/labelTxt-v1.5/a.txt", dota_text),
    "coco": two_splits("{}2017/a.jpg", "annotations/instances_{}2017.json", coco_text)
    | {"annotations/captions_val2017.json": '{"images": []}'},
    "roboflow coco": two_splits("{}/a.jpg", "{}/_annotations.coco.json", coco_text),
    "roboflow voc": two_splits("{}/a.jpg", "{}/a.xml", voc_text),
    "dior": two_splits(
        "JPEGImages-trainval/{}1.jpg", "Annotations/Horizontal Bounding Boxes/{}1.xml", voc_text
    )
    | {"Annotations/Oriented Bounding Boxes/val1.xml": "<annotation/>"}
    | {"ImageSets/Main/train.txt": "train1\n", "ImageSets/Main/val.txt": "val1\n"},
    "classes.txt": YOLO_SPLITS | {"classes.txt": "car\nvan"},
    "roboflow": ROBOFLOW
    | {"data.yaml": NAMES + "train: ../train/images\nval: ../val/images\ntest: ../test/images"},
    "stale path": YOLO_SPLITS
    | {"d.yaml": NAMES + "path: ../datasets/x\ntrain: images/train\nval: [images/val]\ntest:"},
    "other machine": ROBOFLOW
    | {"data.yaml": NAMES + "train: /content/x/train/images\nval: C:\\x\\val\\images"},
    "yaml in a config folder": {f"datasets/cars/{name}": f for name, f in YOLO_SPLITS.items()}
    | {"configs/cars.yaml": NAMES + "path: ./cars\ntrain: images/train\nval: images/val"},
    "coco with trainval": two_splits("images/{}/a.jpg", "annotations/set_{}.json", coco_text)
    | {"images/trainval/a.jpg": None, "annotations/set_trainval.json": coco_text()},
    "darknet": DARKNET | {"train.txt": "data/obj/one/a.jpg", "valid.txt": "C:\\obj\\two\\a.jpg"},
    "darknet settings": DARKNET
    | {"x.txt": "one/a.jpg", "y.txt": "two/a.jpg", "o.data": "train = d/x.txt\nvalid= d/y.txt"},
    "voc with subfolders": {
        "JPEGImages/one/a.jpg": None,
        "JPEGImages/two/a.jpg": None,
        "Annotations/one/a.xml": voc_text(OTHER),
        "Annotations/two/a.xml": voc_text(),
        "ImageSets/Main/train.txt": "one/a",
        "ImageSets/Main/val.txt": "two/a",
        "ImageSets/Main/trainval.txt": "one/a\ntwo/a",
        "ImageSets/Main/test.txt": "withheld",
        "ImageSets/Main/car_val.txt": "one/a -1",
    },
    "darknet beside logs": DARKNET
    | {"train.txt": "one/a.jpg", "val_list.txt": "two/a.jpg", "val_log.txt": "one/a.jpg 12 ms"},
    "folders beside lists of errors": YOLO_SPLITS
    | {"classes.txt": "car\nvan", "val_errors.txt": "gone.jpg"},
    "names with spaces": VOC | {"train.txt": "b 1", "val.txt": "a 1"},
    "bare names": VOC | {"train2007.txt": "b 1", "val2007.txt": "a 1"},
    "voc's lists of another task": VOC
    | {"ImageSets/Segmentation/train.txt": "b 1", "ImageSets/Segmentation/val.txt": "a 1"},
    "lists of sequences": {"s/1.jpg": None, "t/1.jpg": None, "train.txt": "s", "val.txt": "t"}
    | {"s.txt": video_text(OTHER), "t.txt": video_text(BOXES)},
    "cvat's yaml": YOLO_SPLITS
    | {"data.yaml": NAMES + "train: images/train\nValidation: images/val"},
    "yaml without its val list": DARKNET
    | {"data.yaml": NAMES + "train: obj/one", "valid.txt": "obj/two/a.jpg"},
    "lists": YOLO_SPLITS
    | {"data.yaml": NAMES + "train: train.txt\nval: val.txt"}
    | {"train.txt": "./images/train/a.jpg", "val.txt": "/old/home/images/val/a.jpg"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_splits_are_found_and_val_is_the_default(tmp_path, layout):
    splits = read_splits(write(tmp_path / "d", LAYOUTS[layout]))
    assert {name: only_boxes(each) for name, each in splits.items()} == {
        "train": OTHER,
        "val": BOXES,
    }
    assert splits["train"].classes == splits["val"].classes
    assert only_boxes(read_dataset(zip_of(tmp_path / "d"))) == BOXES


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("gone.jpg", "test.txt, line 1: 'gone.jpg' is not in the dataset"),
        ("two/a.jpg\ngone.jpg", "test.txt, line 2"),
        ("a.jpg", "could be"),
        ("", "lists no picture"),
    ],
)
def test_a_list_that_cannot_be_resolved_is_refused(tmp_path, listed, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(tmp_path, DARKNET | {"train.txt": "one/a.jpg", "test.txt": listed}))


@pytest.mark.parametrize(
    "extra",
    [{}, {"trainval.txt": "one/a.jpg\ntwo/a.jpg"}, {"o.data": "train=train.txt\nvalid=train.txt"}],
)
def test_pictures_on_a_lone_training_list_are_not_scored(tmp_path, extra):
    files = DARKNET | {"train.txt": "one/a.jpg"} | extra
    assert only_boxes(read_dataset(write(tmp_path, files))) == BOXES


def test_a_lone_training_list_counts_in_a_train_folder_and_must_be_resolved(tmp_path):
    files = {name.replace("obj/", "obj_train_data/"): text for name, text in DARKNET.items()}
    assert only_boxes(read_dataset(write(tmp_path, files | {"train.txt": "one/a.jpg"}))) == BOXES
    with pytest.raises(InputError, match=r"train\.txt, line 1"):
        read_dataset(write(tmp_path, {"train.txt": "one/a.png"}))


def test_a_val_list_that_repeats_training_pictures_is_reported(tmp_path):
    files = DARKNET | {"train.txt": "one/a.jpg\ntwo/a.jpg", "val.txt": "two/a.jpg"}
    assert "on the training list too: 1" in read_dataset(write(tmp_path, files)).notes[0]


def test_a_stray_test_txt_does_not_hide_the_val_folder(tmp_path):
    files = LAYOUTS["classes.txt"] | {"test.txt": "hello"}
    assert only_boxes(read_dataset(write(tmp_path, files))) == BOXES


def test_a_faulty_val_is_not_passed_over_for_train(tmp_path):
    files = LAYOUTS["classes.txt"] | {"labels/val/a.txt": "car here"}
    with pytest.raises(InputError, match=r"val/a\.txt, line 1"):
        read_dataset(write(tmp_path, files))


def test_the_label_file_itself_may_be_named(tmp_path):
    write(tmp_path / "c", LAYOUTS["coco"])
    write(tmp_path / "y", LAYOUTS["roboflow"])
    assert only_boxes(read_dataset(tmp_path / "c/annotations/instances_train2017.json")) == OTHER
    assert only_boxes(read_dataset(tmp_path / "y/data.yaml", "train")) == OTHER
    with pytest.raises(InputError, match="has no test split, only train and val"):
        read_dataset(tmp_path / "y", "test")


def test_roboflows_dots_do_not_lead_to_a_neighbouring_export(tmp_path):
    write(tmp_path, {"val/images/a.jpg": None, "val/labels/a.txt": yolo_text(OTHER)})
    assert only_boxes(read_dataset(write(tmp_path / "d", LAYOUTS["roboflow"]))) == BOXES


def test_a_folder_named_test_among_others_is_not_a_split(tmp_path):
    files = {
        f"{folder}/a.{kind}": text
        for folder in ("field", "test flight")
        for kind, text in (("jpg", None), ("txt", visdrone_text()))
    }
    assert len(read_dataset(write(tmp_path, files)).annotations) == 2


@pytest.mark.parametrize("config", [{}, {"data.yaml": NAMES + "val: images"}])
def test_files_without_a_partner_are_reported(tmp_path, config):
    extra = {"images/bare.jpg": None, "labels/stray.txt": yolo_text(), "previews/a_small.jpg": None}
    dataset = read_dataset(write(tmp_path, in_format("yolo") | extra | config))
    assert {path.name: len(found) for path, found in dataset.annotations.items()} == {
        "a.jpg": 3,
        "bare.jpg": 0,
    }
    assert [note.split()[-1] for note in dataset.notes] == ["bare.jpg.", "stray.txt."]


def test_linked_folders_are_followed_once(tmp_path):
    write(tmp_path, {"disk/a.jpg": None, "d/annotations/a.txt": visdrone_text()})
    (tmp_path / "d/images").symlink_to(tmp_path / "disk")
    (tmp_path / "d/loop").symlink_to(tmp_path / "d")
    assert only_boxes(read_dataset(tmp_path / "d")) == BOXES


def test_the_real_datasets_have_their_published_counts(shared):
    val, dota = read_dataset(shared / "data/visdrone"), read_dataset(shared / "data/dota")
    assert (len(val.annotations), sum(map(len, val.annotations.values()))) == (548, 38_759)
    assert (len(only_boxes(dota)), dota.classes) == (64, ["large-vehicle", "small-vehicle"])


def test_hit_uav_has_four_classes_and_its_ignored_regions(shared):
    val = read_dataset(shared / "data/hit-uav")
    assert (len(val.annotations), val.classes) == (
        290,
        ["bicycle", "car", "othervehicle", "person"],
    )
    assert val.ignored


def test_every_way_of_saving_a_real_dataset_gives_its_expected_outcome(shared, tmp_path):
    maker = runpy.run_path(str(shared / "inputs/make_inputs.py"))
    picture = min((shared / "data/visdrone/val/images").iterdir())
    scene = maker["Scene"](picture, picture.parents[1] / "annotations" / f"{picture.stem}.txt")
    for case in maker["write"](tmp_path, "datasets", maker["dataset_cases"](scene)):
        if case["expect"] == "refused":
            line = re.search(r"line \d+", case["note"])
            with pytest.raises(InputError, match=f"txt, {line[0]}" if line else case["name"]):
                read_dataset(tmp_path / case["path"])
            continue
        found = only_boxes(read_dataset(tmp_path / case["path"]))
        expected = scene.boxes if case["expect"] == "same" else []
        assert [box[0] for box in found] == [box[0] for box in expected], case
        assert np.allclose([box[1:] for box in found], [box[1:] for box in expected], atol=0.6), (
            case
        )
