"""A gradient method's map of some detections, for any detector that has a torch network."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from uavdemo.errors import InputError
from uavdemo.explain.heat import Grid, Heat
from uavdemo.explain.options import OCCLUSION, spelled
from uavdemo.explain.passes import Passes, Target
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import NetworkDetector

if TYPE_CHECKING:  # Occlusion needs no torch, and these do
    from uavdemo.explain.cam.hooked import HookedReader
    from uavdemo.explain.cam.network import NetworkReader


def reader_of(detector: Detector) -> "NetworkReader | HookedReader | None":
    from uavdemo.explain.cam.hooked import HookedReader
    from uavdemo.explain.cam.network import NetworkReader

    if isinstance(detector, NetworkDetector):
        return NetworkReader(detector)
    model = detector.differentiable()
    return HookedReader(model) if model else None


def layers_of(detector: Detector) -> list[str]:
    """The default comes first. A model that cannot give gradients has none."""
    try:
        reader = reader_of(detector)
    except InputError:
        return []
    return reader.layers if reader else []


def choose_layer(detector: Detector, name: str | None, called: str = "") -> str:
    """`called` is the model's name in a comparison, which tells it from a namesake."""
    called = called or detector.name
    if not (reader := reader_of(detector)):
        raise InputError(
            f"{called} gives no gradients, so it has a map only for one object at a time, "
            f"by {OCCLUSION}"
        )
    layers = reader.layers
    if layer := spelled(name or layers[0], layers):
        return layer
    raise InputError(f"{called} has no layer {name}; it has {', '.join(layers)}")


def cam(passes: Passes, targets: Sequence[Target], method: str, layer: str) -> Heat:
    """Each target in the pass that gave it. A tile without one is not run, and stays cold."""
    from uavdemo.explain.cam.methods import GRADIENT_FREE, heat_of

    reader, grids = reader_of(passes.detector), []
    assert reader
    for tile in dict.fromkeys(each.tile for each in targets):
        own = [each for each in targets if each.tile == tile]
        reading = reader.read(passes, own, layer, gradients=method != GRADIENT_FREE)
        if levels := [heat_of(level, method) for level in reading.levels]:
            grids.append(Grid.of(levels, reading.extent, tile))
    return Heat(passes.size, tuple(grid for grid in grids if grid.cells.any()))
