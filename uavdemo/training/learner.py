"""One model in training: its network, loss, optimisers and averaged weights."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from uavdemo.hardware import fast_dtype
from uavdemo.models.network import Network
from uavdemo.training.criteria import OWN_LOSS, Forward, OurCriterion, OwnCriterion
from uavdemo.training.crops import Batch
from uavdemo.training.graphs import GraphedStep
from uavdemo.training.loss import LOSS_NAMES
from uavdemo.training.mimicry import Student
from uavdemo.training.optimisers import make_optimisers
from uavdemo.training.recipe import Recipe
from uavdemo.training.trainee import Trainee, starting_network

GRADIENT_LIMIT = 10.0


class Learner:
    def __init__(
        self,
        trainee: Trainee,
        classes: list[str],
        recipe: Recipe,
        device: torch.device,
        compiled: bool = False,
        samples: Iterable[Tensor] = (),
        teacher: str | None = None,
    ) -> None:
        """`samples` are batches of pictures, on which a trainee is pruned. It mimics `teacher`."""
        self.trainee, self.recipe, self.device = trainee, recipe, device
        self.network = starting_network(trainee, classes, recipe, samples).to(device)
        self.network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        if recipe.freeze_norms:
            _freeze_norms(self.network)
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._start = [t.clone() for t in _float_state(self.network) if recipe.keep_start]
        self._criterion: OwnCriterion | OurCriterion = (
            OwnCriterion(self.network, recipe)
            if trainee.box_loss == OWN_LOSS
            else OurCriterion(self.network, trainee.box_loss, recipe, device)
        )
        self._trained = self.network
        if teacher:
            assert isinstance(self.network, Network)
            self._trained = Student(self.network, teacher, classes, recipe, device)
        self._dtype = fast_dtype(device)
        self._rate = torch.tensor(recipe.rate, device=device)
        self._loss_sums = torch.zeros(len(LOSS_NAMES), device=device)
        self._optimisers = make_optimisers(self._trained, recipe, self._rate, self._dtype)
        self._tracked = [_float_state(network) for network in (self.average, self.network)]
        self._average_share = torch.zeros((), device=device)

        self._forward: Forward = self._trained
        self._step: Callable[[Batch], None] = self._update
        if distributed.is_initialized():
            # Some of paper B's ablations keep layers that feed nothing.
            self._forward = DistributedDataParallel(self._trained, find_unused_parameters=True)
        elif device.type == "cuda" and self._criterion.capturable:
            self._step = GraphedStep(self._update)
        self._compiled = torch.compile(self._forward, dynamic=False) if compiled else self._forward

    def step(self, batch: Batch, number: int, progress: float) -> None:
        """Learn from one batch. On a GPU this only queues the work."""
        self._rate.fill_(self.recipe.rate * self.recipe.rate_factor(progress))
        self._average_share.fill_(1 - min(self.recipe.ema, number / (number + 9)))
        self._criterion.set_progress(progress)
        self._step(batch)

    def _update(self, batch: Batch) -> None:
        count, _, height, width = batch.pictures.shape
        # The short finish, at another size, would not repay compiling again.
        forward = self._compiled if (width, height) == self.recipe.crop else self._forward
        self._trained.zero_grad()
        mixed = self._dtype != torch.float32

        def in_mixed_precision(inputs: Any) -> Any:
            with torch.autocast(self.device.type, torch.bfloat16, mixed, cache_enabled=False):
                return forward(inputs)

        losses = self._criterion(in_mixed_precision, batch)
        processes = distributed.get_world_size() if distributed.is_initialized() else 1
        # Ultralytics' scale, which SGD's rate expects.
        (losses.sum() * count * processes).backward()
        nn.utils.clip_grad_norm_(self._trained.parameters(), GRADIENT_LIMIT, foreach=True)
        for optimiser in self._optimisers:
            optimiser.step()
        with torch.no_grad():
            self._loss_sums += losses
            # torch's public averaging takes a fixed share, and a CUDA graph needs a tensor.
            gaps = torch._foreach_sub(self._tracked[1], self._tracked[0])
            torch._foreach_mul_(gaps, self._average_share)
            torch._foreach_add_(self._tracked[0], gaps)

    @torch.no_grad()
    def result(self) -> nn.Module:
        """The averaged weights. Part of the way back to the start, they forget less."""
        if not self.recipe.keep_start:
            return self.average
        blend = copy.deepcopy(self.average)
        for tensor, start in zip(_float_state(blend), self._start, strict=True):
            tensor.lerp_(start, self.recipe.keep_start)
        return blend

    def take_losses(self) -> Tensor:
        """The sums of the three losses since the last call."""
        sums = self._loss_sums.clone()
        self._loss_sums.zero_()
        return sums

    def is_finite(self) -> bool:
        return bool(nn.utils.get_total_norm(self._tracked[1]).isfinite())

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts()]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts(), states, strict=True):
            if isinstance(part, torch.optim.Optimizer):
                # Settings stay ours: the run may have moved to another kind of device.
                state = state | {"param_groups": part.state_dict()["param_groups"]}
            part.load_state_dict(state)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self._rate  # loading made a copy

    def _parts(self) -> list[Any]:
        return [self._trained, self.average, self._criterion.state, *self._optimisers]


def _freeze_norms(network: nn.Module) -> None:
    """A few crops give noisy statistics, unlike those that the network will run with."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


def _float_state(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
