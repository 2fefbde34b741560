"""The range of the numbers that each convolution reads, which running in int8 needs."""

import hashlib
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from uavdemo.boxes import Letterbox
from uavdemo.errors import InputError
from uavdemo.files import digest, replacing
from uavdemo.inference.graph import FromBytes
from uavdemo.layers.dcnv2 import OffsetPredictor
from uavdemo.layers.dyhead import DCNv4Attention
from uavdemo.layers.ppa import PatchBranch
from uavdemo.models.card import weights_path
from uavdemo.models.network import Network

FORMAT = 1
Ranges = dict[str, np.ndarray]  # by module name: each input channel's least, greatest and mean
# Offsets need their precision. In the other two, changing to int8 and back costs what it saves.
_STAY_FLOAT = (OffsetPredictor, DCNv4Attention, PatchBranch)


@torch.no_grad()
def measure_ranges(network: Network, images: Iterable[np.ndarray], long_side: int) -> Ranges:
    """For a fused network, over pictures like those that it will see."""
    module = FromBytes(network)
    seen: dict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        cells = inputs[0].permute(0, 2, 3, 1).flatten(0, 2)
        if len(cells) > 1:  # a gate reads one cell, the mean of its map
            seen[name].append(torch.stack([cells.amin(0), cells.amax(0), cells.mean(0)]))

    for name, conv in _worth_rounding(module.network).items():
        conv.register_forward_pre_hook(partial(note, name))
    for image in images:
        pixels = Letterbox(image.shape[1], image.shape[0], long_side).apply(image)
        module(torch.from_numpy(pixels[None]))
    pictures = {name: np.stack(each, 1) for name, each in seen.items()}
    return {
        name: np.stack([least.min(0), greatest.max(0), mean.mean(0)])
        for name, (least, greatest, mean) in pictures.items()
    }


def fingerprint(ranges: Ranges) -> str:
    return hashlib.sha256(b"".join(ranges[name].tobytes() for name in sorted(ranges))).hexdigest()


def ranges_path(model: str | Path) -> Path:
    return weights_path(model).with_suffix(".int8.npz")


def save_ranges(ranges: Ranges, model: str | Path) -> None:
    weights = digest(weights_path(model))
    with replacing(ranges_path(model)) as draft:
        np.savez_compressed(draft, allow_pickle=False, format=FORMAT, weights=weights, **ranges)


def read_ranges(model: str | Path) -> Ranges | None:
    """None unless these very weights were calibrated."""
    path = ranges_path(model)
    if not path.exists():
        return None
    try:
        with np.load(path) as stored:
            ranges = dict(stored)
        if (version := ranges.pop("format").item()) != FORMAT:
            raise ValueError(f"its format is {version}, not {FORMAT}")
        return ranges if ranges.pop("weights").item() == digest(weights_path(model)) else None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: not a calibration that this version reads ({error}); delete it"
        ) from None


def _worth_rounding(network: nn.Module) -> dict[str, nn.Conv2d]:
    spared = {
        part
        for block in network.modules()
        if isinstance(block, _STAY_FLOAT)
        for part in block.modules()
    }
    return {
        name: conv
        for name, conv in network.named_modules()
        if isinstance(conv, nn.Conv2d)
        and conv not in spared
        and conv.groups == 1
        and conv.out_channels > 1
    }
