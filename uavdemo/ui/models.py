"""The detectors that all tabs and visitors share, and the lists to choose them from."""

import re
import shutil
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import gradio as gr

from uavdemo.comparison import LOWEST_SCORE  # noqa: F401
from uavdemo.errors import InputError
from uavdemo.models.card import Card, read_card, shipped_models
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import is_stored, scratch_folder, storage_root

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

DEFAULT_MODELS = ("yolov8n", "spdc-yolo-n")
# One threshold for both default models: the mean of those at which each does best.
_BEST = [read_card(name).confidence for name in DEFAULT_MODELS if name in shipped_models()]
DEFAULT_CONFIDENCE = round(fmean(_BEST or [Card.confidence]), 2)
_UPLOADED = re.compile(r"upload:([0-9a-f]{32}/[^/\\]+\.safetensors)")
_loading = threading.Lock()


def get_detector(key: str, settings: Settings) -> "Detector":
    """The detector for a shipped name, an uploaded checkpoint's key or, locally, a path."""
    source = model_source(key, settings)
    with _loading:
        if source in shipped_models():
            return _shipped(source)
        return _own(source, Path(source).stat().st_mtime_ns)


def load_all(settings: Settings) -> None:
    """ZeroGPU takes only the models that are on its device before the server starts."""
    for name in shipped_models():
        get_detector(name, settings)


def model_source(key: str, settings: Settings) -> str:
    """The name or checkpoint path behind a key, if this app may open it."""
    if key in shipped_models():
        return key
    if uploaded := _UPLOADED.fullmatch(key or ""):
        path = storage_root() / uploaded[1]
        if not path.is_file():
            raise InputError(f"{path.name}: the upload has expired; add it again")
        return str(path)
    path = Path(key or "").expanduser()
    if settings.hosted or not path.is_file():
        raise InputError(f"{key}: no such model; choose one of {', '.join(shipped_models())}")
    if is_stored(path):
        raise InputError(f"{path.name}: an uploaded file cannot be opened by its path")
    return str(path)


def store_checkpoint(files: Sequence[Path]) -> str:
    """Keep uploaded weights beside their card, and return their key."""
    by_suffix = {file.suffix.lower(): file for file in files}
    if len(files) != 2 or set(by_suffix) != {".safetensors", ".json"}:
        raise InputError(
            f"{', '.join(file.name for file in files)}: upload one .safetensors file together"
            " with its .json card. A .pt file can run code, so it is never taken as an upload"
        )
    weights = scratch_folder() / f"{by_suffix['.safetensors'].stem}.safetensors"
    for suffix, file in by_suffix.items():
        shutil.copyfile(file, weights.with_suffix(suffix))
    return f"upload:{weights.parent.name}/{weights.name}"


def model_picker(label: str, value: str, **options: Any) -> gr.Dropdown:
    """A list of the shipped models. Its value is a key for `get_detector`."""
    names = shipped_models()
    chosen = value if value in names else None
    return gr.Dropdown(names, value=chosen, label=label, filterable=False, **options)


def pick(key: str, others: Sequence[str] = ()) -> Any:
    """The update that sets a picker to `key`, listing it and `others` after the shipped models."""
    keys = dict.fromkeys([*shipped_models(), *others, key])
    return gr.update(choices=[(Path(each).name, each) for each in keys], value=key)


def _load(source: str, _changed_at: int = 0) -> "Detector":
    from uavdemo.inference.detector import load

    return load(source)


# Apart, so that visitors' own models never push out the shipped ones.
_shipped = lru_cache(maxsize=None)(_load)
_own = lru_cache(maxsize=3)(_load)
