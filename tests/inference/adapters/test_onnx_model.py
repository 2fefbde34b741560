import warnings

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper

from tests.foreign import IMAGE, SIZE, assert_same_boxes, rtdetr, save, ultralytics_finds, yolo
from uavdemo import InputError, load
from uavdemo.inference.adapters import onnx_worker
from uavdemo.inference.export import export_model
from uavdemo.models.size import architecture_size
from uavdemo.yolo_parts import ultralytics

SHAPE = (288, 480)  # which holds IMAGE at its own size


def exported(model, folder, task="detect", kind="YOLO", **options):
    path, threads = save(model, folder / "best.pt", task), torch.get_num_threads()
    with warnings.catch_warnings(action="ignore"):
        getattr(ultralytics, kind)(path).export(format="onnx", simplify=False, **options)
    torch.set_num_threads(threads)
    return path.with_suffix(".onnx")


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return export_model("yolov8n", "onnx", tmp_path_factory.mktemp("exported"), SHAPE)


@pytest.mark.parametrize(
    ("head", "task", "options"),
    [
        ("Detect", "detect", {"dynamic": True}),
        ("Detect", "detect", {"nms": True}),
        ("Detect-end2end", "detect", {}),
        ("OBB", "obb", {}),
        ("Segment", "segment", {}),
    ],
)
def test_ultralytics_exports_give_the_boxes_that_it_gives(tmp_path, head, task, options):
    path = exported(yolo(head), tmp_path, task, **options)
    assert_same_boxes(load(path)(IMAGE), ultralytics_finds(path, imgsz=SIZE))


def test_an_exported_rtdetr_gives_the_boxes_that_ultralytics_gives(tmp_path):
    path = exported(rtdetr(), tmp_path, kind="RTDETR")
    expected = ultralytics_finds(path, kind="RTDETR", conf=0)
    assert_same_boxes(load(path)(IMAGE, float(expected.confidence[19:21].mean())), expected[:20])


@pytest.mark.parametrize("bounded", [False, True])
def test_our_export_gives_its_checkpoints_boxes_and_facts(ours, bounded):
    detector, checkpoint = load(ours, bounded=bounded), load("yolov8n", "torch")
    assert_same_boxes(detector(IMAGE, 0.1), checkpoint(IMAGE, 0.1, 480))
    assert (detector.classes, detector.confidence) == (checkpoint.classes, checkpoint.confidence)
    size = detector.parameters, detector.gflops
    assert size == pytest.approx(architecture_size("yolov8n"), rel=0.003)


def test_an_upload_is_not_run_on_thousands_of_tiles(ours):
    with pytest.raises(InputError, match="the limit is 400"):
        load(ours, bounded=True).passes(8000, 6000)


def test_a_fixed_shape_takes_any_picture_but_no_larger_size(ours):
    detector = load(ours)
    assert [each.long_side for each in detector.passes(200, 270)] == [288]
    assert len(detector(IMAGE[:, :200])) > 0
    with pytest.raises(InputError, match="exported for a long side of 480"):
        detector(IMAGE, size=640)


@pytest.mark.parametrize("kind", ["onnx", "openvino"])
def test_our_exports_open_in_ultralytics_as_they_are(ours, kind, tmp_path):
    if kind == "openvino":
        pytest.importorskip("uavdemo.inference.openvino_import")
    path = ours if kind == "onnx" else export_model("yolov8n", kind, tmp_path, SHAPE)
    found, stock = ultralytics_finds(path), save(yolo(), tmp_path / "stock.pt")
    expected = ultralytics_finds(stock, imgsz=SHAPE)
    assert_same_boxes(found[:4], expected[:4], pixels=1.5, score=0.02)


def graph_file(path, nodes, constants=(), domains=(), names="{0: 'car'}", side=160):
    """A model whose output is the last node's."""
    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, side, side])
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    opsets = [helper.make_opsetid("", 18), *(helper.make_opsetid(each, 1) for each in domains)]
    graph = helper.make_graph(nodes, "graph", [images], [output], constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    helper.set_model_props(model, {"names": names} if names else {})
    path.write_bytes(model.SerializeToString())
    return path


def test_a_file_that_is_no_whole_detector_is_refused(tmp_path):
    (tmp_path / "weights.bin").write_bytes(bytes(4))
    outside = numpy_helper.from_array(np.zeros(1, np.float32), "outside")
    onnx.external_data_helper.set_external_data(outside, "weights.bin")
    outside.ClearField("raw_data")
    same = [helper.make_node("Identity", ["images"], ["out"])]
    constant = [helper.make_node("Constant", [], ["out"], value=outside)]
    own = [helper.make_node("Gelu", ["images"], ["out"], domain="com.microsoft")]
    (junk := tmp_path / "junk.onnx").write_bytes(b"junk")
    for path, cause in [
        (graph_file(tmp_path / "a.onnx", same, [outside]), "another file"),
        (graph_file(tmp_path / "b.onnx", constant), "another file"),
        (graph_file(tmp_path / "c.onnx", own, domains=["com.microsoft"]), "Gelu is not standard"),
        (graph_file(tmp_path / "d.onnx", same, names=None), "names no classes"),
        (graph_file(tmp_path / "e.onnx", same), "none of Ultralytics' layouts"),
        (graph_file(tmp_path / "f.onnx", same, side=50_000), "sides must be"),
        (junk, "cannot be opened"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(path)


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MOST_GIGABYTES", 0.4, "more than the 0.4 GB"), ("LEAST_SECONDS", 0.05, "takes more than")],
)
def test_an_upload_is_stopped_at_its_limits(tmp_path, monkeypatch, limit, value, words):
    monkeypatch.setattr(onnx_worker, limit, value)
    monkeypatch.setattr(onnx_worker, "SECONDS_PER_MEGAPIXEL", 0)
    nodes = [
        helper.make_node("Tile", ["images", "repeats"], ["large"]),  # 0.6 GB
        helper.make_node("Sin", ["large"], ["slow"]),
        helper.make_node("ReduceSum", ["slow"], ["out"]),
    ]
    repeats = numpy_helper.from_array(np.array([2000, 1, 1, 1]), "repeats")
    with pytest.raises(InputError, match=rf"costly\.onnx: .*{words}"):
        load(graph_file(tmp_path / "costly.onnx", nodes, [repeats]), bounded=True)


def test_uploads_share_their_memory_and_an_idle_one_starts_again(tmp_path, monkeypatch):
    nodes = [
        helper.make_node("Tile", ["images", "repeats"], ["large"]),  # 0.3 GB
        helper.make_node("Sin", ["large"], ["slow"]),
        helper.make_node("ReduceMax", ["slow"], ["out"]),
    ]
    repeats = numpy_helper.from_array(np.array([1000, 1, 1, 1]), "repeats")
    path = graph_file(tmp_path / "large.onnx", nodes, [repeats])
    one, other = (onnx_worker.BoundedSession(path, 1) for _ in range(2))
    ones = np.ones(one.facts.input_shape, np.float32)
    expected = one.run(ones)
    monkeypatch.setattr(onnx_worker, "MOST_GIGABYTES", 1.2 * one._bytes_held() / 1e9)
    for busy, idle in ((other, one), (one, other)):
        assert busy.run(ones) == expected
        assert not idle._bytes_held()
