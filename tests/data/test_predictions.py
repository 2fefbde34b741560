import json

import pytest

from tests.labelled import (
    BOXES,
    HEIGHT,
    WIDTH,
    coco_text,
    in_format,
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
    for source in (folder, zip_of(folder)):
        [found] = read_predictions(source, dataset).detections.values()
        assert (named_boxes(found), found.confidence.tolist()) == (BOXES, [0.5] * 3)


@pytest.mark.parametrize("format", WRITERS)
def test_what_predict_writes_reads_back_even_where_names_repeat(tmp_path, format):
    files = {
        f"{stem}.{kind}": text
        for stem in ("one/a", "two/a", "two/=b.c")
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
    assert not read.notes


def test_a_numeric_id_finds_a_picture_with_leading_zeros(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", {"0042.jpg": None, "0042.txt": visdrone_text()}))
    write(tmp_path, {"r.json": results({"car": 4, "van": 5}, image_id=42)})
    read = read_predictions(tmp_path / "r.json", dataset)
    assert [path.name for path in read.detections] == ["0042.jpg"]
    assert read.notes == ("r.json: category 1 is taken to be pedestrian.",)


def test_pictures_on_one_side_only_are_reported(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", in_format("visdrone") | {"images/b.jpg": None}))
    read = read_predictions(write(tmp_path / "p", {"a.txt": "", "c.txt": ""}), dataset)
    assert [note.split()[-1] for note in read.notes] == ["b.jpg.", "c."]


@pytest.mark.parametrize(
    ("format", "files", "message"),
    [
        ("yolo", {"a.txt": yolo_text()}, "line 1: 5 fields instead of 6"),
        ("yolo", {"a.txt": visdrone_text(score=87)}, "line 1: the confidence 87"),
        ("yolo", {"b.txt": ""}, "none of its pictures, such as 'b', is in the dataset"),
        ("yolo", {"x/a.txt": "", "y/a.txt": ""}, "both mean a.jpg"),
        ("voc", {"a.txt": yolo_text(end=" 0.5")}, "put a classes.txt beside"),
        ("coco", {"r.json": results({"car": 1, "van": 2}, image_id=7)}, "no class has the id 1"),
        ("coco", {"r.json": coco_text()}, r"annotations\[0\].score: Field required"),
        ("coco", {"r.csv": "file,class,score,x1,y1,x2,y2\na,car,0.5,1,2,3"}, "line 2: '' is not"),
        ("coco", {"a.jpg": None}, "holds neither"),
    ],
)
def test_unusable_predictions_are_refused_with_the_cause(tmp_path, format, files, message):
    dataset = read_dataset(write(tmp_path / "d", in_format(format)))
    with pytest.raises(InputError, match=message):
        read_predictions(write(tmp_path / "p", files), dataset)
