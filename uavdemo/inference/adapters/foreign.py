"""What all adapters share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uavdemo.errors import InputError, brief

HOW_TO_TRUST = "If you trust the file, add --trust to the command (in Python, trust=True)"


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


@contextmanager
def importable(*folders: Path) -> Iterator[None]:
    """Unlike the script that made a model, our command does not import from where it runs."""
    added = [each for each in dict.fromkeys(map(str, folders)) if each not in sys.path]
    sys.path += added
    try:
        yield
    finally:
        sys.path[:] = [each for each in sys.path if each not in added]


def measure_gflops(one_pass: Callable[[], object]) -> float | None:
    """None if the pass fails, as it does in a model that is built for another size."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    counter = FlopCounterMode(display=False)
    with suppress(Exception):
        # The counter knows attention only when it is spelled out as matrix products.
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), counter:
            one_pass()
        return round(counter.get_total_flops() / 1e9, 2) or None
    return None
