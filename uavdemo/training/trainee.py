"""A model to be trained, and the weights that it starts from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from uavdemo.errors import InputError
from uavdemo.layers.head import BINS
from uavdemo.metrics.class_names import ClassMap
from uavdemo.models.card import read_card
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.models.network import Network
from uavdemo.models.registry import find_architecture
from uavdemo.training import ultralytics_network
from uavdemo.training.pruning import prune
from uavdemo.training.recipe import Recipe


@dataclass(frozen=True)
class Trainee:
    """A model to train, under the name that its checkpoint will have."""

    name: str
    architecture: str
    box_loss: str
    start: str | None = None  # the checkpoint to fine-tune or, if it is a wider one, to prune
    title: str | None = None  # its card's name, if not that of its files
    trust: bool = False  # whether a yaml's own layers may run

    @property
    def is_ultralytics(self) -> bool:
        return ultralytics_network.is_yaml(self.architecture)

    @property
    def file_name(self) -> str:
        return self.name + (".pt" if self.is_ultralytics else ".safetensors")

    @property
    def is_pruned(self) -> bool:
        return self.start is not None and read_card(self.start).architecture != self.architecture

    @property
    def is_fine_tune(self) -> bool:
        return self.start is not None and not self.is_pruned


def starting_network(
    trainee: Trainee, classes: list[str], recipe: Recipe, samples: Iterable[Tensor] = ()
) -> nn.Module:
    """Pruning takes `samples`, batches of pictures. A resumed run has none, and needs none."""
    torch.manual_seed(recipe.seed)
    if trainee.is_ultralytics:
        model = ultralytics_network.build(trainee.architecture, classes, trainee.trust)
        _check_crops(recipe, int(model.stride.max()), trainee.name)
        if recipe.small_box_prior and ultralytics_network.fits_our_loss(model):
            _start_with_small_boxes(model.model[-1].cv2)
        return model
    network = find_architecture(trainee.architecture).build(len(classes))
    for module in network.modules():
        if isinstance(module, nn.Dropout2d):
            module.p = recipe.dropout
    if trainee.start is None:
        if recipe.small_box_prior:
            _start_with_small_boxes(network.head.box_towers)
    elif not trainee.is_pruned:
        _take_weights(network, classes, trainee.start)
    elif batches := [batch.cpu() for batch in samples]:
        parent = find_architecture(read_card(trainee.start).architecture).build(len(classes))
        _take_weights(parent, classes, trainee.start)
        prune(network, parent, batches)
    return network


def _check_crops(recipe: Recipe, stride: int, name: str) -> None:
    if any(side % stride for side in (*recipe.crop, *recipe.finish_crop)):
        raise InputError(f"{name}: needs a crop and a finish_crop in multiples of {stride}")


@torch.no_grad()
def _start_with_small_boxes(box_towers: Iterable[Any]) -> None:
    """From YOLOv8's start, boxes 15 cells wide, a tiny object gets almost no gradient."""
    for tower in box_towers:
        tower[-1].bias.copy_(-0.6 * torch.arange(BINS).repeat(4))


@torch.no_grad()
def _take_weights(network: Network, classes: list[str], checkpoint: str) -> None:
    """Copy all that fits. A class keeps its output if the checkpoint knows its name."""
    trained, card = load_checkpoint(checkpoint)
    old_rows = torch.from_numpy(ClassMap().indices(classes, card.classes))
    known = old_rows >= 0
    class_outputs = set(network.head.class_outputs().parameters())
    old_state = trained.state_dict()
    for key, tensor in network.state_dict(keep_vars=True).items():
        old = old_state[key]
        if tensor not in class_outputs:
            if old.shape == tensor.shape:
                tensor.copy_(old)
        elif old.shape[1:] == tensor.shape[1:]:
            tensor[:] = old.mean(0)  # any object at all: a better start than noise
            tensor[known] = old[old_rows[known]]
