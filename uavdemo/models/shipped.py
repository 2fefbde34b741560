"""The shipped models by what they were scored on. Scores on two datasets are never compared."""

from uavdemo.models.card import read_card, shipped_models


def shipped_datasets() -> dict[str, list[str]]:
    """Each dataset's name, with its models. One that has no scores goes with the first."""
    data = {name: read_card(name).scores.get("data") for name in shipped_models()}
    first = next(filter(None, data.values()), "")
    datasets: dict[str, list[str]] = {}
    for name, dataset in data.items():
        datasets.setdefault(dataset or first, []).append(name)
    return datasets
