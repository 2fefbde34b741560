"""One pass of the network, kept so that each further question needs only a part of it again."""

from dataclasses import dataclass

import numpy as np
import torch

from uavdemo.inference.graph import as_input
from uavdemo.inference.tiling import Pass
from uavdemo.models.network import Network, Pyramid


@dataclass(frozen=True)
class Cell:
    """An anchor's place in the head's maps."""

    level: int
    row: int
    column: int


class Forward:
    """The feature maps of one pass, and every anchor's box and scores before threshold and NMS."""

    @torch.inference_mode(False)  # tensors made in a caller's inference mode allow no gradient
    @torch.no_grad()
    def __init__(self, network: Network, image: np.ndarray, tile: Pass, half: bool) -> None:
        """With `half` the network runs in bfloat16; what is kept is float32 either way."""
        self.network, self.tile, self.half = network, tile, half
        self.letterbox, head = tile.letterbox, network.head
        self.pixels = self.letterbox.apply(tile.crop(image))
        with self.precision():
            neck = network.neck(self.run_backbone())
            refined = refine(network, neck)
            box_logits, class_logits = (each[0] for each in head.read(list(refined.values())))
        self.head_input = {level: features.float() for level, features in refined.items()}
        self.neck = {
            level: self.head_input[level] if neck[level] is features else neck[level].float()
            for level, features in refined.items()
        }

        anchors = head.anchors(*self.letterbox.input_shape)
        boxes = head.decode(box_logits, anchors).numpy()
        self.boxes = self.letterbox.to_picture(boxes) + np.array(tile.region[:2] * 2, np.float32)
        self.scores = class_logits.float().sigmoid().numpy()

    @property
    def nbytes(self) -> int:
        pyramids = self.neck, self.head_input
        maps = {id(features): features for pyramid in pyramids for features in pyramid.values()}
        arrays = self.pixels, self.boxes, self.scores
        return sum(each.nbytes for each in maps.values()) + sum(each.nbytes for each in arrays)

    def precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self.half)

    def run_backbone(self) -> Pyramid:
        """Its maps are not kept: they are most of a pass's memory, and few questions need them."""
        return self.network.backbone(as_input(self.pixels[None]))

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """…×2 points, from the network's pixels to the picture's."""
        return points / self.letterbox.scale[:2] + self.tile.region[:2]

    def cell(self, anchor: int) -> Cell:
        for level, features in self.head_input.items():
            rows, columns = features.shape[2:]
            if anchor < rows * columns:
                return Cell(level, *divmod(anchor, columns))
            anchor -= rows * columns
        raise IndexError(anchor)


def refine(network: Network, neck: Pyramid) -> Pyramid:
    """What the head's towers read: the neck's maps, after a Dynamic Head block if there is one."""
    levels = network.head.levels
    return dict(zip(levels, network.head.refine([neck[level] for level in levels]), strict=True))
