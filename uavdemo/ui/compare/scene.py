"""From a visitor's choices to the comparison that the viewer shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.predictions import Predictions, unlabelled
from uavdemo.comparison.rules import obvious_rules, parse_rules
from uavdemo.data.dataset import Dataset
from uavdemo.errors import InputError
from uavdemo.metrics.class_names import ClassMap, name_key
from uavdemo.metrics.ground_truth import GroundTruth
from uavdemo.metrics.protocols import protocol_named
from uavdemo.models.card import budget_warning
from uavdemo.models.names import unique_names
from uavdemo.ui.compare import labels as label_files
from uavdemo.ui.compare.state import Answer, CompareState, Setup, Shown, Subject
from uavdemo.ui.models import DEFAULT_CONFIDENCE
from uavdemo.ui.settings import Settings
from uavdemo.ui.storage import without_storage_folders
from uavdemo.ui.uploads import check_labels, unpacking_predictions


def lowest_score(subject: Subject) -> float:
    return min([LOWEST_SCORE, *(subject.listed.thresholds if subject.listed else ())])


def prediction_files(
    state: CompareState, keys: Sequence[str], dataset: Dataset, settings: Settings
) -> dict[str, Predictions]:
    """Those of the keys that are prediction files, read for the dataset's pictures."""
    files = {}
    for key in keys:
        file = state.prediction_files.get(key)
        if isinstance(file, Path):
            files[key] = Predictions.read(file, dataset, unpacking_predictions(file, settings))
        elif file:
            if not file.detections.keys() >= dataset.annotations.keys():
                raise InputError(
                    f"{file.name}: came from the Benchmark list with one picture's boxes alone; "
                    "choose another model, or add the file under Your own model"
                )
            files[key] = file
    return files


def files_for(
    state: CompareState, subject: Subject, keys: Sequence[str], settings: Settings
) -> dict[str, Predictions]:
    """A COCO label file says what the ids in a results file stand for."""
    dataset = unlabelled([subject.picture])
    if isinstance(subject.labels, Dataset):
        dataset = subject.labels
    elif subject.labels and subject.labels.suffix.lower() == ".json":
        from uavdemo.data.reader import read_labels

        check_labels(subject.labels, settings)
        dataset = read_labels(subject.labels, subject.picture, [])
    return prediction_files(state, keys, dataset.subset([subject.picture]), settings)


def assemble(
    settings: Settings,
    state: CompareState,
    subject: Subject,
    setup: Setup,
    answers: list[Answer],
    request: int = 0,
    final: bool = True,
) -> Shown:
    """Labels or rules that cannot be used become a note, and stay to be mended."""
    names, dataset = unique_names(answers), None
    for answer in answers:
        settings.limits.check(answer.name, len(answer.found), settings.limits.boxes, "boxes")
    notes = [unequal := budget_warning(answers)]
    try:
        dataset = _labels(settings, state, subject, answers[0])
    except InputError as error:
        notes.append(f"The labels are not used: {error}.")
    class_lists = [each.classes for each in [*answers, dataset] if each]
    try:
        class_map = parse_rules(setup.rules, [*class_lists, state.rule_classes])
    except InputError as error:
        class_map = ClassMap()
        notes.append(f"The class rules are not used: {error}.")
    protocol = protocol_named(state.protocol)
    truth = GroundTruth.of(dataset, subject.picture, class_map, protocol) if dataset else None
    by_name = dict(zip(names, answers, strict=True))
    comparison = Comparison(
        {name: answer.found for name, answer in by_name.items()},
        dict.fromkeys(names, DEFAULT_CONFIDENCE),
        truth,
        class_map,
        setup.size,
        lowest_score(subject),
        input_sizes={name: answer.input_size for name, answer in by_name.items()},
        budget_warning=unequal,
    )
    notes += [comparison.size_warning, *_unjudged(truth, by_name)]
    notes += dataset.notes if dataset and isinstance(subject.labels, Path) else ()
    notes += [f"{name}: {note}" for name, answer in by_name.items() for note in answer.notes]
    return Shown(
        subject,
        setup,
        answers,
        comparison,
        dataset.name if dataset else None,
        [without_storage_folders(note) for note in notes if note],
        obvious_rules(class_lists, class_map),
        request,
        final,
    )


def _labels(
    settings: Settings, state: CompareState, subject: Subject, left: Answer
) -> Dataset | None:
    if not isinstance(subject.labels, Path):
        return subject.labels
    if subject.doubted:
        return None
    check_labels(subject.labels, settings)
    dataset = label_files.read(subject.labels, subject.picture, state.class_list, left)
    count = sum(map(len, dataset.annotations.values()))
    settings.limits.check(subject.labels.name, count, settings.limits.boxes, "objects")
    return dataset


def _unjudged(truth: GroundTruth | None, answers: Mapping[str, Answer]) -> list[str]:
    """A sentence for each model that names none of the labels' classes."""
    if not truth or not len(truth.objects):
        return []
    labelled = set(map(name_key, truth.objects.data["class_name"]))
    return [
        f"{name} has no class named like those of the labels, so it misses them all."
        for name, answer in answers.items()
        if labelled.isdisjoint(map(truth.key_of, answer.classes))
    ]
