"""What is particular to each tool's and each published dataset's labels."""

import json

import pytest

from tests.data.label_files import LOGS, in_format, labelme_text, only_boxes
from tests.labelled import (
    BOXES,
    coco_text,
    named_boxes,
    visdrone_text,
    voc_text,
    write,
    yolo_text,
)
from uavdemo import InputError, read_dataset
from uavdemo.classes import VISDRONE_CLASSES

FLAT, TURNED = ("car", 20, 30, 60, 40), [("car", 35, 15, 45, 55)]
REGION = "5,6,10,20,0,0,0,0\n"


def regions(dataset):
    return [each.round(4).tolist() for each in dataset.ignored.values()]


def voc_object(content, head=""):
    return f"<annotation>{head}<object><name>car</name>{content}</object></annotation>"


def tags(outer, **values):
    return f"<{outer}>{''.join(f'<{k}>{v}</{k}>' for k, v in values.items())}</{outer}>"


@pytest.mark.parametrize("format", ["visdrone", "yolo", "dota", "voc", "coco", "labelme"])
def test_logs_drawings_and_predictions_beside_the_labels_change_nothing(tmp_path, format):
    ours = {"images/a.boxes.jpg": None, "found/a.txt": visdrone_text(score=0.5)}
    dataset = read_dataset(write(tmp_path, in_format(format) | LOGS | ours))
    assert (dataset.format, only_boxes(dataset), dataset.notes) == (format, BOXES, ())


@pytest.mark.parametrize(("format", "usual"), [("visdrone", ","), ("yolo", " "), ("dota", " ")])
@pytest.mark.parametrize(
    ("separator", "point"), [(" ", "."), (",", "."), (", ", "."), ("\t", ","), (";", ",")]
)
def test_a_separator_never_decides_the_format(tmp_path, format, usual, separator, point):
    files = in_format(format)
    name = list(files)[1]
    text = files[name].removeprefix("gsd:0.1\n").replace(usual, separator).replace(".", point)
    dataset = read_dataset(write(tmp_path, files | {name: text}))
    assert (dataset.format, only_boxes(dataset)) == (format, BOXES)


FLAT_BOX = tags("bndbox", xmin=20, ymin=30, xmax=60, ymax=40)
ROBOFLOW_BOX = tags("bndbox", xmin=21, xmax=61, ymin=31, ymax=41)
OUTLINE = tags("polygon", x1=20, y1=30, x2=60, y2=30, x3=60, y3=40)
ROTATION = f"<attributes>{tags('attribute', name='rotation', value=90.0)}</attributes>"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.xml": voc_object(tags("robndbox", cx=40, cy=35, w=40, h=10, angle=1.570796))}, TURNED),
        ({"a.xml": voc_object(tags("polygon", x1=35, y1=15, x2=45, y2=15, x3=45, y3=55))}, TURNED),
        ({"a.xml": voc_object(FLAT_BOX + ROTATION)}, TURNED),
        (
            {"a.xml": voc_object(FLAT_BOX, tags("source", annotation="Unknown", image="Unknown"))},
            [FLAT],
        ),
        ({"a.xml": voc_object(FLAT_BOX), "labelmap.txt": "# label:color_rgb:parts"}, [FLAT]),
        ({"a.xml": voc_object(ROBOFLOW_BOX, tags("source", database="roboflow.com"))}, [FLAT]),
        ({"a.xml": voc_object(f"{OUTLINE}<attributes>a=1, rotation=90.0</attributes>")}, TURNED),
        ({"a.xml": voc_object(f"{OUTLINE}<deleted>1</deleted>")}, []),
        ({"a.xml": voc_object(tags("point", x=1, y=2))}, []),
        (
            {
                "l.json": coco_text([FLAT]).replace(
                    '"bbox"', '"attributes": {"rotation": 270}, "bbox"'
                )
            },
            TURNED,
        ),
        (
            {"l.json": coco_text().replace("file_name", "filename").replace("tations", "tation")},
            BOXES,
        ),
        (
            {"a.txt": "0 .2 .4 .2 .4" + " .2 .4 2" * 4, "classes.txt": "car"},
            [("car", 20, 20, 60, 60)],
        ),
        ({"a.txt": yolo_text(BOXES[:1]), "d.yaml": "nc: 2\nval: ."}, [("class_0", *BOXES[0][1:])]),
    ],
)
def test_each_tools_habits_give_the_right_box(tmp_path, files, expected):
    assert only_boxes(read_dataset(write(tmp_path, {"a.jpg": None} | files))) == expected


