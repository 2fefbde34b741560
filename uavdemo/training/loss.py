"""YOLOv8's loss, with the IoU term chosen by name."""

import torch
from torch import Tensor
from torch.nn import functional

from uavdemo.layers.head import BINS, Grid, Logits
from uavdemo.training.assigner import assign
from uavdemo.training.box_losses import BoxLoss

LOSS_NAMES = ("box", "class", "dfl")


def detection_loss(
    logits: Logits,
    objects: Tensor,
    head: Grid,
    shape: tuple[int, int],
    box_loss: BoxLoss,
    window: int,
) -> Tensor:
    """The three losses before their gains, in float32. `objects` is as in a `Batch`."""
    anchors = head.anchors(*shape)
    boxes = head.decode(logits.boxes.detach(), anchors)
    anchor, quality = assign(boxes, logits.classes, anchors, objects, head.strides, shape, window)
    label, truth = objects[:, 1:2].long().clamp(min=0), objects[:, None, 2:6]

    # Binary cross-entropy, without building its almost empty table of targets.
    class_logits, taught = logits.classes.float(), objects[:, None, 6:]
    if taught.shape[2]:
        wanted = (_rows(class_logits.flatten(0, 1), anchor) * taught).sum(2) * quality
        quality = quality * taught.sum(2).clamp(max=1)  # a doubtful object's box counts for less
    else:
        wanted = _rows(class_logits.flatten(), anchor * class_logits.shape[2] + label) * quality
    classes = functional.softplus(class_logits).sum() - wanted.sum()

    box_logits = _rows(logits.boxes.flatten(0, 1), anchor).float()
    places = anchors[anchor % len(anchors)]
    overlap = box_loss(head.decode(box_logits, places), truth, quality > 0)
    centres, strides = places[..., :2], places[..., 2:]
    distances = torch.cat([centres - truth[..., :2], truth[..., 2:] - centres], 2) / strides
    spread = _distribution_focal(box_logits, distances)
    sums = torch.stack([(overlap * quality).sum(), classes, (spread * quality).sum()])
    return sums / quality.sum().clamp(min=1)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    # Unlike plain indexing, index_select has a backward pass that does not sort.
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)


def _distribution_focal(box_logits: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy against the two bins on either side of each true distance."""
    bins = torch.arange(BINS, device=distances.device)
    targets = (1 - (distances.clamp(0, BINS - 1.01)[..., None] - bins).abs()).relu()
    return -(box_logits.unflatten(2, (4, BINS)).log_softmax(3) * targets).sum(3).mean(2)
