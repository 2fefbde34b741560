"""What all adapters share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from uavdemo.errors import InputError, brief


@contextmanager
def blamed_on(name: object, what: str = "failed on a picture") -> Iterator[None]:
    """Code that is not ours can fail in any way. The user gets one line, with the cause chained."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name}: {what} ({brief(error)})") from error


def existing_file(model: str) -> Path:
    path = Path(model).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return path


def model_name(path: Path) -> str:
    # Every Ultralytics run's weights are called best; the run's folder tells them apart.
    run = path.absolute().parent.parent.name if path.parent.name == "weights" else ""
    return f"{run}-{path.stem}" if run else path.stem


def origin_of(path: Path) -> str:
    return f"{path.absolute().parent.name} {path.suffix[1:]}".strip()


def measure_gflops(one_pass: Callable[[], object]) -> float | None:
    # The counter knows attention only when it is spelled out as matrix products.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        one_pass()
    return round(counter.get_total_flops() / 1e9, 2) or None