def test_labelme_circles_are_boxes_and_points_are_reported(tmp_path):
    circle = {"label": "van", "shape_type": "circle", "points": [[50, 50], [53, 54]]}
    point = {"label": "van", "shape_type": "point", "points": [[1, 2]]}
    files = {"a.jpg": None, "a.json": labelme_text([], [circle, point])}
    dataset = read_dataset(write(tmp_path, files))
    assert only_boxes(dataset) == [("van", 45, 45, 55, 55)] and "points" in dataset.notes[0]


def test_visdrone_keeps_each_objects_occlusion(tmp_path):
    files = {"a.jpg": None, "a.txt": f"1,2,3,4,1,4,0,2\n{REGION}5,2,3,4,1,4,1,0"}
    [labels] = read_dataset(write(tmp_path, files)).annotations.values()
    assert labels.data["occlusion"].tolist() == [2, 0]


@pytest.mark.parametrize("name", ["DontCare", "don't care", "ignored", "Ignored_Regions"])
@pytest.mark.parametrize("format", ["voc", "yolo", "coco"])
def test_a_class_to_ignore_becomes_regions(tmp_path, format, name):
    files = {path: text and text.replace("van", name) for path, text in in_format(format).items()}
    dataset = read_dataset(write(tmp_path, files))
    assert (dataset.classes, only_boxes(dataset)) == (["car"], BOXES[::2])
    assert regions(dataset) == [[list(BOXES[1][1:])]]


def test_visdrone_converted_with_all_twelve_categories_has_its_ten_classes(tmp_path):
    names = "\n".join(["ignored regions", *VISDRONE_CLASSES, "others"])
    rows = "".join(f"{number} .2 .4 .2 .4\n" for number in (0, 4, 11))
    dataset = read_dataset(write(tmp_path, {"a.jpg": None, "a.txt": rows, "classes.txt": names}))
    assert dataset.classes == list(VISDRONE_CLASSES)
    assert (only_boxes(dataset), regions(dataset)) == (
        [("car", 20, 20, 60, 60)],
        [[[20, 20, 60, 60]]],
    )


@pytest.mark.parametrize("source", ["", "data.yaml", "annotations/all.json", "../far/data.yaml"])
def test_converted_labels_get_the_ignored_regions_of_the_originals(tmp_path, source):
    config = {"data.yaml": "names: [car, van]\nval: images", "annotations/a.txt": REGION}
    folder = write(tmp_path / "d", in_format("yolo") | in_format("coco") | config)
    write(tmp_path, {"far/data.yaml": f"names: [car, van]\nval: {folder}/images"})
    dataset = read_dataset(folder / source)
    assert (only_boxes(dataset), regions(dataset)) == (BOXES, [[[5, 6, 15, 26]]])


def test_a_yaml_beside_unconverted_labels_does_not_hide_them(tmp_path):
    files = in_format("visdrone") | {"VisDrone.yaml": "names: [car]\nval: images"}
    assert only_boxes(read_dataset(write(tmp_path, files))) == BOXES


