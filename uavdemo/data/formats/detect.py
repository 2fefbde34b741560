"""Which format a folder of labels is in."""

from pathlib import Path

from uavdemo.data.formats import coco, dota, visdrone, voc, yolo, yolo_config
from uavdemo.data.formats.rows import read_rows
from uavdemo.data.formats.tree import Splits, Tree, grouped
from uavdemo.errors import InputError

_FORMAT_OF_FOLDER = {"annotations": "visdrone", "labeltxt": "dota"}


def find_splits(tree: Tree) -> Splits:
    """Where a folder holds its labels in several formats, the first found here is read."""
    if config := _find_config(tree):
        return yolo_config.find_splits(tree, config)
    if not tree.pictures:
        raise InputError(f"{tree.root}: holds no pictures")
    stems = {picture.stem.casefold() for picture in tree.pictures}
    texts = _text_labels(tree, stems)
    if "visdrone" in texts:
        return visdrone.find_splits(tree, texts["visdrone"])
    if "dota" in texts:
        return dota.find_splits(tree, texts["dota"])
    if "yolo" in texts and (classes := yolo.listed_classes(tree.files)):
        return yolo.find_splits(tree, texts["yolo"], classes)
    if any(path.stem.casefold() in stems for path in tree.ending_in(".xml")):
        return voc.find_splits(tree, tree.ending_in(".xml"))
    if documents := coco.find_documents(tree):
        return coco.find_splits(tree, documents)
    if "yolo" in texts:
        raise InputError(
            f"{tree.root}: YOLO labels need a data.yaml or classes.txt that names their classes"
        )
    raise InputError(
        f"{tree.root}: holds no labels for its pictures. VisDrone, YOLO and DOTA text files and "
        "VOC XML files must be named like their pictures; COCO labels are one JSON file"
    )


def text_format(files: list[Path]) -> str:
    """The format of text label files, from the first row that any of them has."""
    for path in files:
        for row in read_rows(path):
            if dota.looks_like(row):
                return "dota"
            return "visdrone" if visdrone.looks_like(row) else "yolo"
    return _FORMAT_OF_FOLDER.get(files[0].parent.name.lower(), "yolo")


def _text_labels(tree: Tree, stems: set[str]) -> dict[str, list[Path]]:
    """The text files of each format. One folder holds one format."""
    labels: dict[str, list[Path]] = {}
    texts = (path for path in tree.ending_in(".txt") if not yolo.is_class_list(path))
    for files in grouped(texts, lambda path: str(path.parent)).values():
        if paired := [path for path in files if path.stem.casefold() in stems]:
            labels.setdefault(text_format(paired), []).extend(files)
    return labels


def _find_config(tree: Tree) -> Path | None:
    configs = list(filter(yolo_config.is_config, tree.ending_in(".yaml", ".yml")))
    top = min((len(path.parts) for path in configs), default=0)
    configs = [path for path in configs if len(path.parts) == top]
    configs = [path for path in configs if path.stem == "data"] or configs
    if len(configs) > 1:
        raise InputError(
            f"{configs[0]} and {configs[1]} both describe a dataset; keep or name just one"
        )
    return configs[0] if configs else None
