import numpy as np
import pytest

from tests.labelled import car_park, install_stand_ins, run_command
from uavdemo import InputError, load, read_dataset, read_image
from uavdemo.evaluation.rescore import slice_of, slice_scores
from uavdemo.evaluation.shipped_results import load_shipped, results_path
from uavdemo.metrics import store
from uavdemo.models.card import read_card, shipped_models, weights_path
from uavdemo.models.limits import LOWEST_CONFIDENCE


@pytest.fixture
def rescored(tmp_path, monkeypatch):
    install_stand_ins(tmp_path, monkeypatch)
    assert load_shipped() is None
    assert run_command(monkeypatch, "rescore", "--data", car_park(tmp_path / "park")) == 0


def test_the_cards_and_the_stored_results_get_the_measurements(rescored):
    benchmark, cards = load_shipped()
    assert [card.scores["coco"]["map50"] for card in cards.values()] == [0.5, 1]
    assert [model.analyses["visdrone"].ap[0, 0] for model in benchmark.models] == [0.5, 1]
    assert 0.6 < cards["blunt"].confidence < 0.9  # above the vans, which it takes for cars
    assert (cards["sharp"].scores["data"], cards["sharp"].scores["pictures"]) == ("park", 12)
    assert cards["sharp"].scores["latency_ms"] > 0
    assert benchmark.statistics.sizes.tolist() == [[0, 0, 5, 7, 0], [0, 0, 30, 0, 0]]
    assert benchmark.statistics.centres.sum() == 42


def test_results_of_other_weights_are_not_shown(rescored):
    weights_path("blunt").write_text("trained further")
    benchmark, _ = load_shipped()
    assert [model.name for model in benchmark.models] == ["sharp"]
    assert benchmark.notes[0].startswith("blunt: Its stored results are missing or out of date")


def test_results_on_other_pictures_are_not_mixed_in(rescored, tmp_path, monkeypatch):
    run_command(monkeypatch, "rescore", "--data", car_park(tmp_path / "few", 3), "--model", "sharp")
    assert list(load_shipped()[1]) == ["blunt"]


def test_results_of_another_format_are_refused(rescored, monkeypatch):
    monkeypatch.setattr(store, "FORMAT", 2)
    with pytest.raises(InputError, match="its format is 1, not 2"):
        store.load(results_path("sharp"))


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_card_agrees_with_its_stored_results(name):
    benchmark, cards = load_shipped()
    analyses = benchmark.models[benchmark.model_index(name)].analyses
    for protocol, analysis in analyses.items():
        stated = cards[name].scores[protocol]
        np.testing.assert_allclose(analysis.ap[0], [stated["map50"], stated["map50_95"]], atol=1e-5)
    assert (len(benchmark.pictures), cards[name].confidence) == (548, analyses["coco"].confidence)


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_weights_score_what_their_card_says(shared, name):
    dataset, detector = read_dataset(shared / "data/visdrone"), load(name)
    found = {
        path: detector(read_image(path), LOWEST_CONFIDENCE)
        for path in slice_of(dataset).annotations
    }
    stated = read_card(name).scores
    # On so few pictures, another runtime's rounding alone can move a score by half a point.
    margin = 0.003 if detector.runtime_name == stated["runtime"] else 0.01
    assert slice_scores(dataset, found) == pytest.approx(stated["slice"], abs=margin)