def test_visdrone_sequences_give_each_frame_its_rows(tmp_path):
    files = {f"{s}/sequences/s/000000{n}.jpg": None for s in ("train", "val") for n in (1, 2, 3)}
    files["train/annotations/s.txt"] = "1,1,1,1,5,5,1,4,0,0"
    files["val/annotations/s.txt"] = f"3,1,10,20,40,40,1,4,0,0\n1,0,{REGION}"
    files["val/results/s.txt"] = "3,1,10,20,40,40,0.9,4,-1,-1"
    dataset = read_dataset(write(tmp_path, files | {"val/annotations/log.txt": "done"}))
    assert list(map(named_boxes, dataset.annotations.values())) == [[], [], BOXES[:1]]
    assert list(dataset.ignored) == [tmp_path / "val/sequences/s/0000001.jpg"]


def test_frames_that_count_from_zero_are_refused(tmp_path):
    files = {"s/0.jpg": None, "s/1.jpg": None, "s.txt": "1,1,1,1,5,5,1,4,0,0"}
    with pytest.raises(InputError, match="numbered from 0"):
        read_dataset(write(tmp_path, files))


def test_uavdt_has_its_official_splits_and_ignored_regions(tmp_path):
    files = {"GT/M2_gt_ignore.txt": "1,9,5,6,10,20,1,-1,-1", "GT/M2_gt.txt": "1,1,2,2,9,9,1,1,-1"}
    files["RES_MOT/SORT/M2.txt"] = "1,1,2,2,9,9,1,-1,-1,-1"
    for name, split, number in (("M1", "train", 1), ("M2", "test", 3)):
        files[f"UAV-benchmark-M/{name}/img000001.jpg"] = None
        files[f"GT/{name}_gt_whole.txt"] = f"1,1,10,20,40,40,1,1,{number}"
        files[f"M_attr/{split}/{name} _attr.txt"] = "1,0,0,0,1,0,0,1,0,0"
    dataset = read_dataset(write(tmp_path, files))
    assert (only_boxes(dataset), regions(dataset)) == (
        [("bus", 10, 20, 50, 60)],
        [[[5, 6, 15, 26]]],
    )


def test_roboflows_empty_parent_is_no_class(tmp_path):
    categories = json.loads(coco_text())["categories"]
    categories = [{"id": 0, "name": "car", "supercategory": "none"}] + [
        each | {"supercategory": "car"} for each in categories
    ]
    dataset = read_dataset(
        write(tmp_path, {"a.jpg": None, "l.json": coco_text(categories=categories)})
    )
    assert (dataset.classes, only_boxes(dataset)) == (["car", "van"], BOXES)


@pytest.mark.parametrize(
    "extra",
    [
        {"labels.txt": "labels/a.txt"},
        {"coco.names": "person", "o.data": "names = data/classes.txt"},
        {"images/labels.jpg": None, "labels/labels.txt": yolo_text()},
    ],
)
def test_other_lists_do_not_pass_for_the_classes(tmp_path, extra):
    dataset = read_dataset(write(tmp_path, in_format("yolo") | extra))
    assert all(named_boxes(labels) == BOXES for labels in dataset.annotations.values())


def test_a_name_finds_its_picture_however_its_accents_are_stored(tmp_path):
    files = {"ve\u0301lo.jpg": None, "v\u00e9lo.xml": voc_text()}
    assert only_boxes(read_dataset(write(tmp_path, files))) == BOXES


def test_a_damaged_file_among_good_ones_is_not_passed_over(tmp_path):
    files = {"a.jpg": None, "set_train.json": coco_text(), "set_val.json": ""}
    with pytest.raises(InputError, match=r"set_val\.json: Invalid JSON"):
        read_dataset(write(tmp_path / "coco", files))
    files = {"s/1.jpg": None, "t/1.jpg": None, "s.txt": "1,1,1,1,5,5,1,4,0,0", "t.txt": "1,1,1"}
    with pytest.raises(InputError, match=r"t\.txt, line 1: 3 fields"):
        read_dataset(write(tmp_path / "video", files))


def test_spaces_around_a_name_make_no_new_class(tmp_path):
    files = {"a.jpg": None, "a.json": labelme_text().replace('"car"', '" Car "', 1)}
    assert only_boxes(read_dataset(write(tmp_path, files))) == BOXES
