import numpy as np
import pytest
import torch

from uavdemo.layers.sampling import sample_taps

openvino = pytest.importorskip("uavdemo.inference.openvino_import").openvino


@pytest.mark.parametrize("floats", ["f32", "bf16"])
@pytest.mark.parametrize(("stride", "summed"), [(1, True), (2, False)])
def test_the_compiled_sampler_gives_torchs_sums(stride, summed, floats):
    from uavdemo.inference import sampling_op
    from uavdemo.inference.graph_rewrites import sample_in_bfloat16

    random = np.random.default_rng(0)
    values = random.normal(size=(1, 7 * stride, 6 * stride, 20)).astype(np.float32)
    taps = random.normal(scale=3, size=(3, 1, 7, 6, 9)).astype(np.float32)  # many leave the map
    taps[:2, :, 0] = taps[:2, :, 0].round()
    taps[0, 0, 3, 3, :2] = 1e30, -np.inf
    given = [openvino.opset13.parameter(each.shape, np.float32) for each in (values, *taps)]
    graph = openvino.Model(sampling_op.SampleTaps(given, stride, 1 if summed else 9), given)
    if floats == "bf16":
        sample_in_bfloat16(graph)
        values, taps = (torch.from_numpy(x).bfloat16().float().numpy() for x in (values, taps))
    compiled = openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": floats})
    sums = compiled([values, *taps])
    expected = sample_taps(*map(torch.from_numpy, (values, *taps)), stride, summed)
    np.testing.assert_allclose(sums[0], expected, atol=1e-4, rtol=2**-8 * (floats == "bf16"))


@pytest.mark.parametrize("width", [2, 6, 12, 32])
def test_a_folded_gate_gives_the_same_map(width):
    from uavdemo.inference.graph_rewrites import fold_gates

    ops, random = openvino.opset13, np.random.default_rng(width)
    planes = random.normal(size=(2, 1, 1, 5, width)).astype(np.float32)
    kernel = random.normal(size=(1, 2, 7, 7)).astype(np.float32)
    given = [ops.parameter(each.shape, np.float32) for each in planes]
    conv = ops.convolution(ops.concat(given, 1), kernel, [1, 1], [3, 3], [3, 3], [1, 1])
    conv.set_friendly_name("block.spatial_gate")
    fold_gates(graph := openvino.Model(conv, given))
    assert graph.get_result().input_value(0).get_node().get_type_name() == "Reshape"
    gate = openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(list(planes))
    expected = torch.conv2d(
        torch.from_numpy(np.hstack(planes)), torch.from_numpy(kernel), padding=3
    )
    np.testing.assert_allclose(gate[0], expected, atol=1e-4)
