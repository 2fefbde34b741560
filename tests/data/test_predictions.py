import json

import numpy as np
import pytest

from tests.data.label_files import LOGS, in_format
from tests.labelled import (
    BOXES,
    HEIGHT,
    WIDTH,
    coco_text,
    named_boxes,
    visdrone_text,
    write,
    yolo_text,
    zip_of,
)
from tests.stand_ins import CLASSES
from uavdemo import InputError, read_dataset
from uavdemo.comparison.writers import WRITERS, Shot
from uavdemo.data.dataset import make_detections
from uavdemo.data.predictions import read_predictions
from uavdemo.data.sources import find_sources


def results(ids, **picture):
    boxes = [(ids[name], [x1, y1, x2 - x1, y2 - y1]) for name, x1, y1, x2, y2 in BOXES]
    return json.dumps(
        [picture | {"category_id": id, "bbox": box, "score": 0.5} for id, box in boxes]
    )


def corners(x1, y1, x2, y2):
    return [x1, y1, x2, y1, x2, y2, x1, y2]


def oriented_text(end):
    rows = (
        [CLASSES.index(name), *np.divide(corners(*box), [WIDTH, HEIGHT] * 4)]
        for name, *box in BOXES
    )
    return "".join(f"{' '.join(map(str, row))}{end}\n" for row in rows)


def pose_text(keypoints, visibility=" 0.9", end=" 0.5"):
    """Every keypoint lies at its box's centre."""
    rows = (row.split() for row in yolo_text().splitlines())
    return "".join(
        " ".join(row) + f" {row[1]} {row[2]}{visibility}" * keypoints + f"{end}\n" for row in rows
    )


def oriented_results():
    entries = [
        {"category_id": CLASSES.index(name) + 1, "poly": corners(*box)} for name, *box in BOXES
    ]
    return json.dumps([entry | {"image_id": "a", "score": 0.5} for entry in entries])


def dota_results(wanted):
    boxes = (corners(*box) for name, *box in BOXES if name == wanted)
    return "".join(f"a 0.5 {' '.join(map(str, box))}\n" for box in boxes)


def table(header, row):
    return "\n".join([header, *(row.format(*box) for box in BOXES)])


def scored_document():
    document = json.loads(coco_text())
    return coco_text(annotations=[box | {"score": 0.5} for box in document["annotations"]])


