"""Inputs made after public bug reports, each with its right result."""

import json
import re
import runpy

import numpy as np
import pytest

from tests.labelled import named_boxes, run_command
from uavdemo import InputError, read_dataset, read_image


def check_dataset(arguments, expect):
    dataset = read_dataset(*arguments)
    found = {picture.name: named_boxes(each) for picture, each in dataset.annotations.items()}
    assert found.keys() == expect["boxes"].keys()
    for name, boxes in expect["boxes"].items():
        assert [box[0] for box in found[name]] == [box[0] for box in boxes]
        assert np.allclose([box[1:] for box in found[name]], [box[1:] for box in boxes], atol=0.5)


def check_picture(arguments, expect):
    image = read_image(*arguments).astype(int).swapaxes(0, 1)
    if "rgb_at" in expect:
        x, y, colour = expect["rgb_at"]
        assert image[x, y].tolist() == pytest.approx(colour, abs=12)
    else:
        this, than, at_least = expect["brighter_by"].values()
        assert (image[*this] - image[*than]).min() >= at_least


def test_every_reported_input_gives_its_right_result(
    shared, tmp_path, monkeypatch, capsys, subtests
):
    runpy.run_path(str(shared / "inputs/reported_inputs.py"))["write_cases"](tmp_path)
    refused = {"cvat_native_xml", "label_studio_native_json", "voc_in_gb2312"}
    for name, case in json.loads((tmp_path / "expected.json").read_text("utf-8")).items():
        monkeypatch.chdir(tmp_path / name)
        [(call, arguments)], expect = case["call"].items(), case["expect"]
        with subtests.test(name):
            if name in refused:
                with pytest.raises(InputError, match=re.compile(expect["or_says"])):
                    read_dataset(*arguments)
            elif call == "command":
                status, printed = run_command(monkeypatch, *arguments), capsys.readouterr()
                assert status == 0, printed.err
                if "frames" in expect:
                    assert json.loads(printed.out)[0]["frames"] == expect["frames"]
                else:
                    assert json.loads(printed.out)["results"][0]["map50"] == pytest.approx(1)
            else:
                (check_dataset if call == "read_dataset" else check_picture)(arguments, expect)
