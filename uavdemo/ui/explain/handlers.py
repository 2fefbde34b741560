"""What the tab's controls do. Each changes the state at once, and `refresh` then catches up."""

from dataclasses import replace
from pathlib import Path

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.data.pictures import picture_size
from uavdemo.explain.options import METHODS, choose
from uavdemo.ui.explain.state import Choice, ExplainState, Setup
from uavdemo.ui.handoffs import ExplainHandoff
from uavdemo.ui.models import DEFAULT_MODELS

HIGHEST_THRESHOLD = 0.95
PREDICTION_FILE = "predictions:"  # its value in a model picker


def open_picture(state: ExplainState, picture: str | Path) -> None:
    picture_size(picture)  # a file that is no picture waits for no model
    keys = (key or usual for key, usual in zip(state.setup.keys, DEFAULT_MODELS, strict=True))
    state.setup = Setup(Path(picture), tuple(keys), state.setup.size)
    state.handed = state.own_thresholds = state.choice = None


def open_handoff(state: ExplainState, handoff: ExplainHandoff) -> None:
    state.setup = Setup(handoff.picture, handoff.keys, handoff.comparison.size)
    state.handed = handoff
    state.own_thresholds = tuple(handoff.comparison.thresholds.values())
    state.slider = min(max(round(min(state.own_thresholds), 2), LOWEST_SCORE), HIGHEST_THRESHOLD)
    state.choice = None if handoff.object_id is None else Choice(object_id=handoff.object_id)
    state.own_models = list(dict.fromkeys([*state.own_models, *filter(None, handoff.keys)]))


def set_model(side: int, state: ExplainState, key: str) -> None:
    if key != PREDICTION_FILE:
        keys = (key if at == side else old for at, old in enumerate(state.setup.keys))
        state.setup, state.own_thresholds = replace(state.setup, keys=tuple(keys)), None


def set_size(state: ExplainState, size: int | None) -> None:
    state.setup = replace(state.setup, size=size or None)


def set_threshold(state: ExplainState, value: object) -> None:
    """Half-typed numbers come too, and so does a value that the server has set itself."""
    is_valid = isinstance(value, int | float) and LOWEST_SCORE <= value <= HIGHEST_THRESHOLD
    if is_valid and value != state.slider:
        state.slider, state.own_thresholds = float(value), None  # type: ignore[arg-type]


def set_map(state: ExplainState, class_name: str, method: str, layer: str) -> None:
    state.class_name, state.layer = class_name, layer
    state.method = choose(method, METHODS, "method")


def choose_object(state: ExplainState, point: list[float] | None, object_id: int | None) -> None:
    place = (float(point[0]), float(point[1])) if point else None
    number = None if object_id is None else int(object_id)
    state.choice = Choice(place, number) if place or number is not None else None


def apply_remedy(state: ExplainState, side: int, index: int) -> None:
    advice = state.object and state.object.explanation.answers[side].advice
    for remedy in advice.remedies[index : index + 1] if advice else ():
        if remedy.size != state.setup.size:
            set_size(state, remedy.size)
        else:
            state.slider, state.own_thresholds = remedy.threshold, None
