"""An architecture's size, counted as the papers count it."""

import json
from pathlib import Path
from typing import NamedTuple

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.models.registry import ARCHITECTURES, find_architecture

PAPER_SIDE = 640  # GFLOPs are quoted for a square of this side
COUNTED_SIDE = 128  # the work grows with the area, so a small input is enough
_MEASURED = Path(__file__).with_name("sizes.json")  # `python -m uavdemo.models.size` writes it


class Size(NamedTuple):
    parameters: int
    flops: int  # of convolutions and matrix products, for a square of `COUNTED_SIDE`


def stored_size(name: str) -> Size | None:
    """For 10 classes, as it was last measured. Reading it needs no torch."""
    stored = json.loads(_MEASURED.read_bytes()).get(name)
    return Size(*stored) if stored else None


def measure_size(name: str) -> Size:
    from uavdemo.models.flops import count_flops
    from uavdemo.models.network import count_parameters

    network = find_architecture(name).build(len(VISDRONE_CLASSES)).fuse()
    return Size(count_parameters(network), count_flops(network))


def architecture_size(name: str) -> tuple[int, float]:
    """Parameters, and GFLOPs at 640×640, for 10 classes."""
    parameters, flops = stored_size(name) or measure_size(name)
    return parameters, gflops_at(PAPER_SIDE, flops)


def gflops_at(side: int, counted_flops: int) -> float:
    return round(counted_flops * (side / COUNTED_SIDE) ** 2 / 1e9, 2)


if __name__ == "__main__":
    lines = (f'  "{name}": {list(measure_size(name))}' for name in ARCHITECTURES)
    _MEASURED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
