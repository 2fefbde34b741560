"""A real NetworkDetector whose weights are set by hand, so that every map and verdict is known.

Red in a cell of 8×8 network pixels scores for "car" and green for "van": 255 gives 0.98, 170
gives 0.5 and 128 gives 0.12. Every box is BOX network pixels wide, centred on its cell.
"""

import numpy as np
import torch
from torch import nn

from uavdemo.inference.detector import NetworkDetector
from uavdemo.layers.head import BINS, Head
from uavdemo.models.card import Card, Training
from uavdemo.models.network import Network

BOX = 64
RED, GREEN = (255, 0, 0), (0, 255, 0)


class Cells(nn.Module):
    widths = (3,)

    def forward(self, pictures):
        colours = nn.functional.avg_pool2d(pictures, 8)
        return {3: colours - colours[:, 2:]}  # the grey padding has no colour


def card(name, classes=("car", "van"), input_size=256, architecture="yolov8n"):
    training = Training("none", 0, "fast", "ciou", 1, 0, 0, "none", "none")
    return Card(name, architecture, list(classes), input_size, training)


@torch.no_grad()
def spotter(name="spotter", input_size=256, gain=1.0, box=BOX):
    head = Head({3: 3}, 2)
    network = Network(Cells(), nn.Identity(), head)
    boxes, classes = head.box_towers[0][2], head.class_towers[0]
    boxes.weight.zero_()
    boxes.bias.copy_(50 * (torch.arange(4 * BINS) % BINS == box // 16))
    for conv, scale in zip(classes[:2], (40 * gain, 1), strict=True):
        nn.init.dirac_(conv.conv.weight).mul_(scale)
    nn.init.dirac_(classes[2].weight).mul_(12 / 40)
    classes[2].bias.fill_(-8)
    return NetworkDetector(network, card(name, input_size=input_size), "torch")


def picture(*spots, size=(256, 192)):
    """Black, with each (column, row, colour) filling one cell."""
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for column, row, colour in spots:
        image[8 * row : 8 * row + 8, 8 * column : 8 * column + 8] = colour
    return image


def box_on(column, row):
    x, y = 8 * column + 4, 8 * row + 4
    return x - BOX / 2, y - BOX / 2, x + BOX / 2, y + BOX / 2


def centroid(heat):
    """The x and y of a map's centre of mass; a pixel's centre is at 0.5."""
    return [np.average(np.arange(heat.shape[1 - a]) + 0.5, weights=heat.sum(a)) for a in (0, 1)]
