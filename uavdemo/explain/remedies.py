"""What would have found an object, having tried it."""

import math
from dataclasses import dataclass, replace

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
    remedies, tried = [], []
    if counting := subject.counting(model):
        threshold = max(math.floor(counting[0].score * 100) / 100, comparison.lowest)
        remedies.append(Remedy(f"at a threshold of {threshold:g}", threshold, comparison.size))
    for size in _other_sizes(passes) if passes else ():
        if passes and _finds(comparison, model, subject, passes, size):
            remedies.append(Remedy(_at(size), comparison.thresholds[model], size))
            break
        tried.append(_at(size))

    sizes = " or ".join(tried)
    low = f"at any threshold down to {comparison.lowest:g}"
    if not remedies:
        return Advice(
            (), f"Neither helps: not found {low}, nor {sizes}." if tried else f"Not found {low}."
        )
    statement = f"Found {', or '.join(remedy.words for remedy in remedies)}."
    if not counting:
        statement += f" Not found {low}."
    elif len(remedies) == 1 and tried:
        statement += f" Not found {sizes}."
    return Advice(tuple(remedies), statement)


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
