"""What would have found an object, having tried it."""

import math
from dataclasses import dataclass, replace
from itertools import islice

from uavdemo.comparison.comparison import Comparison
from uavdemo.errors import InputError
from uavdemo.explain.passes import Passes
from uavdemo.explain.subject import Subject

SIZES = (640, 1024, 1536, 2048, None)  # None is the model's own, in tiles where that helps


@dataclass(frozen=True)
class Remedy:
    """A threshold and an input size at which the model finds the object. One is as it was."""

    words: str
    threshold: float
    size: int | None


@dataclass(frozen=True)
class Advice:
    remedies: tuple[Remedy, ...]
    statement: str


def advise(comparison: Comparison, model: str, subject: Subject, passes: Passes | None) -> Advice:
    """For an object that the model does not find as things stand."""
    remedies, in_vain = [], []
    if counting := subject.counting(model):
        threshold = max(math.floor(counting[0].score * 100) / 100, comparison.lowest)
        remedies.append(Remedy(f"at a threshold of {threshold:g}", threshold, comparison.size))
    else:
        in_vain.append(f"at any threshold down to {comparison.lowest:g}")
    if passes and (sizes := _other_sizes(passes)):
        helping = (size for size in sizes if _finds(comparison, model, subject, passes, size))
        if first := list(islice(helping, 1)):
            remedies.append(Remedy(_at(first[0]), comparison.thresholds[model], first[0]))
        else:
            in_vain.append(" or ".join(map(_at, sizes)))

    found = f"found as {subject.expected}" if subject.expected else "found"
    sentences = ["Neither a threshold nor a size helps."] if len(in_vain) == 2 else []
    if remedies:
        sentences.append(f"It is {found} {', or '.join(each.words for each in remedies)}.")
    if in_vain:
        sentences.append(f"It is not {found} {', nor '.join(in_vain)}.")
    return Advice(tuple(remedies), " ".join(sentences))


def _other_sizes(passes: Passes) -> list[int | None]:
    """Those that see finer, nearest first, and then the next coarser one."""
    shrinks: dict[float, int | None] = {}
    for size in SIZES:
        try:
            shrinks.setdefault(passes.detector.passes(*passes.size, size)[0].shrink, size)
        except InputError:  # a model of a fixed size
            continue
    now = passes.tiles[0].shrink
    finer = sorted((shrink for shrink in shrinks if shrink < now), reverse=True)
    coarser = sorted(shrink for shrink in shrinks if shrink > now)
    return [shrinks[shrink] for shrink in finer + coarser[:1]]


def _finds(
    comparison: Comparison, model: str, subject: Subject, passes: Passes, size: int | None
) -> bool:
    """Grouped and matched like any comparison, so that a neighbour's box does not count."""
    found = Passes(passes.detector, passes.image, size).detections(comparison.lowest)
    again = replace(comparison, detections={**comparison.detections, model: found})
    same = subject.within(again)
    return same is not None and replace(subject, object=same).is_found_by(model)


def _at(size: int | None) -> str:
    return f"at {size} px" if size else "at the model's own size"
