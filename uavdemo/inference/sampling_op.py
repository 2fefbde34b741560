"""The deformable operators' sampler as one OpenVINO node, thrice as fast as stock ones."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from uavdemo.hardware import fit_threads
from uavdemo.inference.openvino_import import openvino

_SUMS_PER_THREAD = 200_000  # fewer do not pay for starting one
_ROWS_AT_ONCE = 6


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
        # Each takes rows as it is free: a new thread waits while OpenVINO's spin on its core.
        firsts = iter(range(0, len(sums), _ROWS_AT_ONCE))

        def take_rows() -> None:
            for first in firsts:
                sample(first, min(first + _ROWS_AT_ONCE, len(sums)))

        with ThreadPoolExecutor(threads) as pool:
            started = [pool.submit(take_rows) for _ in range(threads - 1)]
            take_rows()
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
