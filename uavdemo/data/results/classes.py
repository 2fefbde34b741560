"""Which class each number in a prediction file means."""

from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path

from uavdemo.classes import name_key
from uavdemo.data.dataset import Dataset
from uavdemo.data.numbering import ClassNumbers
from uavdemo.data.results.evidence import ENOUGH, settle
from uavdemo.data.results.format import Results
from uavdemo.errors import InputError

_OPTION = "--class-numbers (Class numbers in the Benchmark tab)"
_LIST = "put a classes.txt beside the predictions and give their folder"
_LEAST_AGREEMENT = 0.2  # even a weak model names this share of the objects that it finds
_COUNTED = (ClassNumbers.FROM_0, ClassNumbers.FROM_1)
_HOW = {
    ClassNumbers.IDS: "by the labels' own ids",
    ClassNumbers.FROM_0: "counting from 0",
    ClassNumbers.FROM_1: "counting from 1",
    ClassNumbers.ALL_FROM_0: "counting all that the labels list from 0",
    ClassNumbers.ALL_FROM_1: "counting all that the labels list from 1",
}


def match_classes(
    source: Path,
    results: Results,
    dataset: Dataset,
    choice: ClassNumbers,
    used: Sequence[str],
    on_labels: Counter[tuple[str, Hashable]],
    read_the_labels: bool,
) -> tuple[dict[str, str], str]:
    """The class of each number that has one, and that reading in words.

    `on_labels` counts the boxes of each `used` number by the `name_key` of the label under them.
    `read_the_labels` says that the tool knew the label file, since it uses its image ids.
    """
    own = [*(results.classes or results.usual_classes)]
    lists, classes = _lists(results, own, dataset, used), results.classes or own + dataset.classes
    if choice != ClassNumbers.AUTO:
        if choice not in lists:
            raise InputError(f"{source}: {_OPTION} can only be {' or '.join(lists)} for it")
    elif results.may_be_names and set(used) <= set(classes):
        return {number: number for number in used}, "classes go by name"
    elif results.classes and results.first_number == ClassNumbers.FROM_0:
        choice = ClassNumbers.FROM_0  # YOLO's rows with their own list leave no doubt
    elif not own and not dataset.numbered_classes():
        raise InputError(f"{source}: its classes are numbers, but the dataset's have none; {_LIST}")
    else:
        usual = _usual(results, dataset, read_the_labels)
        choice = _by_evidence(source, lists, usual, used, on_labels, classes)
        if not own:
            _check_agreement(source, choice, lists[choice], used, on_labels, classes)
    names = {number: name for number, name in lists[choice].items() if name in classes}
    whose = "" if own or choice not in _COUNTED else " in the dataset's classes"
    return names, f"class {_example(names, used)}, {_HOW[choice]}{whose}"


def _lists(
    results: Results, own: list[str], dataset: Dataset, used: Sequence[str]
) -> dict[ClassNumbers, dict[str, str]]:
    """`own` are the classes that the files or their format give, if any."""

    def counted(names: Sequence[str], first: int) -> dict[str, str]:
        return {str(number): name for number, name in enumerate(names, first)}

    classes, ids = own or dataset.classes, dataset.numbered_classes()
    lists = {ClassNumbers.FROM_1: counted(classes, 1), ClassNumbers.FROM_0: counted(classes, 0)}
    if results.usual_classes:
        lists[ClassNumbers.FROM_1] |= {"0": "no class", str(len(classes) + 1): "no class"}
    if results.classes or not ids or own == dataset.classes:
        return lists
    of_labels = {
        ClassNumbers.IDS: ids,
        ClassNumbers.ALL_FROM_1: counted(list(ids.values()), 1),
        ClassNumbers.ALL_FROM_0: counted(list(ids.values()), 0),
    }
    # VisDrone's rows hold another dataset's classes only if that has all their numbers.
    needed = set(used) if own else set()
    return lists | {kind: names for kind, names in of_labels.items() if names.keys() >= needed}


def _usual(results: Results, dataset: Dataset, read_the_labels: bool) -> list[ClassNumbers]:
    first = results.first_number or ClassNumbers.FROM_1
    if results.classes or results.usual_classes:
        return [first]
    if dataset.format == "yolo" and dataset.class_numbers:  # its models learnt DontCare too
        return [ClassNumbers(f"all-{first}")]
    if dataset.format != "coco" or results.first_number:
        return [first]
    return [ClassNumbers.IDS] if read_the_labels else [ClassNumbers.IDS, first]


def _by_evidence(
    source: Path,
    lists: dict[ClassNumbers, dict[str, str]],
    usual: list[ClassNumbers],
    used: Sequence[str],
    on_labels: Counter[tuple[str, Hashable]],
    classes: Sequence[str],
) -> ClassNumbers:
    readings = {kind: _reading(names, used, classes) for kind, names in lists.items()}
    # A class that the labels lack has a higher number, not a 0 where they count from 1.
    possible = {
        kind: reading
        for kind, reading in readings.items()
        if reading and ("0" not in used or "0" in lists[kind])
    }
    if not possible:
        return usual[0]
    usual = [kind for kind in usual if kind in possible]
    if not usual and "0" in used and ClassNumbers.FROM_0 in possible:
        usual = [ClassNumbers.FROM_0]
    complete = [kind for kind in possible if all(map(lists[kind].get, used))]
    kind, *others = settle(possible, usual, complete, on_labels)
    if others:
        number = next(n for n in used if readings[kind].get(n) != readings[others[0]].get(n))
        meanings = (f"{each} ({lists[each].get(number) or 'no class'})" for each in (kind, *others))
        raise InputError(
            f"{source}: class {number} can be read in more than one way. "
            f"Say which with {_OPTION}: {' or '.join(meanings)}"
        )
    return kind


def _check_agreement(
    source: Path,
    kind: ClassNumbers,
    names: dict[str, str],
    used: Sequence[str],
    on_labels: Counter[tuple[str, Hashable]],
    classes: Sequence[str],
) -> None:
    reading = _reading(names, used, classes)
    found = sum(count for (number, _), count in on_labels.items() if number in reading)
    agreeing = sum(on_labels[pair] for pair in reading.items())
    # Numbers beyond the end of a list already suggest that it is not the model's.
    in_doubt = not names.keys() >= set(used) and kind != ClassNumbers.IDS
    if agreeing < found * (0.5 if in_doubt else _LEAST_AGREEMENT * (found >= ENOUGH)):
        raise InputError(
            f"{source}: if class {_example(names, used)}, only {agreeing:,} of {found:,} "
            f"boxes on labelled objects have their class, so the model may list other classes. "
            f"Either {_LIST}, or confirm it with {_OPTION}: {kind}"
        )


def _reading(names: dict[str, str], used: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    return {number: name_key(names[number]) for number in used if names.get(number) in classes}


def _example(names: dict[str, str], used: Sequence[str]) -> str:
    number = next((number for number in (*used, *names) if names.get(number)), used[0])
    return f"{number} is taken to be {names.get(number) or 'no class'}"
