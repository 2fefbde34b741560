import csv
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.labelled import labelled, noisy_predictions, random_scenes
from tests.stand_ins import BlockDetector
from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.evaluation.contest import Contest
from uavdemo.evaluation.entrants import Entrant
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.results import Facts
from uavdemo.render import findings
from uavdemo.render.report import report_html
from uavdemo.render.showing import Showing
from uavdemo.render.views import views_of

ODD_NAMES = ["$\\frac$ 5%_&", "=1+1", "<b>行人</b>\x01"]


@pytest.fixture(autouse=True)
def pictures_need_not_exist(monkeypatch):
    monkeypatch.setattr("uavdemo.metrics.statistics.picture_size", lambda _: (320, 320))


def judged(dataset, names, cards=None):
    facts, cards = Facts("", "torch", "CPU", 2_000_000, 50.0), cards or {}
    entrants = [
        Entrant(name, dataset.classes, noisy_predictions(dataset, seed), (), facts, cards.get(name))
        for seed, name in enumerate(names)
    ]
    contest = Contest(dataset, [], entrants)
    for entrant in entrants:
        contest.judge(entrant, [COCO])
    return Showing(contest.benchmark(), contest.cards)


def card(name, pixels):
    plain = BlockDetector(name).card
    training = replace(plain.training, pictures=1616, pixels_seen=pixels)
    return replace(plain, architecture=name, training=training)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_names_stay_text_in_charts_pages_spreadsheets_and_latex(tmp_path):
    showing = judged(random_scenes(0, classes=ODD_NAMES), ["_<i>$x^$", "@b"])
    svg, sheet, latex = views_of(showing)["ap50"].save(showing, tmp_path, ["svg", "csv", "tex"])
    texts = {text.strip() for text in ElementTree.parse(svg).getroot().itertext()}
    assert {"$\\frac$ 5%_&", "<b>行人</b>", "_<i>$x^$"} <= texts
    header, *rows = csv.reader(sheet.read_text("utf-8").splitlines())
    assert (header[3], rows[2][0]) == ("'@b AP50 (coco)", "'=1+1")
    assert r"\$\textbackslash{}frac\$ 5\%\_\& &" in latex.read_text("utf-8")
    page = report_html(replace(showing, row=3))
    assert "<b>" not in page and "<i>" not in page and "&lt;b&gt;行人" in page


@pytest.mark.parametrize("classes", [[], ["car"]])
def test_a_dataset_without_objects_still_makes_a_report(classes):
    page = report_html(judged(labelled(classes, [], []), ["a", "a"]))
    assert "There are no objects on which to compare a (2) with a." in page and ">absent<" in page
    assert ">nan<" not in page


def test_a_chart_shows_the_commonest_classes_and_its_table_all():
    showing = judged(random_scenes(0, 30, [f"class {number}" for number in range(40)]), ["a"])
    view = views_of(showing)["ap50"]
    assert view.chart(showing, ["svg"])[0].count(b">class ") == 24
    assert len(view.table(showing).rows) == 41


def test_the_papers_stand_beside_us_only_on_their_own_data():
    cards = {"yolov8n": card("yolov8n", 2 * 10**9), "spdc-yolo-n": card("spdc-yolo-n", 10**9)}
    ours = judged(random_scenes(0, 548, VISDRONE_CLASSES), list(cards), cards)
    view = views_of(ours)["papers"]
    assert [row[3] for row in view.table(ours).rows] == [43.1, 46.5]
    assert b"46.5, paper A" in view.chart(ours, ["svg"])[0]
    assert "25% of the 6,471" in findings.against_papers(ours)
    assert "1 to 2 billion pixels against 1,272 billion in paper A" in findings.against_papers(ours)
    assert "Unequal training budgets" in findings.warnings(ours)[0]
    assert not findings.warnings(replace(ours, chosen=["yolov8n"]))

    other = judged(random_scenes(0), list(cards), cards)
    assert "papers" not in views_of(other) and not findings.against_papers(other)


def test_a_model_keeps_its_colour_when_another_is_hidden():
    showing = judged(random_scenes(0), ["yolov8n", "spdc-yolo-n"])
    [svg] = views_of(showing)["f1"].chart(replace(showing, chosen=["spdc-yolo-n"]), ["svg"])
    assert b"#e69f00" in svg and b"#0072b2" not in svg
