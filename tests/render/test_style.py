from itertools import combinations

import cv2
import numpy as np
import pytest
from PIL import ImageColor

from uavdemo.models.card import shipped_models
from uavdemo.render.style import model_colours

# Linear RGB as each reader sees it (Machado et al., 2009), and the least CIE76 distance.
READERS = {
    "usual": (np.eye(3), 45),
    "green-blind": ([[0.37, 0.86, -0.23], [0.28, 0.67, 0.05], [-0.01, 0.04, 0.97]], 18),
    "red-blind": ([[0.15, 1.05, -0.2], [0.11, 0.79, 0.1], [0, -0.05, 1.05]], 18),
}


@pytest.mark.parametrize(("sight", "least"), READERS.values(), ids=READERS)
@pytest.mark.parametrize(
    "names", [["mine", *shipped_models()[:6], "yours"], [*"abcdefg", "yolov8n"]]
)
def test_any_two_of_eight_models_can_be_told_apart(names, sight, least):
    colours = np.array([ImageColor.getrgb(each) for each in model_colours(names).values()]) / 255
    seen = (colours**2.2 @ np.transpose(sight)).clip(0, 1) ** (1 / 2.2)
    [places] = cv2.cvtColor(np.float32([seen]), cv2.COLOR_RGB2Lab)
    assert min(np.linalg.norm(a - b) for a, b in combinations(places[:8], 2)) > least
