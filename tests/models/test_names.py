from dataclasses import replace
from types import SimpleNamespace as Model

from hypothesis import given
from hypothesis import strategies as st

from uavdemo.models.card import Training, budget_warning
from uavdemo.models.names import file_name, unique_names

RUN = Training("VisDrone", 1616, "fast", "ciou", 46_849_064_960, 1, 1, "GPU", "abc")


def model(name, origin=None, **changes):
    return Model(name=name, origin=origin, training=replace(RUN, **changes))


def test_only_namesakes_gain_their_origin_or_a_number():
    models = [model("n"), model("n", "tuned"), model("N"), model("s", "tuned")]
    assert unique_names(models) == ["n", "n (tuned)", "N (2)", "s"]


@given(st.lists(st.sampled_from(["a", "A", "a (2)", "a/b", "a_b", "", "..", "x" * 200])))
def test_no_two_models_share_a_folder(names):
    folders = [file_name(name).casefold() for name in unique_names(map(model, names))]
    assert len(set(folders)) == len(names)
    assert not any("/" in folder or folder.startswith(".") for folder in folders)


def test_namesakes_with_unequal_budgets_are_warned_of():
    warning = budget_warning([model("n"), model("n", "mine", pixels_seen=1000)])
    assert "n: 46.8 billion pixels" in warning and "n (mine): 1,000 pixels" in warning


def test_nearly_equal_budgets_are_not_warned_of():
    assert budget_warning([model("n"), model("s", pixels_seen=45_869_957_120)]) is None


def test_an_unknown_budget_is_called_unknown():
    foreign = Model(name="best", training=None)
    warning = budget_warning([model("n"), foreign])
    assert warning.startswith("Unknown training") and "best: an unknown budget" in warning
    assert budget_warning([foreign, foreign]) is None
