"""Starting a narrow network from a wider, trained one whose layers have the same names.

Each layer keeps the parent's most useful channels. From the first layer to the last, its kernel is
then fitted by least squares to give those channels from what the narrow network feeds it, which
makes up for the channels that were dropped and for a change of activation.
"""

from collections import defaultdict
from contextlib import ExitStack
from functools import cache, partial
from typing import NamedTuple

import torch
from scipy.linalg import lapack
from torch import Tensor, nn
from torch.nn import functional

from uavdemo.models.network import Network
from uavdemo.models.registry import find_architecture
from uavdemo.yolo_parts import C2f, Conv

CELLS = 256  # of each picture's map, at which layers are compared
RIDGE = 0.01


class Observed(NamedTuple):
    """A parent's layer at the sampled cells, a row each."""

    outputs: Tensor  # before the activation
    effects: Tensor  # after it, centred, and scaled by each channel's sway over the detections


def can_prune(architecture: str, parent: str) -> bool:
    """Only YOLOv8's own blocks are fitted; those of the papers have weights of other kinds."""
    ours, theirs, plain = (
        find_architecture(name).build(1).state_dict() for name in (architecture, parent, "yolov8n")
    )
    return ours.keys() == theirs.keys() == plain.keys() and all(
        len(tensor) <= len(theirs[name]) for name, tensor in ours.items() if tensor.ndim
    )


def prune(network: Network, parent: Network, batches: list[Tensor]) -> None:
    """Overwrites the weights of `network`. `batches` are pictures of one size."""
    observed = _observe(parent.fused(), batches)
    layers, originals = _layers(network), _layers(parent)
    kept = _choose_channels(network, observed)
    with torch.no_grad(), ExitStack() as hooks:
        for name, layer in layers.items():
            wanted = observed[name].outputs[:, kept[name]]
            fit = partial(_fit, wanted, _kernel(originals[name]).weight.std())
            hooks.enter_context(layer.register_forward_pre_hook(fit))
        network.eval()(torch.cat(batches))


def _layers(network: Network) -> dict[str, nn.Module]:
    """Each Conv with its norm and activation, and each bare convolution."""
    modules = dict(network.named_modules())
    return {
        name: module
        for name, module in modules.items()
        if isinstance(module, Conv | nn.Conv2d)
        and not isinstance(modules[name.rpartition(".")[0]], Conv)
    }


def _kernel(layer: nn.Module) -> nn.Conv2d:
    return layer.conv if isinstance(layer, Conv) else layer  # type: ignore[return-value]


@cache
def _cells(height: int, width: int) -> tuple[Tensor, Tensor]:
    order = torch.randperm(height * width, generator=torch.Generator().manual_seed(0))[:CELLS]
    return order // width, order % width


def _sample(maps: Tensor) -> Tensor:
    rows, columns = _cells(*maps.shape[2:])
    return maps.detach()[:, :, rows, columns].mT.flatten(0, 1)


def _observe(parent: Network, batches: list[Tensor]) -> dict[str, Observed]:
    outputs: dict[str, list[Tensor]] = defaultdict(list)
    sway: dict[str, list[Tensor]] = defaultdict(list)

    def note_output(name: str, _: nn.Module, __: object, maps: Tensor) -> None:
        outputs[name].append(_sample(maps))

    def note_sway(name: str, _: nn.Module, __: object, maps: Tensor) -> None:
        maps.register_hook(lambda gradient: sway[name].append(gradient.square().mean((0, 2, 3))))

    layers = _layers(parent)
    for name, layer in layers.items():
        _kernel(layer).register_forward_hook(partial(note_output, name))
        layer.register_forward_hook(partial(note_sway, name))
    for pictures in batches:
        logits = parent(pictures.clone().requires_grad_())
        # Random signs measure how far a channel moves the outputs, where there is an object.
        presence = logits.classes.detach().sigmoid().amax(2, keepdim=True)
        signs = [presence * torch.randn_like(each) / each.shape[2] ** 0.5 for each in logits]
        torch.autograd.backward(logits, signs)
    observed = {}
    for name, layer in layers.items():
        before = torch.cat(outputs.pop(name))
        after = layer.act(before.clone()) if isinstance(layer, Conv) else before
        scale = torch.stack(sway[name]).mean(0).sqrt()
        observed[name] = Observed(before, (after - after.mean(0)) * scale)
    return observed


def _choose_channels(network: Network, observed: dict[str, Observed]) -> dict[str, Tensor]:
    kept = {
        name: _most_useful(observed[name].effects, _kernel(layer).out_channels)
        for name, layer in _layers(network).items()
    }
    for name, block in network.named_modules():
        if isinstance(block, C2f):
            # It splits its first map in two, and its shortcuts add onto the second half.
            halves = observed[f"{name}.cv1"].effects.chunk(2, 1)
            first, second = (_most_useful(half, block.c) for half in halves)
            kept[f"{name}.cv1"] = torch.cat([first, second + halves[0].shape[1]])
            kept |= {f"{name}.m.{at}.cv2": second for at, unit in enumerate(block.m) if unit.add}
    return kept


def _most_useful(effects: Tensor, count: int) -> Tensor:
    """Pivoted Cholesky takes next the channel that adds most to those already taken."""
    if count == effects.shape[1]:
        return torch.arange(count)
    _, order, *_ = lapack.dpstrf((effects.T @ effects).numpy(), tol=0)
    return torch.from_numpy(order[:count] - 1).long().sort().values


def _fit(wanted: Tensor, spread: Tensor, layer: nn.Module, inputs: tuple[Tensor]) -> None:
    """`spread` is that of the parent's kernel, which the learning rate was chosen for."""
    conv = _kernel(layer)
    patches = _patches(inputs[0], conv)
    mean, deviation = patches.mean(0), patches.std(0) + 1e-3
    patches = (patches - mean) / deviation
    gram = patches.T @ patches / len(patches)
    gram.diagonal().add_(RIDGE)
    weights = torch.linalg.solve(gram, patches.T @ wanted / len(patches))
    fitted_deviation = (patches @ weights).std(0)
    weights = weights.T / deviation
    if isinstance(layer, Conv):
        scale = spread / weights.std(1).clamp(min=1e-12)
        weights *= scale[:, None]
        norm = layer.bn
        norm.get_buffer("running_mean").copy_(weights @ mean)
        variance = norm.get_buffer("running_var").copy_((fitted_deviation * scale).square())
        norm.weight.copy_((variance + norm.eps).sqrt() / scale)
        norm.bias.copy_(wanted.mean(0))
    else:
        conv.get_parameter("bias").copy_(wanted.mean(0) - weights @ mean)
    conv.weight.copy_(weights.view(conv.weight.shape))


def _patches(maps: Tensor, conv: nn.Conv2d) -> Tensor:
    """What the kernel reads at each sampled cell of its output."""
    side, stride = conv.kernel_size[0], conv.stride[0]
    windows = functional.pad(maps, (side // 2,) * 4).unfold(2, side, stride).unfold(3, side, stride)
    rows, columns = _cells(*windows.shape[2:4])
    return windows[:, :, rows, columns].transpose(1, 2).flatten(0, 1).flatten(1)
