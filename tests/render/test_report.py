import csv
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.labelled import labelled, random_scenes
from uavdemo.render import findings
from uavdemo.render.pages import report_html, scores_html
from uavdemo.render.table import Best
from uavdemo.render.views import SCORES, VIEWS

ODD_NAMES = ["$\\frac$ 5%_&", "=1+1", "<b>行人</b>\x01"]
PLAIN = [(640, 10, 0.1)]
CURVE = [(640, 10, 0.2), (1024, 40, 0.05)]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_names_stay_text_in_charts_pages_spreadsheets_and_latex(scored, tmp_path):
    report = scored(random_scenes(0, classes=ODD_NAMES), {"_<i>$x^$": PLAIN, "@b": PLAIN})
    svg, sheet, latex = VIEWS["ap50"].save(report, tmp_path / "ap", ["svg", "csv", "tex"])
    texts = {text.strip() for text in ElementTree.parse(svg).getroot().itertext()}
    assert {"$\\frac$ 5%_&", "<b>行人</b>", "_<i>$x^$"} <= texts
    assert list(csv.reader(sheet.read_text("utf-8").splitlines()))[6][:2] == ["'=1+1", "'@b"]
    assert r"\$\textbackslash{}frac\$ 5\%\_\& &" in latex.read_text("utf-8")
    page = report_html(replace(report, row=3, names={"@b": "<u>"}))
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>")) and "&lt;b&gt;行人" in page


@pytest.mark.parametrize("classes", [[], ["car"]])
def test_a_dataset_without_objects_still_makes_a_report(scored, classes):
    report = scored(labelled(classes, [], []), {"a": PLAIN, "b": PLAIN})
    page = report_html(report)
    assert "There are no objects on which to compare b with a." in page and ">absent<" in page
    assert ">nan<" not in page and "nan" not in repr(report) + str(report.to_dict())


def test_a_chart_shows_the_commonest_classes_and_its_table_all(scored):
    report = scored(random_scenes(0, 30, [f"class {number}" for number in range(40)]), {"a": PLAIN})
    assert VIEWS["ap50"].chart(report, ["svg"])[0].count(b">class ") == 24
    assert len(VIEWS["ap50"].table(report).rows) == 41


def test_a_model_keeps_its_colour_when_another_is_hidden(scored):
    report = scored(random_scenes(0), {"first": PLAIN, "second": PLAIN})
    [svg] = VIEWS["f1"].chart(replace(report, models=["second"]), ["svg"])
    first, second = (colour.lower().encode() for colour in report.colours.values())
    assert second in svg and first not in svg


def test_the_scores_have_the_best_of_each_size_in_bold_under_the_users_names(scored):
    report = scored(random_scenes(0), {"a": CURVE, "b": [(640, 20, 0.05), (1024, 30, 0.2)]})
    report = replace(report, names={"b": "Ours"})
    table = SCORES.table(report)
    best = {
        column: [row[:2] for row in table.rows if isinstance(row[at], Best)]
        for at, column in enumerate(table.columns)
    }
    assert best["mAP50"] == best["mAP75"] == [["Ours", 640], ["a", 1024]]
    assert (best["ms"], best["GFLOPs"]) == ([["a", 640], ["Ours", 1024]], [])
    assert "<strong>10.0</strong>" in scores_html(report)


def test_every_download_says_what_it_holds(scored, tmp_path):
    report = scored(random_scenes(0), {"a": CURVE, "b": CURVE}, ["x = a + b"])
    report = replace(report, size=1024, row=1, left_out=["c"])
    for key in VIEWS.keys() - {"claims", "papers", "dataset"}:
        [sheet] = VIEWS[key].save(report, tmp_path / key, ["csv"])
        header, *_, last = csv.reader(sheet.read_text("utf-8").splitlines())
        row = dict(zip(header, last, strict=True))
        assert len(row) == len(header), key
        assert (row["class rules"], row["protocol"][:4]) == ("x = a + b", "COCO")
        assert (row.get("input size") or row["size"]).startswith("1024")
    curve = VIEWS["precision-recall"]
    assert curve.file_name(report) == "precision-recall_test_x_1024px_coco"
    assert b"1024 px; COCO protocol, 500 detections; class rules" in curve.chart(report, ["svg"])[0]
    assert curve.table(report).about["class"] == "x"
    assert SCORES.table(report).about["left out of the mean"] == "c"


def test_models_at_unequal_sizes_are_marked_wherever_they_are_compared(scored):
    report = scored(random_scenes(0, 30), {"a": CURVE[:1], "b": CURVE[1:]})
    [(_, sentence)] = findings.differences(report)
    assert sentence.startswith("b (1024 px) scores") and "above a (640 px)" in sentence
    assert findings.warnings(report)[0].startswith("Unequal input sizes")
    assert VIEWS["f1"].table(report).columns[1:] == ["a (640 px)", "b (1024 px)"]
    assert "unequal sizes" in SCORES.table(report).caption
    assert VIEWS["differences"].table(report).notes[0].startswith("Unequal input sizes")


def test_a_model_that_wins_at_equal_size_can_lose_at_equal_time(scored):
    slow = [(640, 35, 0.17), (1024, 140, 0.02)]
    report = scored(random_scenes(0, 30), {"quick": CURVE, "slow": slow})
    assert replace(report, size=640).difference("slow").verdict == "better"
    [sentence] = findings.at_equal_time(report)
    assert sentence.startswith("At equal time slow loses to quick") and "640 px (35 ms)" in sentence
    assert "At 1024 px, no size of the baseline takes a similar time" in sentence

    *others, last = report.evaluation.results
    apart = [*others, replace(last, run=replace(last.run, timed_at="dusk"))]
    report = replace(report, evaluation=replace(report.evaluation, results=apart))
    verdict, note = VIEWS["cost"].table(report).notes
    assert "were not timed together" in verdict
    assert "timed in separate runs, so not comparable" in note


def test_a_mean_that_rests_on_a_few_objects_says_so(scored):
    scenes = [[(0, 0, 100, 100, 0), (200, 0, 220, 20, 1)]] * 30 + [[(0, 0, 100, 100, 1)]] * 3
    report = scored(labelled("ab", *scenes), {"a": PLAIN, "b": PLAIN})
    assert [name for name in SCORES.table(report).columns if "†" in name] == ["AP large †"]
    table = VIEWS["subsets"].table(report)
    assert next(row[:3] for row in table.rows if "†" in row[0]) == ["over 96 px †", "a", 33]
    note, method = table.notes
    assert "paired bootstrap over pictures" in method
    assert "under 10 objects (b 3). Without them: b +0.0 (within noise)" in note
