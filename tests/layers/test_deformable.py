import importlib.util
import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import deform_conv2d

from uavdemo.errors import InputError
from uavdemo.layers.dcnv2 import DeformConv
from uavdemo.layers.dcnv4 import control_width, dcnv4, official_dcnv4, plain_dcnv4


def slow_dcnv4(values, control, groups):
    """The definition, one sample at a time."""
    batch, height, width, channels = values.shape
    run = channels // groups
    outputs = []
    for n, y, x, group in itertools.product(*map(range, (batch, height, width, groups))):
        own = control[n, y, x, 27 * group :]
        total = 0 * values[n, y, x, :run] * own[0]
        for tap in range(9):
            at_x = x + tap // 3 - 1 + own[2 * tap]
            at_y = y + tap % 3 - 1 + own[2 * tap + 1]
            top, left = math.floor(at_y.item()), math.floor(at_x.item())
            for row, column in itertools.product((top, top + 1), (left, left + 1)):
                if 0 <= row < height and 0 <= column < width:
                    share = (1 - (at_y - row).abs()) * (1 - (at_x - column).abs())
                    value = values[n, row, column, group * run : (group + 1) * run]
                    total = total + own[18 + tap] * share * value
        outputs.append(total)
    return torch.stack(outputs).view(values.shape)


def values_and_gradients(operator, *inputs):
    inputs = [tensor.detach().clone().requires_grad_() for tensor in inputs]
    output = operator(*inputs)
    probe = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
    return output, torch.autograd.grad(output, inputs, probe.to(output.device))


def test_worked_example():
    values = torch.arange(1.0, 10).view(1, 3, 3, 1)
    control = torch.zeros(1, 3, 3, 32)
    control[..., [2, 3, 19]] = torch.tensor([0.5, 0.25, 2])
    expected = [[1.75, 4.5, 6.5], [4.75, 10.5, 12.5], [5.25, 11.25, 12.75]]
    assert dcnv4(values, control)[0, ..., 0].tolist() == expected


@pytest.mark.parametrize(("groups", "height", "width"), [(1, 3, 5), (2, 4, 2), (1, 1, 1)])
def test_dcnv4_follows_its_definition(groups, height, width):
    torch.manual_seed(0)
    inputs = (
        torch.randn(2, height, width, 4),
        1.5 * torch.randn(2, height, width, control_width(groups)),
    )
    torch.testing.assert_close(
        values_and_gradients(lambda *pair: dcnv4(*pair, groups), *inputs),
        values_and_gradients(lambda *pair: slow_dcnv4(*pair, groups), *inputs),
        atol=1e-4,
        rtol=1e-4,
    )


def test_an_installed_kernel_is_used_only_when_asked_for(monkeypatch):
    class OnCuda(torch.Tensor):
        is_cuda = True

    inputs = torch.zeros(1, 4, 4, 8).as_subclass(OnCuda), torch.zeros(1, 4, 4, 32)
    monkeypatch.setattr("uavdemo.layers.dcnv4.official_dcnv4", lambda *_: "official")
    monkeypatch.setattr("uavdemo.layers.dcnv4.plain_dcnv4", lambda *_: "ours")
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: True)
    monkeypatch.delenv("UAVDEMO_DCNV4", raising=False)
    assert dcnv4(*inputs) == "ours"
    monkeypatch.setenv("UAVDEMO_DCNV4", "official")
    assert dcnv4(*inputs) == "official"
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="--no-build-isolation"):
        dcnv4(*inputs)


@pytest.mark.skipif(
    not (torch.cuda.is_available() and importlib.util.find_spec("DCNv4")),
    reason="needs a GPU and the official DCNv4 package",
)
def test_dcnv4_matches_the_official_kernel():
    torch.manual_seed(0)
    inputs = torch.randn(2, 16, 24, 128).cuda(), torch.randn(2, 16, 24, 32).cuda()
    torch.testing.assert_close(
        values_and_gradients(plain_dcnv4, *inputs),
        values_and_gradients(official_dcnv4, *inputs),
        atol=1e-3,
        rtol=1e-3,
    )


@pytest.mark.parametrize("offset", [1e30, -1e30, math.inf, math.nan])
def test_a_wild_offset_spoils_its_own_position_at_most(offset):
    control = torch.zeros(1, 2, 2, 32)
    control[..., 22] = 1
    control[0, 0, 0, 8:10] = offset
    first, *others = dcnv4(torch.ones(1, 2, 2, 1), control).flatten().tolist()
    assert others == [1, 1, 1]
    assert math.isnan(first) if math.isnan(offset) else first == 0


@given(st.integers(1, 7), st.integers(1, 7), st.sampled_from([1, 2]), st.integers(0, 1000))
def test_dcnv2_matches_torchvision(rows, columns, stride, seed):
    torch.manual_seed(seed)
    conv = DeformConv(4, stride)
    kernel = conv.kernel.weight.detach().view(4, 3, 3, 4).permute(0, 3, 1, 2)

    def oracle(features, control):
        offsets, masks = control[:, :18], control[:, 18:].sigmoid()
        return deform_conv2d(features, offsets, kernel, None, stride, 1, mask=masks)

    inputs = (
        torch.randn(2, 4, rows * stride, columns * stride),
        2 * torch.randn(2, 27, rows, columns),
    )
    torch.testing.assert_close(
        values_and_gradients(conv, *inputs),
        values_and_gradients(oracle, *inputs),
        atol=1e-4,
        rtol=1e-4,
    )
