"""Pascal VOC, as DIOR, labelImg, roLabelImg and CVAT write it: an XML file per picture."""

import operator
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from uavdemo.data.formats.checks import check_stated_size
from uavdemo.data.formats.named import Parsed, named_format, named_splits
from uavdemo.data.formats.rows import Row, head
from uavdemo.data.formats.shapes import bounds, centred, turned
from uavdemo.data.formats.splits import by_split
from uavdemo.data.formats.tree import Splits, Tree
from uavdemo.errors import InputError

_SHAPES = ("robndbox", "polygon", "bndbox")
# What each adds to xmin, ymin, xmax and ymax. VOC's pixels count from 1, both ends included.
_VOC, _CVAT, _ROBOFLOW = [1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 1]


def _recognises(path: Path) -> bool:
    return bool(re.match(r"(\s*<[?!][^>]*>)*\s*<annotation[\s/>]", head(path)))


def _find_splits(tree: Tree, labels: list[Path]) -> Splits:
    # DIOR ships every label twice: as horizontal boxes and as oriented ones.
    labels = [path for path in labels if "oriented" not in path.parent.name.lower()] or labels
    from_cvat = any("label:color_rgb" in head(path) for path in tree.ending_in("labelmap.txt"))
    splits = by_split(tree, tree.labelled(labels))
    return named_splits("voc", splits, partial(_parse, from_cvat=from_cvat))


def _parse(label: Path, picture: Path, from_cvat: bool = False) -> Parsed:
    root = _read_xml(label)
    if root.tag != "annotation":
        raise InputError(f"{label}: not Pascal VOC, which starts with <annotation>")
    size = [(root.findtext(f"size/{side}") or "").strip() or "0" for side in ("width", "height")]
    check_stated_size(label, picture, *_row(label, root).numbers(size))
    parsed, offsets = Parsed(), _VOC
    if from_cvat or _is_from_cvat(root):
        offsets = _CVAT
        parsed.remarks.add("Label files from CVAT, whose corners count from 0")
    elif (root.findtext("source/database") or "").strip().startswith("roboflow."):
        offsets = _ROBOFLOW
    for each in root.iter("object"):
        if each.find("point") is not None and not {part.tag for part in each} & {*_SHAPES}:
            parsed.remarks.add("Label files with points, which were left out")  # as DroneVehicle's
        elif (each.findtext("deleted") or "").strip() != "1":
            parsed.boxes.append(_parse_object(_row(label, each), each, offsets))
    return parsed


def _is_from_cvat(root: Element) -> bool:
    source = [(root.findtext(f"source/{tag}") or "").strip() for tag in ("annotation", "image")]
    has_attributes = root.find("object/attributes/attribute") is not None
    return has_attributes or source == ["Unknown", "Unknown"] or "CVAT" in source


def _parse_object(row: Row, element: Element, offsets: list[int]) -> tuple[str, list[float]]:
    def texts(*tags: str) -> list[str]:
        found = [(element.findtext(tag) or "").strip() for tag in tags]
        if "" in found:
            raise row.fault(f"the object has no {tags[found.index('')]}")
        return found

    [name] = texts("name")
    is_upright = any(element.find(f"bndbox/{tag}") is not None for tag in ("xmin", "xmax"))
    if not is_upright and element.find("robndbox/cx") is not None:
        tags = (f"robndbox/{tag}" for tag in ("cx", "cy", "w", "h", "angle"))
        x, y, width, height, radians = row.numbers(texts(*tags))
        row.corners(0, 0, width, height)
        return name, centred(x, y, width, height, radians)
    if not is_upright and (outline := _outline(element)):
        box = bounds(row.numbers(outline))
    else:
        tags = (f"bndbox/{tag}" for tag in ("xmin", "ymin", "xmax", "ymax"))
        box = list(map(operator.sub, row.numbers(texts(*tags)), offsets))
        row.corners(0, 0, box[2] - box[0], box[3] - box[1])
    return name, turned(box, *row.numbers([_degrees(element)]))


def _degrees(element: Element) -> str:
    """CVAT's rotation, in its VOC export or in its LabelMe export."""
    in_text = re.search(r"\brotation=([^,]+)", element.findtext("attributes") or "")
    in_tags = element.findtext("attributes/attribute[name='rotation']/value")
    return in_text[1] if in_text else in_tags or "0"


def _outline(element: Element) -> list[str]:
    """Corners under any of their names: x1, x_left_top or a point's x."""
    shapes = (each for each in element if each.tag in _SHAPES)
    leaves = [leaf for shape in list(shapes)[:1] for leaf in shape.iter()]
    xs, ys = ([leaf.text or "" for leaf in leaves if leaf.tag[0] == axis] for axis in "xy")
    return (
        [v for point in zip(xs, ys, strict=True) for v in point] if len(xs) == len(ys) > 2 else []
    )


def _row(label: Path, element: Element) -> Row:
    return Row(label, int(element.attrib["line"]), "")


def _read_xml(path: Path) -> Element:
    """Drives expat directly, because ElementTree's own parser forgets line numbers."""
    builder, parser = TreeBuilder(), expat.ParserCreate()

    def refuse_entities(*_: object) -> None:
        raise ValueError("it defines entities")

    parser.StartElementHandler = lambda tag, _: builder.start(
        tag, {"line": str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entities
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        remedy = "; save it again as UTF-8" if "encoding" in str(error) else ""
        raise InputError(f"{path}: not readable XML: {error}{remedy}") from None
    return builder.close()


FORMAT = replace(named_format("voc", ".xml", _recognises, _parse), find_splits=_find_splits)
