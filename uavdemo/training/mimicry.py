"""Distillation on every crop: the student follows a teacher's scores, boxes and features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from uavdemo.errors import InputError
from uavdemo.layers.head import Logits
from uavdemo.metrics.class_names import ClassMap
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.models.network import Network
from uavdemo.training.box_losses import Pair, giou
from uavdemo.training.recipe import Recipe

BOX_GAIN = 4.0  # against the scores' 1


class Lesson(NamedTuple):
    logits: Logits
    losses: Tensor  # to be added to the labels' three


class Student(nn.Module):
    """A network in training, with the layers that turn its features into the teacher's.

    A teacher's level that is finer than any of the student's is folded into the student's finest.
    """

    def __init__(
        self,
        network: Network,
        teacher: str,
        classes: list[str],
        recipe: Recipe,
        device: torch.device,
    ) -> None:
        super().__init__()
        trained, card = load_checkpoint(teacher)
        trained.fuse().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network, self._recipe = network, recipe
        self._teacher = (trained,)  # in a tuple, it is neither trained nor saved
        columns = torch.from_numpy(ClassMap().indices(classes, card.classes)).to(device)
        self._columns, self._known = columns.clamp(min=0), columns >= 0
        self._sources = _sources(network.head.levels, trained.head.levels)
        if not self._sources:
            raise InputError(f"--teacher {teacher}: shares no pyramid level with the student")
        self.adapters = nn.ModuleDict(
            {
                str(theirs): nn.Conv2d(_width(network, place), _width(trained, theirs) * side**2, 1)
                for place, sides in self._sources.items()
                for theirs, side in sides.items()
                if recipe.mimic_features
            }
        )
        for parameter in self.adapters.parameters():
            nn.init.zeros_(parameter)
        self.adapters.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> Lesson:
        [teacher], recipe = self._teacher, self._recipe
        maps = self.network.head_inputs(pictures)
        logits = self.network.head.read(maps)
        boxes, classes = _by_level(self.network, logits, maps, pictures)
        with torch.no_grad():
            taught_maps = teacher.head_inputs(pictures)
            taught = _by_level(teacher, teacher.head.read(taught_maps), taught_maps, pictures)
        sums, errors = pictures.new_zeros(3), []
        for place, sides in self._sources.items():
            box, scores, sure = self._targets(taught, sides)
            entropy = functional.softplus(classes[place]) - classes[place] * scores
            overlap = giou(Pair(boxes[place], box)) * sure.square()
            sums = sums + torch.stack([overlap.sum(), (entropy * self._known).sum(), sure.sum()])
            for theirs, side in sides.items() if recipe.mimic_features else ():
                adapted = self.adapters[str(theirs)](maps[place])
                errors.append(_feature_error(adapted, taught_maps[theirs], side, sure))
        box_loss, class_loss = sums[:2] / sums[2].clamp(min=1) * recipe.mimic_scores
        if errors:
            class_loss = class_loss + torch.stack(errors).mean() * recipe.mimic_features
        return Lesson(logits, torch.stack([BOX_GAIN * box_loss, class_loss, 0 * box_loss]))

    def _targets(
        self, taught: list[list[Tensor]], sides: dict[int, int]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Of the teacher's anchors in each cell: the best box, each class's score, and the top."""
        boxes, logits = (
            torch.cat([_folded(each[theirs], side) for theirs, side in sides.items()], 3)
            for each in taught
        )
        scores = logits[..., self._columns].sigmoid() * self._known
        sure, best = scores.amax(4).max(3)
        box = boxes.gather(3, best[..., None, None].expand(-1, -1, -1, 1, 4))[..., 0, :]
        return box, scores.amax(3), sure


def _sources(ours: list[int], theirs: list[int]) -> dict[int, dict[int, int]]:
    """For each place among the student's levels: the teacher's places, and the strides' ratio."""
    sources: dict[int, dict[int, int]] = {}
    for place, own in enumerate(theirs):
        if (level := max(own, ours[0])) in ours:
            sources.setdefault(ours.index(level), {})[place] = 2 ** (level - own)
    return sources


def _feature_error(adapted: Tensor, taught: Tensor, side: int, sure: Tensor) -> Tensor:
    # Half of the weight lies on objects, which cover little of a picture.
    weight = (sure / sure.sum().clamp(min=1) + 1 / sure.numel()) / 2
    gap = adapted.permute(0, 2, 3, 1).float() - _folded(_standardised(taught), side).flatten(3)
    return (gap.square().mean(3) * weight).sum()


def _width(network: Network, place: int) -> int:
    return network.head.class_towers[place].get_parameter("0.conv.weight").shape[1]


def _by_level(
    network: Network, logits: Logits, maps: list[Tensor], pictures: Tensor
) -> list[list[Tensor]]:
    """Boxes, then class logits: N×H×W×C for each level."""
    boxes = network.head.decode(logits.boxes, network.head.anchors(*pictures.shape[2:]))
    shapes = [each.shape[2:] for each in maps]
    counts = [height * width for height, width in shapes]
    return [
        [
            part.unflatten(1, shape)
            for part, shape in zip(rows.split(counts, 1), shapes, strict=True)
        ]
        for rows in (boxes, logits.classes.float())
    ]


def _folded(cells: Tensor, side: int) -> Tensor:
    """N×H×W×C to N×H/side×W/side×side²×C."""
    squares = cells.unflatten(2, (-1, side)).unflatten(1, (-1, side))
    return squares.transpose(2, 3).flatten(3, 4)


def _standardised(features: Tensor) -> Tensor:
    """N×C×H×W to N×H×W×C, each channel with mean 0 and variance 1."""
    cells = features.permute(0, 2, 3, 1).float()
    variance, mean = torch.var_mean(cells, (0, 1, 2))
    return (cells - mean) * (variance + 1e-3).rsqrt()
