import numpy as np
import pytest
import torch

from uavdemo.layers.sampling import sample_taps

openvino = pytest.importorskip("uavdemo.inference.openvino_import").openvino


@pytest.mark.parametrize(("stride", "summed"), [(1, True), (2, False)])
def test_the_compiled_sampler_gives_torchs_sums(stride, summed, monkeypatch):
    from uavdemo.inference import sampling_op

    monkeypatch.setattr(sampling_op, "_SUMS_PER_THREAD", 100)
    random = np.random.default_rng(0)
    values = random.normal(size=(1, 7 * stride, 6 * stride, 20)).astype(np.float32)
    taps = random.normal(scale=3, size=(3, 1, 7, 6, 9)).astype(np.float32)  # many leave the map
    taps[:2, :, 0] = taps[:2, :, 0].round()
    taps[0, 0, 3, 3, :2] = 1e30, -np.inf
    given = [openvino.opset13.parameter(each.shape, np.float32) for each in (values, *taps)]
    graph = openvino.Model(sampling_op.SampleTaps(given, stride, 1 if summed else 9), given)
    sums = openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(
        [values, *taps]
    )
    expected = sample_taps(*map(torch.from_numpy, (values, *taps)), stride, summed)
    np.testing.assert_allclose(sums[0], expected, atol=1e-4)
