"""What a detector's boxes depend on besides the model: our code, the libraries and the machine."""

import hashlib
import platform
from functools import cache
from importlib.metadata import distributions
from typing import TYPE_CHECKING

from uavdemo.bundled import PACKAGE
from uavdemo.hardware import cpu_features

if TYPE_CHECKING:
    from torch import nn

_SOURCES = ("boxes.py", "yolo_parts.py", "layers/*.py", "models/*.py", "inference/**/*.py")
_LIBRARIES = (
    "numba",
    "numpy",
    "onnxruntime",
    "opencv-python",
    "opencv-python-headless",
    "openvino",
    "supervision",
    "timm",
    "torch",
    "torchvision",
    "transformers",
    "ultralytics",
    "ultralytics-opencv-headless",
)
# Read at import: it is the code that runs, even if the files change later.
_CODE = hashlib.sha256(
    b"".join(path.read_bytes() for each in _SOURCES for path in sorted(PACKAGE.glob(each)))
).hexdigest()


def fingerprint_of(*facts: object) -> str:
    return hashlib.sha256(repr((facts, _CODE, _environment())).encode()).hexdigest()


def module_digest(module: "nn.Module") -> str:
    """Of its layers and their weights."""
    digest = hashlib.sha256(repr(module).encode())
    for tensor in module.state_dict().values():
        digest.update(tensor.numpy(force=True).tobytes())
    return digest.hexdigest()


@cache
def _environment() -> list[str]:
    versions = [each.version for name in _LIBRARIES for each in distributions(name=name)]
    return [*versions, platform.machine(), *cpu_features()]
