"""A network as blocks and the paths between them, read off its modules while it runs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from uavdemo.classes import VISDRONE_CLASSES
from uavdemo.layers.cgb import CGBDown
from uavdemo.layers.dyhead import DynamicBlock
from uavdemo.layers.fusion import FusionNode
from uavdemo.layers.pmse import PMSE
from uavdemo.layers.ppa import PPA
from uavdemo.layers.sba import SBA
from uavdemo.models.flops import count_flops
from uavdemo.models.network import count_parameters
from uavdemo.models.registry import find_architecture
from uavdemo.models.size import COUNTED_SIDE, PAPER_SIDE, gflops_at
from uavdemo.yolo_parts import SPPF, C2f, Conv

_KINDS = {
    **{Conv: "Conv", C2f: "C2f", SPPF: "SPPF", CGBDown: "CGB", SBA: "SBA"},
    **{PMSE: "PMSE", FusionNode: "Fusion", DynamicBlock: "DyHead"},
}


@dataclass(frozen=True)
class Block:
    path: str  # of its module
    kind: str
    levels: tuple[int, ...]  # of the pyramid, that it writes to
    channels: int
    sources: frozenset[str]  # the paths of the blocks that it reads
    parameters: int
    gflops: float


def trace_blocks(architecture: str) -> list[Block]:
    """In the order in which they run. The two towers of a level are one block, Detect."""
    network = find_architecture(architecture).build(len(VISDRONE_CLASSES)).fuse()
    calls: dict[str, list[tuple[nn.Module, tuple, list[Tensor], frozenset[str]]]] = {}

    def note(path: str, module: nn.Module, inputs: tuple, output: Any) -> None:
        calls.setdefault(path, []).append((module, inputs, _tensors(output), _sources(inputs)))
        for tensor in _tensors(output):
            vars(tensor)["sources"] = frozenset([path])

    hooks = [module.register_forward_hook(partial(note, path)) for path, module in _find(network)]
    with torch.no_grad(), _Provenance():
        network(torch.zeros(1, 3, COUNTED_SIDE, COUNTED_SIDE))
    for hook in hooks:
        hook.remove()
    blocks = []
    for path, parts in calls.items():
        module, _, outputs, sources = parts[0]
        levels = tuple(round(math.log2(COUNTED_SIDE / each.shape[-1])) for each in outputs)
        channels = sum(each[0].shape[1] for _, _, each, _ in parts)
        parameters = sum(count_parameters(part) for part, *_ in parts)
        flops = sum(count_flops(_Again(part, inputs)) for part, inputs, *_ in parts)
        gflops = gflops_at(PAPER_SIDE, flops)
        blocks.append(Block(path, _kind(module), levels, channels, sources, parameters, gflops))
    return blocks


def _find(module: nn.Module, path: str = "") -> Iterator[tuple[str, nn.Module]]:
    for name, child in module.named_children():
        if name.endswith("_towers"):
            yield from ((f"{path}detect.{at}", tower) for at, tower in child.named_children())
        elif type(child) in _KINDS:
            yield path + name, child
        else:
            yield from _find(child, f"{path}{name}.")


def _kind(module: nn.Module) -> str:
    if any(isinstance(part, PPA) for part in module.modules()):
        return "C2f-PPA"
    return _KINDS.get(type(module), "Detect")


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in _tensors(each)]
    return [value] if isinstance(value, Tensor) else []


def _sources(value: Any) -> frozenset[str]:
    return frozenset().union(*(vars(tensor).get("sources", ()) for tensor in _tensors(value)))


class _Provenance(TorchFunctionMode):
    """Marks each new tensor with the blocks that it was computed from."""

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        for tensor in _tensors(result):
            vars(tensor).setdefault("sources", _sources(args))
        return result


class _Again(nn.Module):
    """Runs a block on the inputs that it had in the network."""

    def __init__(self, block: nn.Module, inputs: tuple) -> None:
        super().__init__()
        self.block, self.inputs = block, inputs

    def forward(self, _picture: Tensor) -> Any:
        return self.block(*self.inputs)
