"""Benchmark, Compare and Explain say the same of every object, on the default runtime."""

import json
import shutil
from collections import Counter

import pytest

from uavdemo.explain.diagnosis import Outcome, diagnose
from uavdemo.explain.subject import Subject
from uavdemo.ui.benchmark import scoring
from uavdemo.ui.benchmark.display import row_for_compare
from uavdemo.ui.benchmark.state import BenchmarkState, Choice, Order
from uavdemo.ui.compare import intake, picture
from uavdemo.ui.compare.state import CompareState
from uavdemo.ui.explain import handlers, work
from uavdemo.ui.explain.state import ExplainState
from uavdemo.ui.models import DEFAULT_MODELS
from uavdemo.ui.requests import Job, Requests
from uavdemo.ui.settings import Settings

PICTURES = ("0000001_02999_d_0000005", "0000291_02001_d_0000878", "0000001_03499_d_0000006")


@pytest.fixture(scope="module")
def settings(shared, tmp_path_factory):
    data = tmp_path_factory.mktemp("val")
    for folder, suffix in ("images", ".jpg"), ("annotations", ".txt"):
        (data / folder).mkdir()
        for name in PICTURES:
            shutil.copy(shared / "data/visdrone/val" / folder / f"{name}{suffix}", data / folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("stored")))
        yield Settings(data=data)


@pytest.mark.parametrize(
    ("protocol", "rules"), [("coco", []), ("visdrone", ["person = pedestrian + people"])]
)
def test_the_three_tabs_give_one_answer_for_every_object(settings, protocol, rules):
    order = Order(None, keys=DEFAULT_MODELS, rules=rules)
    job = Job(Requests().begin(), lambda: scoring.score(settings, BenchmarkState(), order))
    list(job.follow())
    assert not job.error
    for index in range(len(PICTURES)):
        row = row_for_compare(job.result, Choice(DEFAULT_MODELS, protocol=protocol), [index, 0, 1])
        compare, explain = CompareState(), ExplainState()
        viewer = json.loads(intake.open_row(settings, compare, row))
        handlers.open_handoff(explain, picture.for_explain_if_new(compare))
        scene = work.scene_of(explain.setup, explain.handed.comparison, None, settings)
        # As after a change of model or size, when Explain runs the models itself.
        again = work.scene_of(explain.setup, None, scene, settings)
        comparison = again.comparison.at(explain.own_thresholds)
        assert comparison.objects == scene.comparison.objects and len(comparison.objects) > 50
        assert viewer["view"]["own_thresholds"] == list(row.thresholds) and not viewer["notes"]

        for side, model in enumerate(comparison.models):
            counts = Counter()
            for drawn, each in zip(viewer["objects"], comparison.objects, strict=True):
                boxes = drawn["opinions"][side]
                shown = [match for *_, score, match in boxes if score >= row.thresholds[side]]
                counts.update(shown)
                said = diagnose(comparison, model, Subject(each), None)
                assert (said.outcome == Outcome.FOUND and bool(said.correct)) == ("hit" in shown)
                assert (said.outcome in (Outcome.THRESHOLD, Outcome.NOTHING)) <= (not shown)
                if boxes:
                    _, kind, score, _ = boxes[0]
                    claim = viewer["classes"][kind]["name"], score
                    assert (said.claim.class_name, said.claim.score) == claim
            assert (counts["hit"], counts["false alarm"]) == row.listed[side]
