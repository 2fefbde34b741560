"""A training step as a CUDA graph: these networks are so small that launches cost most."""

from collections import deque
from collections.abc import Callable

import torch

from uavdemo.training.crops import Batch

WARM_UP_STEPS = 3  # cuDNN picks its kernels and the optimisers make their state
PIXELS_PER_OBJECT = 1600  # sizes the padded table of objects
STEPS_AHEAD = 2


class GraphedStep:
    """Runs `step` on a stream of its own, so that several models share one GPU at once."""

    def __init__(self, step: Callable[[Batch], None]) -> None:
        torch.backends.cudnn.benchmark = True
        self._step = step
        self._stream = torch.cuda.Stream()
        self._queued: deque[torch.cuda.Event] = deque()
        self._inputs: Batch | None = None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._warm_steps = 0

    def __call__(self, batch: Batch) -> None:
        # Without this limit the host would run far ahead, and a budget in minutes would overrun.
        if len(self._queued) >= STEPS_AHEAD:
            self._queued.popleft().synchronize()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            for tensor in batch:
                tensor.record_stream(self._stream)
            self._run(batch)
        self._queued.append(self._stream.record_event())

    def _run(self, batch: Batch) -> None:
        if self._inputs is None or not _fits(batch, self._inputs):
            self._stream.synchronize()
            # Trying cuDNN's kernels takes 15 s and more, which only the first, long stage repays.
            torch.backends.cudnn.benchmark &= self._inputs is None or _same_shape(
                batch, self._inputs
            )
            room = max(batch.pictures[:, 0].numel() // PIXELS_PER_OBJECT, 2 * len(batch.objects))
            self._inputs = Batch(
                torch.empty_like(batch.pictures),
                batch.objects.new_empty(room, batch.objects.shape[1]),
            )
            self._graph, self._warm_steps = None, 0
        pictures, objects = self._inputs
        pictures.copy_(batch.pictures)
        _pad(objects, pictures)
        objects[: len(batch.objects)] = batch.objects
        if self._warm_steps < WARM_UP_STEPS:
            self._warm_steps += 1
            torch.cuda.synchronize()  # other models' work would disturb cuDNN's timings
            self._step(self._inputs)
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._step(self._inputs)
        self._graph.replay()


def _fits(batch: Batch, inputs: Batch) -> bool:
    return _same_shape(batch, inputs) and len(batch.objects) <= len(inputs.objects)


def _same_shape(batch: Batch, inputs: Batch) -> bool:
    return batch.pictures.shape == inputs.pictures.shape


def _pad(objects: torch.Tensor, pictures: torch.Tensor) -> None:
    """Rows of class -1, spread over the batch so that their zero gradients do not queue up."""
    row = torch.arange(len(objects), device=objects.device)
    objects[:, 0] = row % len(pictures)
    objects[:, 1].fill_(-1)
    objects[:, 2:6] = (row % min(pictures.shape[2:]))[:, None]
    objects[:, 4:6] += 1
    objects[:, 6:].zero_()
