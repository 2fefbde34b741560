"""What a detector may be asked for. Without torch, so that a wrong request is refused at once."""

from uavdemo.boxes import SIDE_MULTIPLE
from uavdemo.errors import InputError
from uavdemo.models.card import LARGEST_INPUT

# Below this a score is noise, and every anchor would enter NMS. AP is measured down to it.
LOWEST_CONFIDENCE = 0.001
# Second guesses at an object score less than this, so from here up it has one box.
SECOND_GUESS_CEILING = 0.2


def check_confidence(conf: float | None) -> float:
    if conf is None or not 0 <= conf <= 1:
        raise InputError(f"confidence {conf}: must be from 0 to 1")
    return conf


def check_size(size: int) -> int:
    if not SIDE_MULTIPLE <= size <= LARGEST_INPUT:
        raise InputError(f"size {size}: must be from {SIDE_MULTIPLE} to {LARGEST_INPUT}")
    return int(size)
