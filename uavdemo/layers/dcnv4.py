"""DCNv4's weightless core (3×3, stride 1), in plain torch or through the official kernel."""

import importlib.util
import os

import torch
from torch import Tensor

from uavdemo.errors import InputError
from uavdemo.layers.sampling import sample_taps

TAPS = 9
CENTRE_MASK = 2 * TAPS + 4


def control_width(groups: int = 1) -> int:
    """Offsets and masks for every group, padded as the official kernel needs."""
    return -(-3 * TAPS * groups // 8) * 8


def tap_points(control: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One group's nine taps: how far right and down of the output position, and their masks."""
    control = control.float()
    tap = torch.arange(TAPS, device=control.device)
    right = control[..., 0 : 2 * TAPS : 2] + (tap // 3 - 1)  # taps run down each column
    down = control[..., 1 : 2 * TAPS : 2] + (tap % 3 - 1)
    return right, down, control[..., 2 * TAPS : 3 * TAPS]


def dcnv4(values: Tensor, control: Tensor, groups: int = 1) -> Tensor:
    """N×H×W×C values, sampled as the N×H×W×D control tensor says."""
    if values.is_cuda and not torch.compiler.is_compiling() and _official_is_asked_for():
        return official_dcnv4(values, control, groups)
    return plain_dcnv4(values, control, groups)


def plain_dcnv4(values: Tensor, control: Tensor, groups: int = 1) -> Tensor:
    if groups == 1:
        return sample_taps(values, *tap_points(control))
    pairs = zip(values.chunk(groups, 3), control.split(3 * TAPS, 3), strict=False)
    return torch.cat([plain_dcnv4(*pair) for pair in pairs], 3)


def official_dcnv4(values: Tensor, control: Tensor, groups: int = 1) -> Tensor:
    from DCNv4.functions import DCNv4Function

    kernel, stride, padding, dilation = (3, 3), (1, 1), (1, 1), (1, 1)
    offset_scale, batch_step, remove_centre = 1.0, 256, 0
    # Its backward pass knows no bfloat16.
    tensors = values.float().contiguous(), control.float().contiguous()
    sampled = DCNv4Function.apply(
        *tensors, *kernel, *stride, *padding, *dilation,
        groups, values.shape[3] // groups, offset_scale, batch_step, remove_centre,
    )  # fmt: skip
    return sampled.to(values.dtype)


def _official_is_asked_for() -> bool:
    """Never by default: its results have not been compared with ours on any GPU."""
    asked = os.environ.get("UAVDEMO_DCNV4") == "official"
    if asked and importlib.util.find_spec("DCNv4") is None:
        raise InputError("UAVDEMO_DCNV4=official needs `pip install --no-build-isolation DCNv4`")
    return asked
