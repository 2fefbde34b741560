import json

import pytest

from benchmarks import browser, evaluation, processes, suite
from benchmarks.timing import Timing
from tests.labelled import run_command


def test_parts_are_measured_and_printed_as_json(monkeypatch, capsys):
    monkeypatch.setattr(evaluation, "PICTURES", (2,))
    monkeypatch.setattr(suite, "keep_memory", lambda: None)  # it would outlast this test
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    assert run_command(monkeypatch, "bench", "--only", "evaluation", "--json") == 0
    printed = json.loads(capsys.readouterr().out)
    rows = {row["job"]: row for row in printed["timings"]}
    assert printed["hardware"] and rows["`eval --out` of two"]["size"] == "2 pictures"
    scoring = rows["Scoring by `coco`"]
    assert scoring["reference"] == "faster-coco-eval"
    assert scoring["target"] is scoring["gigabytes"] is None


def test_a_table_has_both_ratios_and_keeps_a_jobs_sizes_together():
    timings = [
        Timing("a", 1000, "b", 2500, target=9, size="1", export_milliseconds=1500),
        Timing("c", 500),
        Timing("a", 123_400, size="10"),
    ]
    assert suite.markdown_table("commands", timings).splitlines()[2:] == [
        "| Job | Input | s | Beside | s | Ratio | Its OpenVINO export, s | Ratio |",
        "| --- | --- | ---: | --- | ---: | ---: | ---: | ---: |",
        "| a | 1 | 1.00 | b | 2.50 | 2.50 | 1.50 | 1.50 |",
        "| a | 10 | 123 |  |  |  |  |  |",
        "| c |  | 0.50 |  |  |  |  |  |",
    ]


def test_a_command_that_fails_gives_its_message_and_no_time():
    with pytest.raises(ChildProcessError, match="Missing option"):
        processes.command("eval")


def test_without_playwright_there_is_no_visitor_and_a_line_says_so(monkeypatch, capsys):
    monkeypatch.setattr(browser, "find_spec", lambda name: None)
    with browser.visiting() as visitor:
        assert visitor is None
    assert "left out" in capsys.readouterr().err
