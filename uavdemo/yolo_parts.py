"""The one place that imports ultralytics.

Left alone, its import probes the network, writes the user's settings, replaces `Image.open` and
`torch.save`, and turns threading off. Ours does none of that, and leaves it as the user's own code
would have found it. We never call the parts that send analytics or install packages.
"""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import cv2
import platformdirs
import torch
from PIL import Image


class _Online:
    """Stands for Ultralytics' ONLINE, and probes the network only if it is asked."""

    def __bool__(self) -> bool:
        return _is_online()


@cache
def _is_online() -> bool:
    return ultralytics.utils.is_online()


@contextmanager
def _without_side_effects() -> Iterator[None]:
    if "ultralytics" in sys.modules:  # the user's import has had them already
        yield
        return
    chosen = os.environ.get("YOLO_CONFIG_DIR")
    usual = platformdirs.user_config_path("Ultralytics", appauthor=False, roaming=True)
    settings = (Path(chosen, "Ultralytics").expanduser() if chosen else usual) / "settings.json"
    originals = Image.open, torch.save, cv2.getNumThreads()
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, YOLO_OFFLINE="true", YOLO_CONFIG_DIR=scratch),
        patch.object(logging.getLogger("ultralytics"), "disabled", True),
    ):
        (folder := Path(scratch, "Ultralytics")).mkdir()
        with suppress(OSError):
            shutil.copy(settings, folder)
        yield
    Image.open, torch.save = originals[:2]
    cv2.setNumThreads(originals[2])
    _hand_back(settings)


def _hand_back(settings: Path) -> None:
    """Its modules have each taken their own copy of what the import found."""
    found = {"ONLINE": _Online(), "USER_CONFIG_DIR": settings.parent, "SETTINGS_FILE": settings}
    for name, module in list(sys.modules.items()):
        if name.startswith("ultralytics."):
            vars(module).update({key: found[key] for key in found.keys() & vars(module)})
    ultralytics.settings.file = ultralytics.settings.file_path = settings


with _without_side_effects():
    import ultralytics
    import ultralytics.nn.tasks
    from ultralytics.nn.modules import SPPF, C2f, Conv
    from ultralytics.utils.torch_utils import fuse_conv_and_bn

__all__ = ["SPPF", "C2f", "Conv", "fuse_conv_and_bn", "ultralytics"]
