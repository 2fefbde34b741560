"""Parallelised patch-aware attention, from HCF-Net, as SPDC-YOLO puts it inside C2f."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from uavdemo.layers.resize import global_mean, mean_over
from uavdemo.yolo_parts import C2f, Conv


class PatchBranch(nn.Module):
    """Describes each patch by a few channel means and weighs it by its likeness to a prompt."""

    def __init__(self, width: int, patch: int) -> None:
        super().__init__()
        self.patch = patch
        self.describe = nn.Sequential(
            nn.Linear(patch**2, width // 2), nn.LayerNorm(width // 2), nn.Linear(width // 2, width)
        )
        self.prompt = nn.Parameter(torch.randn(width))
        self.transform = nn.Parameter(torch.eye(width))
        self.project = nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        pooled = functional.avg_pool2d(features, self.patch, ceil_mode=True).permute(0, 2, 3, 1)
        tokens = self._tokens(pooled)
        tokens = tokens * tokens.softmax(3)
        direction = functional.normalize(tokens, dim=3, eps=1e-6)  # float16 has no 1e-12
        likeness = direction @ functional.normalize(self.prompt, dim=0)
        tokens = (tokens * likeness.clamp(0, 1).unsqueeze(3)) @ self.transform
        # A 1×1 conv commutes with resizing, and is cheaper before it.
        coarse = self.project(tokens.permute(0, 3, 1, 2))
        fine = functional.interpolate(coarse, scale_factor=float(self.patch), mode="bilinear")
        if torch.jit.is_tracing() or fine.shape != features.shape:  # a trace serves every size
            fine = fine[:, :, : features.shape[2], : features.shape[3]]
        return fine.to(features.dtype)

    def _tokens(self, pooled: Tensor) -> Tensor:
        if not torch.jit.is_tracing():
            return self.describe(pooled.unflatten(3, (self.patch**2, -1)).mean(4))
        # A runtime is slow at such short means, so they go into the weights that read them.
        describe: Any = self.describe
        first, norm, last = describe
        run = last.out_features // self.patch**2
        spread = (first.weight / run).unsqueeze(2).expand(-1, -1, run).flatten(1)
        return last(norm(functional.linear(pooled, spread, first.bias)))


class PPA(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.skip = Conv(width, width, act=False)
        self.chain = nn.ModuleList(Conv(width, width, 3) for _ in range(3))
        self.patches = nn.ModuleList(PatchBranch(width, patch) for patch in (2, 4))
        kernel = int((math.log2(width) + 1) / 2) | 1
        self.channel_gate = nn.Conv1d(1, 1, kernel, padding="same", bias=False)
        self.spatial_gate = nn.Conv2d(2, 1, 7, padding=3)
        self.dropout = nn.Dropout2d(0.1)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, features: Tensor) -> Tensor:
        total = skip = self.skip(features)
        for conv in self.chain:
            features = conv(features)
            total = total + features
        for branch in self.patches:
            total = total + branch(skip)
        channel_means = global_mean(total).flatten(1).unsqueeze(1)
        total = total * self.channel_gate(channel_means).sigmoid().transpose(1, 2).unsqueeze(3)
        summary = torch.cat([mean_over(total, (1,)), total.amax(1, keepdim=True)], 1)
        total = total * self.spatial_gate(summary).sigmoid()
        return functional.silu(self.norm(self.dropout(total)))


def c2f_ppa(in_width: int, width: int, units: int, shortcut: bool = False) -> C2f:
    """C2f with PPA for each bottleneck. PPA has no residual, whatever `shortcut` says."""
    block = C2f(in_width, width, units)
    block.m = nn.ModuleList(PPA(width // 2) for _ in range(units))
    return block
