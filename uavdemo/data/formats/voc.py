"""Pascal VOC, as DIOR, labelImg, roLabelImg and CVAT write it: an XML file per picture."""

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
    from_cvat = from_cvat or _is_from_cvat(root)
    boxes = [_parse_object(_row(label, each), each, from_cvat) for each in root.findall("object")]
    remark = "Label files from CVAT, whose corners count from 0"
    return Parsed(boxes, {remark} if from_cvat else set())


def _is_from_cvat(root: Element) -> bool:
    source = [(root.findtext(f"source/{tag}") or "").strip() for tag in ("annotation", "image")]
    has_attributes = root.find("object/attributes/attribute") is not None
    return has_attributes or source == ["Unknown", "Unknown"] or "CVAT" in source


def _parse_object(row: Row, element: Element, from_cvat: bool) -> tuple[str, list[float]]:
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
        return name, bounds(row.numbers(outline))
    tags = (f"bndbox/{tag}" for tag in ("xmin", "ymin", "xmax", "ymax"))
    xmin, ymin, xmax, ymax = row.numbers(texts(*tags))
    # VOC's own pixels count from 1, and both ends are included.
    left, top = (xmin, ymin) if from_cvat else (xmin - 1, ymin - 1)
    row.corners(left, top, xmax - left, ymax - top)
    degrees = element.findtext("attributes/attribute[name='rotation']/value") or "0"
    return name, turned([left, top, xmax, ymax], *row.numbers([degrees]))


def _outline(element: Element) -> list[str]:
    """Corners under any of their names: x1, x_left_top or a point's x."""
    shapes = (each for each in element if each.tag in ("robndbox", "polygon", "bndbox"))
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
