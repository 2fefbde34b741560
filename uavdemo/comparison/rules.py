"""Class rules for a comparison. Those that the names make obvious are offered, never assumed."""

from collections.abc import Sequence

from uavdemo.metrics.class_names import ClassMap, name_key

SYNONYMS = (
    ("person", "human", "pedestrian", "people"),
    ("motorcycle", "motorbike", "motor"),
    ("airplane", "aeroplane", "plane"),
    ("boat", "ship"),
)


def parse_rules(rules: Sequence[str] | str, class_lists: Sequence[Sequence[str]]) -> ClassMap:
    """`class_lists` are those of the models, and of the labels if there are any."""
    lines = rules.splitlines() if isinstance(rules, str) else rules
    return ClassMap.parse(lines, [name for names in class_lists for name in names])


def obvious_rules(class_lists: Sequence[Sequence[str]], class_map: ClassMap) -> list[str]:
    """A rule for each kind of thing that the models, or the labels, name differently."""
    lists = [{name_key(class_map.rename(name)) for name in names} for names in class_lists]
    rules = []
    for synonyms in SYNONYMS:
        namings = {frozenset(names.intersection(synonyms)) for names in lists} - {frozenset()}
        if len(namings) > 1 and class_map.renamed.keys().isdisjoint(synonyms):
            target, *others = (name for name in synonyms if any(name in n for n in namings))
            rules.append(f"{target} = {' + '.join(others)}")
    return rules
