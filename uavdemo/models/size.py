"""An architecture's size, counted as the papers count it."""

import json
from pathlib import Path

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.models.registry import ARCHITECTURES, find_architecture

PAPER_SIDE = 640  # GFLOPs are quoted for a square of this side
COUNTED_SIDE = 128  # the work grows with the area, so a small input is enough
_MEASURED = Path(__file__).with_name("sizes.json")  # `python -m uavdemo.models.size` writes it


def architecture_size(name: str) -> tuple[int, float]:
    """What `measure_architecture` gives, without its seconds of torch if it was written down."""
    parameters, gflops = json.loads(_MEASURED.read_bytes()).get(name) or measure_architecture(name)
    return parameters, gflops


def measure_architecture(name: str) -> tuple[int, float]:
    """Parameters, and GFLOPs of convolutions and matrix products at 640×640, for 10 classes."""
    from uavdemo.models.flops import count_flops
    from uavdemo.models.network import count_parameters

    network = find_architecture(name).build(len(VISDRONE_CLASSES)).fuse()
    return count_parameters(network), gflops_at(PAPER_SIDE, count_flops(network))


def gflops_at(side: int, counted_flops: int) -> float:
    return round(counted_flops * (side / COUNTED_SIDE) ** 2 / 1e9, 2)


if __name__ == "__main__":
    lines = (f'  "{name}": {list(measure_architecture(name))}' for name in ARCHITECTURES)
    _MEASURED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
