import functools

import pytest

from tests.spotter import card
from uavdemo.comparison.run import run_models
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.options import Question
from uavdemo.inference.detector import NetworkDetector, load


@pytest.fixture(scope="session")
def street():
    return read_image(STREET.picture)


@pytest.fixture(scope="session")
def untrained(lively_network):
    """`untrained(architecture)` is a detector at 192 px, for what holds whatever the weights."""

    @functools.cache
    def build(architecture):
        own_card = card(architecture, map(str, range(10)), 192, architecture)
        return NetworkDetector(lively_network(architecture), own_card, "torch")

    return build


@pytest.fixture(scope="session")
def pair():
    """The two n models, on the default runtime."""
    return [load("yolov8n"), load("spdc-yolo-n")]


@pytest.fixture(scope="session")
def ask():
    """`ask(detectors, image, point=…)` gives each model's answer, with its advice."""

    def answers(detectors, image, conf=None, size=None, truth=None, **question):
        explainer = Explainer(run_models(image, detectors, conf, size, truth), detectors, image)
        return explainer.with_advice(explainer.explain(Question(**question))).answers

    return answers
