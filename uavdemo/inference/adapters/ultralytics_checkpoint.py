"""Unpickling an Ultralytics `.pt`. It runs code of the file's choosing only if that is trusted."""

import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn, serialization

from uavdemo.errors import InputError, brief
from uavdemo.inference.adapters.foreign import HOW_TO_TRUST, blamed_on, importable
from uavdemo.yolo_parts import ultralytics

_STANDARD = ("builtins", "collections", "numpy", "pathlib", "torch", "torchvision")
_NOT_A_CHECKPOINT = "not a whole Ultralytics checkpoint"
_unpickling = threading.Lock()  # the list of safe classes and the import path are the process's


class Checkpoint(NamedTuple):
    model: Any
    settings: dict[str, Any]  # that it was trained with
    has_own_code: bool


def read_checkpoint(path: Path, trust: bool, content: bytes | None = None) -> Checkpoint:
    """From `content`, if the file has been read already."""
    with _unpickling, tempfile.TemporaryDirectory() as folder, blamed_on(path, _NOT_A_CHECKPOINT):
        # Ultralytics drops apostrophes from a path, and downloads what it then does not find.
        (copy := Path(folder, "checkpoint.pt")).write_bytes(
            path.read_bytes() if content is None else content
        )
        needed = sorted(serialization.get_unsafe_globals_in_checkpoint(copy))
        try:
            checkpoint, own_code = _load_safely(copy), False
        except Exception as error:
            if not trust:
                raise InputError(f"{path}: {_why_refused(needed)}") from error
            checkpoint, own_code = _load_trusted(copy, path, needed), True
    model = checkpoint.get("ema") or checkpoint.get("model")
    if not isinstance(model, nn.Module) or not hasattr(model, "names"):
        raise InputError(
            f"{path}: holds no Ultralytics model; bare weights do not say their layers"
        )
    settings = dict(checkpoint.get("train_args") or {})
    return Checkpoint(model.float().eval(), settings, own_code)


def _load_safely(path: Path) -> dict[str, Any]:
    """Rebuilds only Ultralytics' and torch's own classes."""
    before = serialization.get_safe_globals()
    try:
        return ultralytics.nn.tasks.torch_safe_load(path, safe_only=True)[0]
    finally:
        serialization.clear_safe_globals()
        serialization.add_safe_globals(before)


def _why_refused(needed: list[str]) -> str:
    own = [name for name in needed if not _is_stock(name)]
    named = ", ".join(own[:5]) + ", …" * (len(own) > 5) if own else "more than stock layers"
    return f"needs {named}, and loading that runs the file's code. {HOW_TO_TRUST}"


def _is_stock(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    if module.startswith("ultralytics."):
        return hasattr(sys.modules.get(module), attribute)
    return module.partition(".")[0] in _STANDARD


def _load_trusted(copy: Path, path: Path, needed: list[str]) -> dict[str, Any]:
    with importable(Path.cwd(), path.absolute().parent):
        # First, or Ultralytics would install whichever package bears a missing module's name.
        for name in needed:
            if not name.startswith(("ultralytics.", "pathlib.")):
                _import(name, path)
        with blamed_on(path, "cannot be rebuilt with the code that is installed here"):
            return ultralytics.nn.tasks.torch_safe_load(copy, safe_only=False)[0]


def _import(name: str, path: Path) -> None:
    module, _, attribute = name.rpartition(".")
    try:
        getattr(import_module(module), attribute)
    except Exception as error:
        raise InputError(
            f"{path}: needs {name}, which cannot be imported ({brief(error)}). Install its code, "
            "or work in the folder that holds it"
        ) from error