@pytest.mark.parametrize(
    ("format", "files"),
    [
        ("voc", {"a.txt": visdrone_text(score=0.5)}),
        ("yolo", {"labels/a.txt": yolo_text(end=" 0.5")}),
        ("visdrone", {"a.txt": yolo_text(end=" 0.5"), "classes.txt": "car\nvan"}),
        ("coco", {"r.json": results({"car": 3, "van": 12}, image_id=7)}),
        ("coco", {"r.json": results({"car": 3, "van": 12}, image_id="a")}),
        ("visdrone", {"r.json": results({"car": 4, "van": 5}, image_id="a")}),
        ("yolo", {"r.json": results({"car": 0, "van": 1}, image_id=1, file_name="x\\a.jpg")}),
        ("dota", {"r.json": scored_document()}),
        ("yolo", {"a.txt": yolo_text(end=" 0.5").replace(" ", ",")}),
        ("voc", {"a.txt": visdrone_text(score=0.5).replace(",", " ")}),
        ("yolo", {"a.txt": yolo_text(end=" 0.5 12")}),
        ("yolo", {"a.txt": yolo_text(end=" 0.5 1")}),
        ("yolo", {"a.txt": yolo_text(BOXES[:1], " 0.5 1") + yolo_text(BOXES[1:], " 0.5")}),
        ("yolo", {"a.txt": yolo_text(end=" 0.5"), "results.txt": "1 .05 .03 .2 .5 12.5"}),
        ("yolo", {"a.txt": oriented_text(" 0.5")}),
        ("yolo", {"a.txt": oriented_text(" 0.5 3")}),
        ("yolo", {"a.txt": pose_text(17)}),
        ("yolo", {"a.txt": pose_text(4)}),
        ("yolo", {"a.txt": pose_text(2, visibility="")}),
        ("yolo", {"a.txt": pose_text(4, end=" 0.5 2")}),
        ("yolo", {"labels/a.txt": yolo_text(), "predictions.json": oriented_results()}),
        ("dota", {f"Task1_{name}.txt": dota_results(name) for name in ("car", "van")}),
        (
            "voc",
            {
                "r.csv": table(
                    "xmin,ymin,xmax,ymax,label,score,image_path", "{1},{2},{3},{4},{0},.5,a.jpg"
                )
            },
        ),
        (
            "voc",
            {
                "r.csv": "Run 3\n"
                + table("file;class;score;x1;y1;x2;y2", "a;{0};0,5;{1},0;{2};{3};{4}")
            },
        ),
        (
            "voc",
            {
                "r.csv": table(
                    ",image,xmin,ymin,xmax,ymax,confidence,class,name",
                    "0,a,{1},{2},{3},{4},.5,7,{0}",
                )
            },
        ),
        (
            "voc",
            {
                "r.csv": "File; Class;x1;y1;x2;y2;Score\r\n"
                + "".join(f"a.jpg;{';'.join(map(str, box))};0.5\r\n" for box in BOXES)
                + ";;;;;;"
            },
        ),
    ],
)
def test_other_tools_files_give_their_boxes(tmp_path, format, files):
    dataset = read_dataset(write(tmp_path / "d", in_format(format)))
    folder = write(tmp_path / "p", files)
    for source in (folder, zip_of(write(folder, LOGS))):
        [found] = read_predictions(source, dataset).detections.values()
        assert (sorted(named_boxes(found)), found.confidence.tolist()) == (sorted(BOXES), [0.5] * 3)


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("x,y,w,h", "20,30,40,10"),
        ("x,y,width,height", "40,35,40,10"),
        ("bbox_x,bbox_y,bbox_width,bbox_height", "20,30,40,10"),
        ("width,height,x0,y0,x1,y1", "200,100,20,30,60,40"),
        ("width,height,left,top,box_width,box_height", "200,100,20,30,40,10"),
        ("width,height,x_center,y_center,w,h", "200,100,.2,.35,.2,.1"),
        ("x1,y1,x2,y2,x3,y3,x4,y4", "20,35,40,30,60,35,40,40"),
    ],
)
@pytest.mark.parametrize(("name", "separator"), [("r.csv", ","), ("r.tsv", "\t")])
def test_a_tables_columns_say_what_its_box_is(tmp_path, columns, cells, name, separator):
    car = [("car", 20, 30, 60, 40)]
    dataset = read_dataset(write(tmp_path / "d", in_format("yolo", car)))
    text = f"Image File,Predicted Class,Confidence Score,{columns}\na.jpg,0.0,.5,{cells}\nb.jpg,,"
    read = read_predictions(write(tmp_path / "p", {name: text.replace(",", separator)}), dataset)
    assert list(map(named_boxes, read.detections.values())) == [car]
    assert ("x and y are taken to be" in read.notes[0]) == (
        "x,y" in columns.replace("bbox_", "")[:3]
    )


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": pose_text(17, end=" 1")},
        {
            "comp4_det_test_car.txt": "a 1 11 21 51 61\na 1 61 71 71 77",
            "comp4_det_test_van.txt": "a 1 101 11 181 91",
        },
    ],
)
def test_a_sure_pose_and_darknets_results_give_their_boxes(tmp_path, files):
    dataset = read_dataset(write(tmp_path / "d", in_format("yolo")))
    [found] = read_predictions(write(tmp_path / "p", files), dataset).detections.values()
    assert (sorted(named_boxes(found)), found.confidence.tolist()) == (sorted(BOXES), [1] * 3)


@pytest.mark.parametrize("format", WRITERS)
def test_what_predict_writes_reads_back_even_where_names_repeat(tmp_path, format):
    files = {
        f"{stem}.{kind}": text
        for stem in ("one/task1_a", "two/task1_a", "two/=b.c")
        for kind, text in (("jpg", None), ("txt", visdrone_text()))
    }
    dataset = read_dataset(write(tmp_path / "d", files))
    (out := tmp_path / "out").mkdir()
    expected = {}
    with WRITERS[format](out, CLASSES) as add:
        for source, (name, *box) in zip(find_sources(dataset.annotations), BOXES, strict=True):
            add(
                Shot(source, WIDTH, HEIGHT),
                make_detections(box, [CLASSES.index(name)], CLASSES, [0.5]),
            )
            expected[source.path] = [(name, *box)]
    read = read_predictions(out, dataset)
    assert {path: named_boxes(found) for path, found in read.detections.items()} == expected
    assert len(read.notes) == 1


