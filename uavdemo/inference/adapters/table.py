"""Which adapter opens what. Each is imported when it is needed, with its library."""

import re
from collections.abc import Callable
from typing import NamedTuple

from uavdemo.errors import InputError
from uavdemo.inference.adapters.foreign import existing_file
from uavdemo.inference.base import Detector
from uavdemo.models.names import split_script


class Request(NamedTuple):
    model: str
    runtime: str | None
    trust: bool
    bounded: bool


def open_foreign(model: str, runtime: str | None, trust: bool, bounded: bool) -> Detector | None:
    """None if no adapter is for it."""
    for pattern, adapter in ADAPTERS.items():
        if re.fullmatch(pattern, model, re.IGNORECASE | re.DOTALL):
            return adapter(Request(model, runtime, trust, bounded))
    return None


def _transformers(request: Request) -> Detector:
    from uavdemo.inference.adapters.transformers_model import TransformersDetector

    _only_on("torch", request)
    return TransformersDetector(request.model.partition(":")[2], request.trust)


def _ultralytics(request: Request) -> Detector:
    from uavdemo.inference.adapters.ultralytics_model import UltralyticsDetector

    return UltralyticsDetector(existing_file(request.model), request.runtime, request.trust)


def _onnx(request: Request) -> Detector:
    from uavdemo.inference.adapters.onnx_model import open_onnx

    _only_on("onnxruntime", request)
    return open_onnx(existing_file(request.model), request.bounded)


def _script(request: Request) -> Detector:
    from uavdemo.inference.adapters.function import from_script

    path, name = split_script(request.model)
    return from_script(existing_file(path), name, request.trust)


def _only_on(runtime: str, request: Request) -> None:
    if request.runtime not in (None, runtime):
        raise InputError(f"{request.model}: runs only on {runtime}, not on {request.runtime}")


ADAPTERS: dict[str, Callable[[Request], Detector]] = {
    r"(?-i:hf):.*": _transformers,
    r".*\.pt": _ultralytics,
    r".*\.onnx": _onnx,
    r".*\.py(:\w+)?": _script,
}
