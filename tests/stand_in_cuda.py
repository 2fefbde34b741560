"""CUDA on the CPU: enough of it for our runtimes, with the rules that they must keep."""

import threading
from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_capturing = threading.Lock()


class Graph(TorchDispatchMode):
    """Records operations, and replays them into the same tensors."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, _types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        self.steps.append((operation, arguments, options or {}, result))
        return result

    def replay(self):
        for operation, arguments, options, result in self.steps:
            again = operation(*arguments, **options)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@contextmanager
def capture(graph, **_):
    if not _capturing.acquire(blocking=False):
        raise RuntimeError("another thread is capturing a graph")
    try:
        with graph:
            yield
    finally:
        _capturing.release()


def show_card(put, capability=(12, 0)):
    """`put` is `setattr`, or monkeypatch's."""
    put(torch.cuda, "is_available", lambda: True)
    put(torch.cuda, "get_device_capability", lambda *_: capability)
    put(torch.cuda, "get_device_name", lambda *_: "Stand-in GPU")
    put(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    put(torch.cuda, "synchronize", lambda *_: None)


def compute_on_cpu(put, on_use=lambda: None):
    """What is sent to the GPU stays where it is, and in float32, which a CPU runs faster."""

    def on_cpu(value):
        if isinstance(value, str | torch._C.device) and str(value).startswith("cuda"):
            on_use()
            return "cpu"
        return torch.float32 if value is torch.float16 else value

    def redirected(function):
        return lambda *arguments, **options: function(
            *map(on_cpu, arguments), **{name: on_cpu(value) for name, value in options.items()}
        )

    put(torch, "empty", redirected(torch.empty))
    put(torch.Tensor, "to", redirected(torch.Tensor.to))
    put(torch.Tensor, "cuda", lambda tensor, **_: tensor.to("cuda"))
    put(torch.cuda, "CUDAGraph", Graph)
    put(torch.cuda, "graph", capture)
    put(torch.cuda, "Stream", object)
