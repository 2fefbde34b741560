"""The detectors that all tabs and visitors share, and the lists to choose them from."""

import gc
import os
import re
import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet

import gradio as gr
from cachetools import LRUCache

from uavdemo.errors import InputError
from uavdemo.models.card import Card, read_card, shipped_models
from uavdemo.models.names import model_name, split_script, unique_names
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import is_stored, scratch_folder, storage_root

if TYPE_CHECKING:
    from uavdemo.inference.base import Detector

DEFAULT_MODELS = ("yolov8n", "spdc-yolo-n")
# One threshold for both default models: the mean of those at which each does best.
_BEST = [read_card(name).confidence for name in DEFAULT_MODELS if name in shipped_models()]
DEFAULT_CONFIDENCE = round(fmean(_BEST or [Card.confidence]), 2)
UPLOAD_HELP = "an .onnx file, or a .safetensors checkpoint with its .json card"
PATH_HELP = "the path of a checkpoint, a .pt or an .onnx, or hf:NAME"
_UPLOADED = re.compile(r"upload:([0-9a-f]{32}/[^/\\]+\.(?:safetensors|onnx))")
_UPLOADS = {frozenset([".safetensors", ".json"]): ".safetensors", frozenset([".onnx"]): ".onnx"}
_HUB = "hf:"
_may_rest: WeakSet["Detector"] = WeakSet()
_offered: list[str] = []  # by whoever started the app
# By process, since a fork may inherit a lock that is held; and by kind, so that a visitor's own
# model never holds up the shipped ones.
_loading: dict[tuple[int, str], threading.Lock] = defaultdict(threading.Lock)


def get_detector(key: str, settings: Settings) -> "Detector":
    """The detector for a shipped name, an upload's key or, locally, whatever `load` takes."""
    if key in shipped_models():
        with _loading[os.getpid(), "shipped"]:
            detector = _shipped(key)
            if key not in DEFAULT_MODELS:
                _may_rest.add(detector)
            return detector
    source, uploaded = model_source(key, settings), bool(_UPLOADED.fullmatch(key))
    trust = settings.trust and not (uploaded or settings.hosted)
    with _loading[os.getpid(), "own"]:
        cache = _visitors if settings.hosted else _own
        asked = source, _changed_at(_file_of(source)), trust, settings.hosted
        detector = cache[asked] = cache.get(asked) or _load(*asked)
        _may_rest.add(detector)
    if uploaded:
        detector.origin = "uploaded"
    return detector


def rest_idle(seconds: float) -> None:
    """A model holds up to 500 MB from its last pass. The default ones stay ready."""
    if sum(detector.rest(seconds) for detector in _may_rest.copy()):
        gc.collect()  # a runtime's caches refer back to it


def offer(keys: Sequence[str], settings: Settings) -> None:
    """List these after the shipped models, once they are seen to load."""
    for key in keys:
        get_detector(key, settings)
    _offered[:] = keys


def load_all(settings: Settings) -> None:
    """For ZeroGPU, whose forks would each load them again on a visitor's quota."""
    for name in shipped_models():
        get_detector(name, settings)


def forget_expired() -> None:
    """An uploaded model leaves memory once its file has gone."""
    with _loading[os.getpid(), "own"]:
        for cache in (_own, _visitors):
            for asked in list(cache):
                if is_stored(path := _file_of(asked[0])) and not path.exists():
                    del cache[asked]


def model_source(key: str, settings: Settings) -> str:
    """What to give `load` for a key, if this app may open it."""
    if key in shipped_models():
        return key
    if uploaded := _UPLOADED.fullmatch(key or ""):
        path = storage_root() / uploaded[1]
        if not path.is_file():
            raise InputError(f"{path.name}: the upload has expired; add it again")
        return str(path)
    if settings.hosted or not key or not (key.startswith(_HUB) or _file_of(key).is_file()):
        raise InputError(f"{key}: no such model; choose one of {', '.join(shipped_models())}")
    if is_stored(_file_of(key)):
        raise InputError(f"{_file_of(key).name}: an uploaded file cannot be opened by its path")
    return key


def store_checkpoint(files: Sequence[Path]) -> str:
    """Keep an uploaded model, and return its key."""
    by_suffix = {file.suffix.lower(): file for file in files}
    if len(by_suffix) < len(files) or not (kind := _UPLOADS.get(frozenset(by_suffix))):
        raise InputError(
            f"{', '.join(file.name for file in files)}: upload {UPLOAD_HELP}. A .pt file can run"
            " code, so it is never taken as an upload; `yolo export format=onnx` converts one"
        )
    weights = scratch_folder() / f"{by_suffix[kind].stem}{kind}"
    for suffix, file in by_suffix.items():
        shutil.copyfile(file, weights.with_suffix(suffix))
    return f"upload:{weights.parent.name}/{weights.name}"


def model_choices(others: Sequence[str] = ()) -> list[tuple[str, str]]:
    """The name and key of each model to list: the app's own, and then `others`."""
    keys = list(dict.fromkeys([*shipped_models(), *_offered, *others]))
    return list(zip(unique_names(map(_listed, keys)), keys, strict=True))


def model_picker(label: str, value: str, **options: Any) -> gr.Dropdown:
    """Its value is a key for `get_detector`."""
    chosen = value if value in shipped_models() else None
    return gr.Dropdown(model_choices(), value=chosen, label=label, filterable=False, **options)


def pick(key: str, others: Sequence[str] = ()) -> Any:
    """The update that sets a picker to `key`, and lists it and `others` too."""
    return gr.update(choices=model_choices([*others, key]), value=key)


class _Listed(NamedTuple):
    name: str
    origin: str


def _listed(key: str) -> _Listed:
    path = Path(key.removeprefix(_HUB))
    folder = path.parent.name
    return _Listed(model_name(path) + path.suffix, "" if ":" in folder else folder)


def _file_of(key: str) -> Path:
    return Path(split_script(key.removeprefix(_HUB))[0]).expanduser()


def _changed_at(path: Path) -> tuple[int, ...]:
    """Of the file, and of the weights, card and int8 ranges that may go with it."""
    beside = (path.parent / f"{path.stem}{end}" for end in (".safetensors", ".json", ".int8.npz"))
    return tuple(each.stat().st_mtime_ns for each in (path, *beside) if each.exists())


def _load(
    source: str, _version: object = None, trust: bool = False, hosted: bool = False
) -> "Detector":
    from uavdemo.inference.detector import load

    return load(source, trust=trust, bounded=hosted)


_shipped = lru_cache(maxsize=None)(_load)
_own, _visitors = LRUCache[tuple, "Detector"](32), LRUCache[tuple, "Detector"](4)
