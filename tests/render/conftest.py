from dataclasses import replace

import numpy as np
import pytest

from tests.labelled import noisy_predictions
from tests.stand_ins import BlockDetector
from uavdemo.comparison.predictions import Predictions
from uavdemo.evaluation.evaluator import Evaluator
from uavdemo.evaluation.steps import with_bar
from uavdemo.metrics.protocols import COCO
from uavdemo.metrics.results import Run


@pytest.fixture
def scored(monkeypatch):
    """A report on made-up boxes. Each model is a list of (size, milliseconds, noise)."""
    monkeypatch.setattr("uavdemo.metrics.statistics.picture_size", lambda _: (320, 320))
    monkeypatch.setattr(
        "uavdemo.metrics.statistics.read_image", lambda _: np.zeros((8, 8, 3), "u1")
    )

    def score(dataset, models, rules=()):
        runs = [
            [
                Predictions(
                    name,
                    dataset.classes,
                    noisy_predictions(dataset, 0, noise),
                    run=Run(size, False, "torch", "CPU", None, 2_000_000, 8.0, ms, "noon"),
                )
                for size, ms, noise in points
            ]
            for name, points in models.items()
        ]
        report = with_bar(Evaluator(dataset, rules, [each[0] for each in runs]).score(runs, [COCO]))
        cards = {name: replace(BlockDetector(name).card, architecture=name) for name in models}
        return replace(report, cards=cards)

    return score