def test_our_own_table_gives_names_even_where_they_are_digits(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", in_format("yolo")))
    files = {"r.csv": "file,frame,class,score,x1,y1,x2,y2\na.jpg,,1,.5,10,20,50,60"}
    assert read_predictions(write(tmp_path / "p", files), dataset).classes == ["1"]


def test_a_numeric_id_finds_a_picture_with_leading_zeros(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", {"0042.jpg": None, "0042.txt": visdrone_text()}))
    write(tmp_path, {"r.json": results({"car": 4, "van": 5}, image_id=42)})
    read = read_predictions(tmp_path / "r.json", dataset)
    assert [path.name for path in read.detections] == ["0042.jpg"]
    assert "class 4 is taken to be car, counting from 1" in read.notes[0]


def test_a_sequences_results_find_its_frames(tmp_path):
    rows = "2,7,10,20,40,40,{},4,0,0"
    frames = {f"sequences/s/000000{number}.jpg": None for number in (1, 2)}
    dataset = read_dataset(write(tmp_path / "d", frames | {"annotations/s.txt": rows.format(1)}))
    read = read_predictions(write(tmp_path / "p", {"s.txt": rows.format(0.5)}), dataset)
    assert {path.stem: named_boxes(found) for path, found in read.detections.items()} == {
        "0000002": BOXES[:1]
    }


def test_results_for_uavdt_find_its_frames_or_say_that_they_lack_a_class(tmp_path):
    files = {"M1/img000002.jpg": None, "M1_gt_whole.txt": "2,7,10,20,40,40,1,1,1"}
    dataset = read_dataset(write(tmp_path / "d", files))
    files = {"M1.txt": "2,7,10,20,40,40,.5,4,-1,-1", "M2.txt": "2,1,1,1,9,9,.5,4,-1,-1"}
    read = read_predictions(write(tmp_path / "p", files | {"loss.txt": "1 .5 .2 .3 .2"}), dataset)
    assert list(map(named_boxes, read.detections.values())) == [BOXES[:1]]
    for end in ".5,1,-1", ".5,-1,-1,-1":
        with pytest.raises(InputError, match="line 1: the row gives no class"):
            read_predictions(write(tmp_path / "p", {"M1.txt": f"2,7,10,20,40,40,{end}"}), dataset)


def test_pictures_on_one_side_only_are_reported(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", in_format("visdrone") | {"images/b.jpg": None}))
    read = read_predictions(write(tmp_path / "p", {"a.txt": "", "c.txt": ""}), dataset)
    assert [note.split()[-1] for note in read.notes[1:]] == ["b.jpg.", "c."]


@pytest.mark.parametrize(
    ("format", "files", "message"),
    [
        ("yolo", {"a.txt": yolo_text()}, "line 1: 5 fields instead of 6"),
        ("yolo", {"a.txt": visdrone_text(score=87)}, "line 1: the confidence 87"),
        ("yolo", {"b.txt": ""}, "none of its pictures, such as 'b', is in the dataset"),
        ("yolo", {"x/a.txt": "", "y/a.txt": ""}, "both mean a.jpg"),
        ("voc", {"a.txt": yolo_text(end=" 0.5")}, "put a classes.txt beside"),
        ("yolo", {"a.txt": "0 .1 .2 .3 .2 .2 .6"}, "save_conf=True"),
        ("yolo", {"a.txt": "0 .2 .4 .2 .4 7"}, "save_conf=True"),
        ("yolo", {"a.txt": pose_text(17, end="")}, "poses have no confidence"),
        ("yolo", {"a.txt": "0 .3 .3 .32 .3 .35 .35 .3 .38 .28 .35 .5"}, "poses or outlines"),
        ("dota", {"Task1_car.txt": "a .5 1 2 3 4", "Task2_car.txt": ""}, "both hold car"),
        ("coco", {"r.json": coco_text()}, r"annotations\[0\].score: Field required"),
        ("coco", {"r.csv": "file,class,score,x1,y1,x2,y2\na,car,0.5,1,2,3"}, "line 2: '' is not"),
        ("coco", {"r.csv": "file,class,score,x,y,w,h\na,car,.5,1,1,2,2"}, "corner or its centre"),
        ("coco", {"a.jpg": None}, "holds no predictions"),
    ],
)
def test_unusable_predictions_are_refused_with_the_cause(tmp_path, format, files, message):
    dataset = read_dataset(write(tmp_path / "d", in_format(format)))
    with pytest.raises(InputError, match=message):
        read_predictions(write(tmp_path / "p", files), dataset)


def test_boxes_that_lie_on_no_object_are_questioned(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", in_format("yolo")))
    score_first = "".join(f"{row[0]} 0.9{row[1:]}\n" for row in yolo_text().splitlines())
    read = read_predictions(write(tmp_path / "p", {"a.txt": score_first}), dataset)
    assert read.notes[1].startswith("Only 0 of 3 checked objects have a box on them")
