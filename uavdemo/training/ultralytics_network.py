"""An architecture in one of Ultralytics' yaml files: building it, and saving it as they do."""

import copy
import re
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import nn

from uavdemo.errors import InputError
from uavdemo.files import DRAFT, replacing
from uavdemo.inference.adapters.foreign import HOW_TO_TRUST, blamed_on, importable
from uavdemo.layers.head import BINS
from uavdemo.models.card import EMBEDDED_CARD, Card, card_json
from uavdemo.yolo_parts import Conv, ultralytics

_tasks = ultralytics.nn.tasks
_PLAIN_ACTIVATION = re.compile(r"(torch\.)?nn\.\w+\([\d., ]*\)")  # Ultralytics evaluates it


def is_yaml(model: str) -> bool:
    return Path(model).suffix.lower() in (".yaml", ".yml")


def build(path: str, classes: list[str], trust: bool = False) -> Any:
    """From random weights. `path` is the user's file, or the name of one of Ultralytics'."""
    with blamed_on(path, "is not an architecture that Ultralytics can build"):
        try:
            config = _tasks.yaml_model_load(Path(path).expanduser())
        except FileNotFoundError:
            raise InputError(f"{path}: no such file, here or among Ultralytics' own") from None
        own = _own_layers(config, path, trust)
        queries = config["head"][-1][2] == "RTDETRDecoder"
        kind = _tasks.RTDETRDetectionModel if queries else _tasks.DetectionModel
        # It looks layers up among its own names, and may leave another default activation behind.
        with patch.dict(vars(_tasks), own), patch.object(Conv, "default_act", Conv.default_act):
            model: Any = kind(config | {"nc": len(classes)}, verbose=False)
    if not queries and (task := _tasks.guess_model_task(model)) != "detect":
        raise InputError(f"{path}: is for the task '{task}'; only detectors can be trained")
    model.names, model.nc = dict(enumerate(classes)), len(classes)
    return model


def fits_our_loss(model: Any) -> bool:
    """Whether its head is YOLOv8's: one set of anchors, with a distribution for each side."""
    head = model.model[-1]
    single = getattr(head, "one2one_cv2", None) is None
    return isinstance(head, ultralytics.nn.modules.Detect) and single and head.reg_max == BINS


def save(model: Any, card: Card, path: Path) -> None:
    settings = {"task": "detect", "imgsz": card.input_size, EMBEDDED_CARD: card_json(card)}
    checkpoint = {"model": copy.deepcopy(model).cpu().half(), "train_args": settings}
    with replacing(path, DRAFT) as draft:
        torch.save(checkpoint | {"version": ultralytics.__version__}, draft)


def _own_layers(config: dict[str, Any], path: str, trust: bool) -> dict[str, type]:
    """The classes that the file names as `module.Class`."""
    names = {row[2] for row in config["backbone"] + config["head"]}
    own = sorted(name for name in names if not _is_stock(name))
    activation = str(config.get("activation") or "nn.SiLU()")
    if unknown := [name for name in own if "." not in name]:
        raise InputError(
            f"{path}: Ultralytics has no layer {unknown[0]}. Name one of your own with its "
            f"module, as in my_layers.{unknown[0]}"
        )
    code = own if _PLAIN_ACTIVATION.fullmatch(activation) else [*own, activation]
    if code and not trust:
        raise InputError(f"{path}: needs {', '.join(code)}, which runs code. {HOW_TO_TRUST}")
    with importable(Path.cwd(), Path(path).expanduser().absolute().parent):
        parts = {name: name.rpartition(".") for name in own}
        return {name: getattr(import_module(at), kind) for name, (at, _, kind) in parts.items()}


def _is_stock(name: str) -> bool:
    kind = getattr(_tasks, name, None)
    is_layer = isinstance(kind, type) and issubclass(kind, nn.Module)
    return is_layer or name.startswith(("nn.", "torchvision.ops."))
