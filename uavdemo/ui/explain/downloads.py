"""The explanations on show, as files. No model runs again."""

import zipfile
from collections.abc import Sequence
from typing import TYPE_CHECKING

import gradio as gr
import numpy as np

from uavdemo.errors import InputError
from uavdemo.explain.options import COLOUR_MAPS, choose
from uavdemo.turns import turn
from uavdemo.ui.explain import work
from uavdemo.ui.explain.state import ExplainState, Scene, is_current
from uavdemo.ui.handlers import plain_errors
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import file_url, scratch_folder, zipped
from uavdemo.ui.turns import room
from uavdemo.ui.uploads import room_for

if TYPE_CHECKING:
    from uavdemo.explain.explanation import Explanation

ARRAY_BYTES = 8  # for each pixel: a map in float32, and a copy while it is made


@plain_errors()
def figures(settings: Settings, state: ExplainState, event: gr.EventData) -> str:
    """The address of a zip of figures with the screen's zoom, colours, opacity and boxes."""
    from uavdemo.explain.files import figure_files
    from uavdemo.render.heat import Look

    scene, name, shown = _on_show(state)
    colour_map = choose(event.colour_map, COLOUR_MAPS, "colour map")
    look = Look(colour_map, min(max(float(event.opacity), 0), 1), bool(event.boxes))
    (folder := scratch_folder() / "heatmaps").mkdir()
    assert scene.setup.picture
    with room_for(scene.setup.picture, settings), turn():
        image = work.read(scene.setup, settings)
        for part, explanation in shown.items():
            view = _within(event.views[part], scene.shape)
            chosen = shown.get("object") if part == "whole" else None
            for file, content in figure_files(explanation, image, name, look, view, chosen).items():
                (folder / file).write_bytes(content)
    return file_url(zipped(folder))


@plain_errors()
def arrays(state: ExplainState) -> str:
    """The address of a zip of each map as `uavdemo.heatmap` gives it."""
    from uavdemo.explain.files import array_names

    scene, name, shown = _on_show(state)
    path = scratch_folder() / "uavdemo-heatmap-arrays.zip"
    with (
        room(ARRAY_BYTES * scene.shape[0] * scene.shape[1], name),
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for explanation in shown.values():
            for stem, answer in array_names(explanation, name).items():
                with turn(), archive.open(f"{stem}.npy", "w") as file:
                    np.save(file, answer.heat.array())
    return file_url(path)


def _on_show(state: ExplainState) -> tuple[Scene, str, dict[str, "Explanation"]]:
    if not (state.scene and state.scene.setup.picture):
        raise InputError("the server has lost these maps; open the picture again")
    parts = {
        "whole": (state.whole, state.whole_query),
        "object": (state.object, state.object_query),
    }
    shown = {
        name: part.explanation
        for name, (part, query) in parts.items()
        if part and is_current(part, query)
    }
    if not shown:
        raise InputError("the maps are not ready yet")
    return state.scene, state.scene.setup.picture.stem, shown


def _within(view: Sequence[float], shape: tuple[int, int]) -> tuple[int, int, int, int]:
    """At least one pixel of the picture."""
    left, top = np.clip(np.rint(view[:2]), 0, np.subtract(shape, 1)).astype(int).tolist()
    right, bottom = np.clip(np.rint(view[2:]), (left + 1, top + 1), shape).astype(int).tolist()
    return left, top, right, bottom
