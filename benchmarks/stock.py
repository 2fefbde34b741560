"""Stock Ultralytics at its best, with our YOLOv8 weights, so that both find the same boxes."""

import ctypes
import platform
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.processes import python
from uavdemo.hardware import fit_threads
from uavdemo.inference.runtimes import choose_runtime
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.models.network import Network
from uavdemo.yolo_parts import ultralytics

OWN_MODEL = "Your own YOLOv8n `.pt`"
# Each of glibc's settings: its number for mallopt, and its value.
_KEPT_MEMORY = {"TRIM_THRESHOLD": (-1, 2_000_000_000), "MMAP_MAX": (-4, 0)}


def as_stock_model(network: Network, architecture: str, classes: list[str]) -> Any:
    """An Ultralytics DetectionModel with the weights of an unfused yolov8n or yolov8s."""
    from ultralytics.nn.tasks import DetectionModel

    stock: Any = DetectionModel(f"{architecture}.yaml", nc=len(classes), verbose=False)
    parts: Any = network
    layers: list[Any] = [layer for stage in parts.backbone.stages for layer in stage]
    layers += [node.block for node in reversed(parts.neck.top_down)]
    layers += [layer for node in parts.neck.bottom_up for layer in (node.down, node.block)]
    layers += [network.head.box_towers, network.head.class_towers]
    *body, head = (layer for layer in stock.model if list(layer.parameters()))
    for ours, theirs in zip(layers, [*body, head.cv2, head.cv3], strict=True):
        theirs.load_state_dict(ours.state_dict())
    stock.names = dict(enumerate(classes))
    return stock.eval()


@cache
def stock_file(model: str, folder: Path) -> Path:
    """A shipped YOLOv8 as the .pt that Ultralytics would have written."""
    network, card = load_checkpoint(model)
    settings = {"task": "detect", "imgsz": card.input_size}
    stock = as_stock_model(network, card.architecture, card.classes)
    torch.save({"model": stock, "train_args": settings}, path := folder / f"stock-{model}.pt")
    return path


def openvino_export(file: Path, shape: tuple[int, int]) -> Path | None:
    """Ultralytics' own OpenVINO export at its defaults, wherever we run on OpenVINO too."""
    if choose_runtime(None, calibrated=False) != "openvino":
        return None
    import uavdemo.inference.openvino_import  # noqa: F401  (first, to keep its telemetry off)

    return stock_export(file, shape, "openvino")


@cache
def stock_export(file: Path, shape: tuple[int, int], kind: str) -> Path:
    copy = shutil.copyfile(file, file.with_stem(f"{file.stem}-{shape[1]}x{shape[0]}"))
    with _keeping_threads(), warnings.catch_warnings(action="ignore"):
        return Path(ultralytics.YOLO(copy).export(format=kind, imgsz=shape))


def stock_call(path: Path, image: np.ndarray, **settings: Any) -> Callable[[], object]:
    bgr, model = np.ascontiguousarray(image[..., ::-1]), ultralytics.YOLO(path, task="detect")
    call = partial(model.predict, bgr, verbose=False, **settings)
    with _keeping_threads():
        call()
    return call


def yolo_command(*arguments: object) -> None:
    """`yolo`, with every core and glibc's memory, and without OpenVINO's telemetry."""
    script = (
        "import sys; sys.modules['openvino_telemetry'] = None; import ultralytics.cfg; "
        f"ultralytics.utils.torch_utils.NUM_THREADS = {fit_threads()}; ultralytics.cfg.entrypoint()"
    )
    variables = {f"MALLOC_{name}_": str(value) for name, (_, value) in _KEPT_MEMORY.items()}
    python("-c", script, *arguments, **variables)


def keep_memory() -> None:
    """Else glibc gives memory back after each call, which can cost stock a quarter more time."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _KEPT_MEMORY.values():
            ctypes.CDLL(None).mallopt(parameter, value)


@contextmanager
def _keeping_threads() -> Iterator[None]:
    """Ultralytics gives up a core when it starts, and it is to have them all."""
    threads = fit_threads()
    yield
    torch.set_num_threads(threads)
