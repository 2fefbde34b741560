"""What the class numbers and image ids of a prediction file stand for."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.labelled import (
    BOXES,
    coco_text,
    in_format,
    named_boxes,
    run_command,
    visdrone_text,
    write,
    yolo_text,
)
from uavdemo import InputError, read_dataset
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.numbering import ClassNumbers, ImageIds, Numbering
from uavdemo.data.predictions import read_predictions

CLASSES = ["car", "bus", "boat"]


def box(place):
    return [30 * place, 0, 30 * place + 20, 20]


def coco_labels(first, objects):
    """One picture, a.jpg with the id 7, whose objects have these class indices."""
    labels = make_detections(list(map(box, range(len(objects)))), objects, CLASSES)
    numbers = {str(number): name for number, name in enumerate(CLASSES, first)}
    picture = Path("a.jpg")
    return Dataset(
        "d", "coco", CLASSES, {picture: labels}, class_numbers=numbers, picture_ids={"7": picture}
    )


def read(folder, dataset, entries, **numbering):
    """`entries` are image id, category id and place."""
    rows = [
        {"image_id": key, "category_id": number, "bbox": [30 * place, 0, 20, 20], "score": 0.9}
        for key, number, place in entries
    ]
    write(folder, {"r.json": json.dumps(rows)})
    return read_predictions(folder / "r.json", dataset, numbering=Numbering(**numbering))


def names(found):
    return [name for each in found.detections.values() for name in each["class_name"].tolist()]


@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=14),
    st.sampled_from([0, 1, 2]),
    st.sampled_from([0, 1, None]),
    st.sampled_from(["a", 7]),
)
def test_perfect_predictions_are_read_rightly_or_refused(
    tmp_path_factory, objects, ours, theirs, key
):
    first = ours if theirs is None else theirs
    entries = [(key, first + index, place) for place, index in enumerate(objects)]
    try:
        found = read(tmp_path_factory.mktemp("p"), coco_labels(ours, objects), entries)
    except InputError as error:
        assert "--class-numbers" in str(error) and len(objects) < 10
    else:
        assert names(found) == [CLASSES[index] for index in objects]
        assert "is taken to be" in found.notes[0]


def test_two_possible_readings_are_refused_until_the_option_settles_them(tmp_path):
    job = tmp_path, coco_labels(0, [0, 1]), [("a", 1, 0), ("a", 2, 1)]
    with pytest.raises(InputError, match=r"--class-numbers.*ids \(bus\) or from-1 \(car\)"):
        read(*job)
    assert names(read(*job, classes=ClassNumbers.FROM_1)) == ["car", "bus"]
    found = read(*job, classes=ClassNumbers.IDS)
    assert names(found) == ["bus", "boat"] and "by the labels' own ids" in found.notes[0]


def test_a_models_mistakes_are_not_mended_by_renumbering(tmp_path):
    objects = [1] * 20
    entries = [(7, 2 if place < 8 else 1, place) for place in range(20)]
    assert names(read(tmp_path, coco_labels(1, objects), entries)).count("car") == 12


def test_a_class_that_the_labels_lack_is_left_out(tmp_path):
    found = read(tmp_path, coco_labels(1, [0]), [(7, 1, 0), (7, 9, 1)])
    assert names(found) == ["car"] and found.notes[1].endswith("left out: 9.")
    dataset = read_dataset(write(tmp_path / "d", in_format("yolo")))
    files = {"a.txt": yolo_text(end=" 0.5") + "79 .5 .5 .1 .1 .5"}
    assert names(read_predictions(write(tmp_path / "p", files), dataset)) == ["car", "van", "car"]


def test_a_model_with_another_class_list_is_refused(tmp_path):
    entries = [(7, 3 - 2 * (place % 2), place) for place in range(12)]
    with pytest.raises(InputError, match=r"0 of 12 boxes.*classes\.txt"):
        read(tmp_path, coco_labels(1, [0, 2] * 6), entries)


def test_visdrone_results_that_count_from_zero_are_noticed(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", in_format("visdrone", BOXES * 4)))
    shifted = visdrone_text(score=0.5).replace("0.5,4", "0.5,3").replace("0.5,5", "0.5,4")
    [found] = read_predictions(
        write(tmp_path / "p", {"a.txt": shifted}), dataset
    ).detections.values()
    assert named_boxes(found) == BOXES


def test_visdrones_rows_may_number_another_datasets_classes(tmp_path):
    dataset = read_dataset(write(tmp_path / "d", in_format("yolo", BOXES * 4)))
    usual = visdrone_text(score=0.5)
    for text in usual, usual.replace("0.5,4", "0.5,1").replace("0.5,5", "0.5,2"):
        found = read_predictions(write(tmp_path / "p", {"a.txt": text}), dataset)
        assert names(found) == ["car", "van", "car"]


def test_a_zero_is_not_roboflows_empty_parent(tmp_path):
    labels = coco_labels(1, [0, 1])
    dataset = replace(labels, class_numbers={"0": ""} | labels.class_numbers)
    assert names(read(tmp_path, dataset, [("a", 0, 0), ("a", 1, 1)])) == ["car", "bus"]


def test_a_model_that_learnt_dont_care_as_a_class_keeps_its_numbers(tmp_path):
    files = in_format("yolo") | {"classes.txt": "DontCare\nvan"}
    dataset = read_dataset(write(tmp_path / "d", files))
    found = read_predictions(write(tmp_path / "p", {"a.txt": yolo_text(end=" 0.5")}), dataset)
    assert [named_boxes(each) for each in found.detections.values()] == [BOXES[1:2]]


def numbered_pictures(count, ids):
    """Picture n, from 1, has a car at place n."""
    labels = {
        Path(f"{n:03}.jpg"): make_detections(box(n), [0], CLASSES) for n in range(1, count + 1)
    }
    return Dataset(
        "d", "coco", CLASSES, labels, picture_ids=dict(zip(map(str, ids), labels, strict=True))
    )


def on_their_pictures(found):
    return [each.xyxy[0, 0] == 30 * int(path.stem) for path, each in found.detections.items()]


@pytest.mark.parametrize(
    ("ids", "keys"),
    [
        (range(3), range(1, 4)),
        (range(3), range(3)),
        (range(12, 0, -1), range(1, 13)),
        (range(12, 0, -1), range(12, 0, -1)),
    ],
)
def test_a_number_is_an_id_or_a_name_as_the_evidence_says(tmp_path, ids, keys):
    entries = [(key, 0, place) for place, key in enumerate(keys, 1)]
    found = read(tmp_path, numbered_pictures(len(ids), ids), entries)
    assert on_their_pictures(found) == [True] * len(ids)
    assert found.notes[0].endswith("image ids." if ids == keys else "by name.")


def test_numbers_that_could_be_ids_or_names_are_refused_until_the_option_settles_them(tmp_path):
    job = tmp_path, numbered_pictures(2, [2, 1]), [(1, 0, 1), (2, 0, 2)]
    with pytest.raises(InputError, match="--image-ids"):
        read(*job)
    assert on_their_pictures(read(*job, pictures=ImageIds.NAMES)) == [True, True]
    assert on_their_pictures(read(*job, pictures=ImageIds.IDS)) == [False, False]


@pytest.mark.parametrize("command", ["compare", "eval"])
def test_a_command_names_the_option_and_states_the_reading(tmp_path, monkeypatch, capsys, command):
    document = json.loads(coco_text(BOXES[:1]))
    document["categories"] = [{"id": at, "name": name} for at, name in enumerate(CLASSES)]
    document["annotations"][0]["category_id"] = 0
    results = json.dumps(
        [document["annotations"][0] | {"image_id": "a", "category_id": 1, "score": 0.9}]
    )
    files = {
        "d/a.jpg": None,
        "d/l.json": json.dumps(document),
        "p.json": results,
        "q.json": results,
    }
    monkeypatch.chdir(write(tmp_path, files))
    arguments = [command, "--data=d", "--predictions=p.json", "--predictions=q.json"]
    arguments += ["d", "--out=out"] if command == "compare" else ["--json"]
    assert (
        run_command(monkeypatch, *arguments) == 2 and "--class-numbers" in capsys.readouterr().err
    )
    assert (
        run_command(monkeypatch, *arguments, "--class-numbers=from-1", "--class-numbers=ids") == 0
    )
    said = "".join(capsys.readouterr())
    assert "class 1 is taken to be car" in said and "class 1 is taken to be bus" in said
