"""Converted graphs on disk. Whatever is wrong with one, it costs only the time to convert again."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from uavdemo.files import cache_folder, digest, replacing
from uavdemo.inference.openvino_import import openvino

MODELS_CACHED = 16
_PARTS = (".xml", ".bin")
_FAULTS = (OSError, RuntimeError)  # OpenVINO raises only the second


def cached_graph(core: Any, name: str, convert: Callable[[], Any]) -> Any:
    graph = cache_folder("openvino") / f"{name}.xml"
    seal = graph.with_suffix(".sha256")
    with suppress(*_FAULTS):
        if seal.read_bytes() == _checksum(graph):
            with suppress(OSError):
                graph.touch()
            return core.read_model(graph)
    model = convert()
    with suppress(*_FAULTS):
        with replacing(graph) as xml, replacing(graph.with_suffix(".bin")) as weights:
            openvino.serialize(model, xml, weights)
        stored = core.read_model(graph)  # it fails on weights that a full disk cut short
        seal.write_bytes(_checksum(graph))
        _drop_oldest(graph.parent)
        return stored
    return model


def _checksum(graph: Path) -> bytes:
    return " ".join(digest(graph.with_suffix(suffix)) for suffix in _PARTS).encode()


def _drop_oldest(folder: Path) -> None:
    graphs = sorted(folder.glob("[!.]*.xml"), key=lambda graph: -graph.stat().st_mtime)
    for stale in graphs[MODELS_CACHED:]:
        for suffix in (".sha256", *_PARTS):
            stale.with_suffix(suffix).unlink(missing_ok=True)
