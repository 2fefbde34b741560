import functools

import pytest

from tests.spotter import card
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.inference.detector import NetworkDetector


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
