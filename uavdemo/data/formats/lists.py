"""Which text files list the pictures of a split, as Darknet's and VOC's do."""

import os
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from uavdemo.data.formats.endings import Endings, folded
from uavdemo.data.formats.rows import head
from uavdemo.data.formats.tree import SPLIT_WORDS, UNSPLIT, Tree, grouped, split_named_in, stem_key
from uavdemo.data.pictures import PICTURE_SUFFIXES
from uavdemo.errors import InputError

_VOC_FOLDERS = ("main", "imagesets")
_OTHER_VOC_TASKS = ("layout", "segmentation", "action")
# What may follow a picture: its label file, as in Paddle's lists, or boxes, as in Keras'.
_LABELS = re.compile(r"\S+\.(xml|txt|json|png)|([\d.]+,){4}.*")


def find_lists(tree: Tree) -> dict[str, list[Path]]:
    texts = [path for path in tree.ending_in(".txt") if stem_key(path) not in tree.stems]
    named = [path for path in texts if _split_of(path) != UNSPLIT]
    spare = set(filter(_is_about_a_class_or_task, named))
    lists = grouped((p for p in named if p not in spare and _is_plain_list(p, tree)), _split_of)
    # A list such as val_errors.txt overrules neither val.txt nor a folder called val.
    if "val" not in lists and all(tree.split_of(picture) != "val" for picture in tree.pictures):
        others = (path for path in named if path not in spare and _names_pictures(path, tree))
        lists = grouped(others, _split_of) | lists or grouped(sorted(spare), _split_of)
    for settings in tree.ending_in(".data"):
        lists |= _darknet_lists(settings, texts)
    return lists


def darknet_settings(path: Path) -> dict[str, str]:
    """Of a .data file."""
    return dict(re.findall(r"^\s*(\w+)[ \t]*=[ \t]*(.*\S)", head(path), re.M))


def nearest(paths: list[Path], to: Path) -> list[Path]:
    by_depth = defaultdict(list)
    for path in paths:
        by_depth[len(Path(os.path.commonpath([path, to])).parts)].append(path)
    return by_depth[max(by_depth, default=0)]


def _split_of(path: Path) -> str:
    return split_named_in(path.stem)


def _first_lines(path: Path) -> list[str]:
    lines = (line.strip(' "\t,;') for line in head(path).splitlines())
    return [line for line in lines if line][:3]


def _is_about_a_class_or_task(path: Path) -> bool:
    """As VOC's Main/car_val.txt, whose lines end in a flag, and its Layout/val.txt."""
    folder = path.parent.name.lower()
    if folder in _VOC_FOLDERS and path.stem.lower() not in SPLIT_WORDS:
        return all(re.search(r"\s-?[01]$", line) for line in _first_lines(path))
    return folder in _OTHER_VOC_TASKS and path.parent.parent.name.lower() == "imagesets"


def _is_plain_list(path: Path, tree: Tree) -> bool:
    """A val.txt or its like is obeyed or refused, unless it reads like a log."""
    if path.stem.lower() not in SPLIT_WORDS:
        return False
    words = [line.split() for line in _first_lines(path)]
    return (
        path.parent.name.lower() in _VOC_FOLDERS
        or all(len(each) == 1 for each in words)
        or any(_is_picture(each[0], tree) and not each[0].isdigit() for each in words)
        or _names_pictures(path, tree)
    )


def _names_pictures(path: Path, tree: Tree) -> bool:
    def is_entry(line: str) -> bool:
        first, *rest = line.split(maxsplit=1)
        is_sentence = re.search(r":\s|^\w+ \d+/\d+ ", line)  # as logs name pictures
        if rest and _LABELS.fullmatch(rest[0]) and _is_picture(first, tree):
            return True
        return _is_picture(line, tree) and not is_sentence

    lines = _first_lines(path)
    return 2 * sum(map(is_entry, lines)) > len(lines)


def _is_picture(written: str, tree: Tree) -> bool:
    path = PureWindowsPath(written)
    return path.suffix.lower() in PICTURE_SUFFIXES or folded(path.name) in tree.stems


def _darknet_lists(path: Path, texts: list[Path]) -> dict[str, list[Path]]:
    """The lists that `train = ...` and `valid = ...` name."""
    settings, lists = darknet_settings(path), {}
    for word in settings.keys() & {"train", "valid"}:
        written = settings[word]
        found = nearest(Endings(texts).find(written)[0], path)
        if len(found) == 1:
            lists[SPLIT_WORDS[word]] = found
        elif word == "valid":
            raise InputError(f"{path}: valid is {written[:200]!r}, which is not in the dataset")
    if lists.get("val") == lists.get("train"):  # Darknet needs a valid, so people repeat train
        lists.pop("val", None)
    return lists
