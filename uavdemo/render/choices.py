"""Checking what a user asks of a report, so that a slip is never taken for a wish."""

from collections.abc import Iterable, Mapping, Sequence

from uavdemo.errors import InputError
from uavdemo.metrics.class_names import listing, name_key

EXAMPLE_NAME = "Ours = spdc-yolo-n"


def checked_left_out(names: Iterable[str], classes: Sequence[str]) -> list[str]:
    """As the dataset spells them."""
    known = {name_key(name): name for name in classes}
    keys = {name_key(name): name for name in names}
    for key in keys.keys() - known.keys():
        raise InputError(f"no class {keys[key]!r} to leave out; there are {listing(classes)}")
    if keys and len(keys) == len(known):
        raise InputError("with every class left out, there is no mean")
    return [name for key, name in known.items() if key in keys]


def parse_names(lines: Iterable[str]) -> dict[str, str]:
    """From lines such as `Ours = spdc-yolo-n`, what to call each model."""
    names = {}
    for line in filter(None, map(str.strip, lines)):
        new, _, model = (side.strip() for side in line.rpartition("="))
        if not new or not model:
            raise InputError(f"name {line!r}: write it like {EXAMPLE_NAME!r}")
        names[model] = new
    return names


def checked_names(names: Mapping[str, str], models: Sequence[str]) -> dict[str, str]:
    for model in names.keys() - set(models):
        raise InputError(f"no model {model!r} to name; there are {listing(models)}")
    if len({names.get(model, model) for model in models}) < len(models):
        raise InputError("two models would have the same name")
    return dict(names)
