"""Weights on disk: half-precision safetensors, with the card beside them."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from uavdemo.errors import InputError
from uavdemo.files import DRAFT, replacing
from uavdemo.models.card import Card, read_card, weights_path, write_card
from uavdemo.models.network import Network
from uavdemo.models.registry import find_architecture


def load_checkpoint(model: str | Path) -> tuple[Network, Card]:
    """The unfused float32 network, in eval mode, of a shipped model or a checkpoint's path."""
    path, card = weights_path(model), read_card(model)
    return build_network(path.read_bytes(), card, path), card


def build_network(weights: bytes, card: Card, path: Path) -> Network:
    """From what was read at `path`."""
    network = find_architecture(card.architecture).build(len(card.classes))
    try:
        network.load_state_dict(load(weights))
    except SafetensorError as error:
        raise InputError(f"{path}: not a whole safetensors file ({error})") from None
    except RuntimeError:
        raise InputError(
            f"{path}: these are not the weights of {card.architecture} with "
            f"{len(card.classes)} classes, as the card says"
        ) from None
    return network.eval()


def save_checkpoint(network: Network, card: Card, folder: Path, stem: str = "") -> Path:
    path = folder / f"{stem or card.name}.safetensors"
    tensors = {name: _compact(tensor) for name, tensor in network.state_dict().items()}
    write_card(card, path)  # first, so that weights never stand without one
    with replacing(path, DRAFT) as draft:
        draft.write_bytes(save(tensors))
    return path


def _compact(tensor: torch.Tensor) -> torch.Tensor:
    # Vectors stay whole: they are few, and a running variance can leave float16's range.
    return (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
