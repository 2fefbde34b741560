import json
from functools import partial

import pytest

from benchmarks import browser, evaluation, features, processes, suite
from benchmarks.timing import Timing
from tests.labelled import run_command


def test_features_are_measured_and_printed_as_json(monkeypatch, capsys):
    monkeypatch.setattr(evaluation, "PICTURES", (2,))
    jobs = partial(suite.in_scratch_folders, features.time_start_up, evaluation.time_evaluation)
    monkeypatch.setitem(suite.PARTS, "features", jobs)
    assert run_command(monkeypatch, "bench", "--only", "features", "--json") == 0
    printed = json.loads(capsys.readouterr().out)
    rows = {row["job"]: row for row in printed["timings"]}
    assert printed["hardware"] and {"`uavdemo models`", "`eval --out` of two, 2 pictures"} < {*rows}
    scoring = rows["scoring by coco, 2 pictures"]
    assert scoring["reference"] == "faster-coco-eval"
    assert scoring["target"] is scoring["gigabytes"] is None


def test_the_table_shows_ratios_and_memory():
    timings = [Timing("a", 10, "b", 25, 2), Timing("c", 5, gigabytes=2.5, most_gigabytes=3)]
    *_, speed, memory = suite.timing_table("here", timings).as_text().splitlines()
    assert speed.split() == ["a", "10.0", "b", "25.0", "2.50", "2.00"]
    assert memory.split() == ["c", "5.0", "2.50", "3.00"]


def test_a_command_that_fails_gives_its_message_and_no_time():
    with pytest.raises(ChildProcessError, match="Missing option"):
        processes.command("eval")


def test_without_playwright_there_is_no_visitor_and_a_line_says_so(monkeypatch, capsys):
    monkeypatch.setattr(browser, "find_spec", lambda name: None)
    with browser.visiting() as visitor:
        assert visitor is None
    assert "left out" in capsys.readouterr().err
