"""The deformable operators' sampler as one OpenVINO node, several times as fast as stock ones."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from uavdemo.inference.openvino_import import openvino


class SampleTaps(openvino.Op):
    """Reads the values, `right`, `down` and the masks of `layers.sampling.sample_taps`.

    The values, and so the sums, may be bfloat16. The rest is float32.
    """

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
        self.set_output_type(0, self.get_input_element_type(0), openvino.PartialShape(shape))

    def has_evaluate(self) -> bool:
        return True

    def evaluate(self, outputs: Any, inputs: Any) -> bool:
        values, *taps, sums = map(_as_array, (*inputs, *outputs))
        # On one thread: a second would wait longer for a core on which OpenVINO's threads spin.
        _kernel(values.shape[2], inputs[0].element_type)(values, *taps, self._attrs["stride"], sums)
        return True


@contextmanager
def loading_samplers(graph: Any) -> Iterator[None]:
    """Loads the kernels that this graph needs beside whatever is done within."""
    samplers = (node for node in graph.get_ops() if node.get_type_name() == "SampleTaps")
    maps = [node.input_value(0) for node in samplers]
    with ThreadPoolExecutor(1) as pool:
        for each in maps:
            pool.submit(_kernel, each.partial_shape[3].get_length(), each.element_type)
        yield


def _as_array(tensor: Any) -> Any:
    return tensor.data[0].view("u2" if tensor.element_type == openvino.Type.bf16 else "f4")


def _kernel(channels: int, element_type: Any) -> Callable[..., None]:
    from uavdemo.inference.sampling_kernel import sampler  # Numba takes half a second

    return sampler(channels, element_type == openvino.Type.bf16)
