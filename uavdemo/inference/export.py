"""A model for other runtimes, in standard operators and with YOLOv8's usual input and output."""

import warnings
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor, nn
from torchvision.ops import box_convert

from uavdemo.boxes import SIDE_MULTIPLE, SMALLEST_INPUT, Letterbox
from uavdemo.data.result_files import check_replaceable, result_file, write_result
from uavdemo.errors import InputError
from uavdemo.inference.graph import trace
from uavdemo.models.card import LARGEST_INPUT
from uavdemo.models.checkpoint import load_checkpoint
from uavdemo.models.network import Network

ONNX_OPSET = 18
_OPENVINO_FOLDER = "_openvino_model"  # Ultralytics knows the format by this ending


class Decoded(nn.Module):
    """1×3×H×W RGB in [0, 1] to 1×(4 + classes)×A: centre and size in pixels, then the scores."""

    anchors: Tensor

    def __init__(self, network: Network, height: int, width: int) -> None:
        super().__init__()
        self.network = network.fused()
        self.register_buffer("anchors", network.head.anchors(height, width))
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        box_logits, class_logits = self.network(images)
        boxes = box_convert(self.network.head.decode(box_logits, self.anchors), "xyxy", "cxcywh")
        return torch.cat([boxes, class_logits.sigmoid()], 2).transpose(1, 2)


def export_model(
    model: str | Path, kind: str, folder: Path, shape: tuple[int, int] | None = None
) -> Path:
    """`shape` is height and width; by default a 16:9 picture at the model's input size."""
    if kind not in _WRITERS:
        raise InputError(f"{kind}: no such format; choose from {', '.join(_WRITERS)}")
    network, card = load_checkpoint(model)
    shape = shape or Letterbox(16, 9, card.input_size).input_shape
    if any(side % SIDE_MULTIPLE or not SMALLEST_INPUT <= side <= LARGEST_INPUT for side in shape):
        raise InputError(
            f"Sides must be multiples of {SIDE_MULTIPLE}, {SMALLEST_INPUT} to {LARGEST_INPUT}"
        )
    (pattern, write), stem = _WRITERS[kind], Path(model).stem
    path = folder / pattern.format(stem)
    # Under the names that Ultralytics reads. `confidence` marks the export as ours.
    facts = {
        "names": dict(enumerate(card.classes)),
        "imgsz": list(shape),
        "stride": SIDE_MULTIPLE,
        "task": "detect",
        "batch": 1,
        "channels": 3,
        "confidence": card.confidence,
    }
    write(Decoded(network, *shape), torch.zeros(1, 3, *shape), facts, path)
    return path


def _write_onnx(module: Decoded, example: Tensor, facts: dict[str, Any], path: Path) -> None:
    import onnx

    check_replaceable([path])
    with result_file(path) as draft, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            (example,),
            draft,
            input_names=["images"],
            output_names=["output0"],
            opset_version=ONNX_OPSET,
            dynamo=False,
        )
        graph = onnx.load(draft)
        onnx.helper.set_model_props(graph, {key: str(value) for key, value in facts.items()})
        onnx.save(graph, draft)


def _write_openvino(module: Decoded, example: Tensor, facts: dict[str, Any], path: Path) -> None:
    from uavdemo.inference.openvino_import import openvino

    name = path.name.removesuffix(_OPENVINO_FOLDER)
    files = [path / f"{name}.xml", path / f"{name}.bin", path / "metadata.yaml"]
    check_replaceable(files)
    graph = openvino.convert_model(trace(module, example), input=[list(example.shape)])
    graph.input().set_names({"images"})
    graph.output().set_names({"output0"})
    for key, value in facts.items():
        graph.set_rt_info(str(value), ["model_info", key])
    with result_file(files[0]) as xml, result_file(files[1]) as weights:
        openvino.serialize(graph, xml, weights)
    write_result(files[2], yaml.safe_dump(facts))


_WRITERS = {
    "onnx": ("{}.onnx", _write_onnx),
    "openvino": ("{}" + _OPENVINO_FOLDER, _write_openvino),
}
