"""The steps that run models or take gradients. On ZeroGPU what they take and give must pickle."""

from functools import partial
from typing import TYPE_CHECKING, Any

from uavdemo.data.pictures import picture_size, read_image
from uavdemo.errors import InputError
from uavdemo.turns import turn
from uavdemo.ui.explain.state import Query, Scene, Setup
from uavdemo.ui.gpu import ZERO_GPU, on_gpu
from uavdemo.ui.models import get_detector
from uavdemo.ui.settings import Settings

if TYPE_CHECKING:
    import numpy as np

    from uavdemo.comparison.comparison import Comparison
    from uavdemo.explain.explainer import Explainer
    from uavdemo.explain.explanation import Explanation
    from uavdemo.explain.passes import Target
    from uavdemo.inference.base import Detector


def _seconds(asked: Setup | Query, *_: Any) -> int:
    setup = asked if isinstance(asked, Setup) else asked.scene.setup
    width, height = picture_size(setup.picture) if setup.picture else (0, 0)
    return 20 + width * height // 4_000_000


def scene_of(
    setup: Setup, handed: "Comparison | None", before: Scene | None, settings: Settings
) -> Scene:
    """Other models, or another size, keep the labels and class rules of the same picture."""
    from uavdemo.explain.cam.maps import layers_of
    from uavdemo.explain.explainer import classes_of
    from uavdemo.ui.layers import browser_layers

    assert setup.picture
    image = read(setup, settings)
    before = before if before and before.setup.picture == setup.picture else None
    comparison = handed or _compare(setup, before.comparison if before else None, settings)
    for name, found in comparison.detections.items():
        settings.limits.check(name, len(found), settings.limits.boxes, "boxes")
    detectors = [each for each in _detectors(setup, settings) if each]
    classes, layers = classes_of(comparison, detectors), list(map(layers_of, detectors))
    with turn():
        images = before.images if before else browser_layers(setup.picture, image)
    return Scene(setup, comparison, (image.shape[1], image.shape[0]), images, classes, layers)


def explain_whole(query: Query, settings: Settings) -> "Explanation":
    """Gradients are taken on the CPU, tile after tile, for longer than a GPU is lent."""
    if not ZERO_GPU:
        return explain(query, settings)
    from uavdemo.ui.explain.zero_gpu import cam_off_gpu

    tiled = any(size and size.tiled for size in query.scene.comparison.input_sizes.values())
    targets = _targets(query, settings) if tiled else None
    keys = {get_detector(key, settings): key for key in query.scene.setup.keys if key}
    explainer = _explainer(query, settings, cam=partial(cam_off_gpu, keys, settings))
    return explainer.explain(query.question, targets)


@on_gpu(_seconds)
def explain(query: Query, settings: Settings) -> "Explanation":
    return _explainer(query, settings).explain(query.question)


@on_gpu(_seconds)
def add_advice(query: Query, explanation: "Explanation", settings: Settings) -> "Explanation":
    return _explainer(query, settings).with_advice(explanation)


@on_gpu(_seconds)
def add_evidence(query: Query, explanation: "Explanation", settings: Settings) -> "Explanation":
    return _explainer(query, settings).with_evidence(explanation)


def read(setup: Setup, settings: Settings) -> "np.ndarray":
    assert setup.picture
    if not setup.picture.exists():
        raise InputError(f"{setup.picture.name}: the upload has expired; open it again")
    return read_image(setup.picture, settings.limits.pixels)


@on_gpu(_seconds)
def _targets(query: Query, settings: Settings) -> dict[str, list["Target"]]:
    return _explainer(query, settings).targets(query.question)


@on_gpu(_seconds)
def _compare(setup: Setup, before: "Comparison | None", settings: Settings) -> "Comparison":
    from uavdemo.comparison import LOWEST_SCORE
    from uavdemo.comparison.replay import Replay
    from uavdemo.comparison.run import run_models

    files = list(before.detections.items()) if before else []
    detectors = [
        detector or Replay(files[side][0], [], files[side][1])
        for side, detector in enumerate(_detectors(setup, settings))
    ]
    labels = (before.truth, before.class_map) if before else (None, None)
    lowest = before.lowest if before else LOWEST_SCORE
    return run_models(read(setup, settings), detectors, lowest, setup.size, *labels)


def _detectors(setup: Setup, settings: Settings) -> list["Detector | None"]:
    return [None if key is None else get_detector(key, settings) for key in setup.keys]


def _explainer(query: Query, settings: Settings, **options: Any) -> "Explainer":
    from uavdemo.explain.explainer import Explainer

    setup, comparison = query.scene.setup, query.scene.comparison.at(query.thresholds)
    return Explainer(comparison, _detectors(setup, settings), read(setup, settings), **options)
