"""The deformable operators' sampler as one OpenVINO node, thrice as fast as stock ones."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from uavdemo.hardware import fit_threads
from uavdemo.inference.openvino_import import openvino

_SUMS_PER_THREAD = 200_000  # fewer do not pay for starting one


class SampleTaps(openvino.Op):
    """Reads the values, `right`, `down` and the masks of `layers.sampling.sample_taps`."""

    class_type_info = openvino.DiscreteTypeInfo("SampleTaps", "uavdemo")

    def __init__(self, inputs: Any = None, stride: int = 1, bags: int = 1) -> None:
        self._attrs = {"stride": stride, "bags": bags}
        super().__init__(self, inputs)

    def visit_attributes(self, visitor: Any) -> bool:
        visitor.on_attributes(self._attrs)
        return True

    def clone_with_new_inputs(self, inputs: Any) -> "SampleTaps":
        return SampleTaps(inputs, **self._attrs)

    def validate_and_infer_types(self) -> None:
        values, positions = self.get_input_partial_shape(0), self.get_input_partial_shape(1)
        width = values[3].get_length() * self._attrs["bags"] if values[3].is_static else -1
        shape = [*positions[:3], openvino.Dimension(width)]
        self.set_output_type(0, openvino.Type.f32, openvino.PartialShape(shape))

    def has_evaluate(self) -> bool:
        return True

    def evaluate(self, outputs: Any, inputs: Any) -> bool:
        maps, sums = [each.data[0] for each in inputs], outputs[0].data[0]
        sample = partial(_kernel(maps[0].shape[2]), *maps, self._attrs["stride"], sums)
        threads = min(fit_threads(), 1 + sums.size // _SUMS_PER_THREAD)
        own, *others = pairwise(np.linspace(0, len(sums), threads + 1).astype(int))
        with ThreadPoolExecutor(threads) as pool:
            started = [pool.submit(sample, *rows) for rows in others]
            sample(*own)
        for each in started:
            each.result()
        return True


@contextmanager
def loading_samplers(graph: Any) -> Iterator[None]:
    """Loads the kernels that this graph needs beside whatever is done within."""
    samplers = (node for node in graph.get_ops() if node.get_type_name() == "SampleTaps")
    widths = {node.get_input_partial_shape(0)[3].get_length() for node in samplers}
    with ThreadPoolExecutor(1) as pool:
        pool.map(_kernel, widths)
        yield


def _kernel(channels: int) -> Callable[..., None]:
    from uavdemo.inference.sampling_kernel import sampler  # Numba takes half a second

    return sampler(channels)
