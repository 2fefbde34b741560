"""What every event handler shares: the model queue, the GPU, and plain error messages."""

import functools
import html
import inspect
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import gradio as gr

from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.ui.storage import without_storage_folders

P = ParamSpec("P")
T = TypeVar("T")

ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
MAX_GPU_SECONDS = 100  # a visitor without an account has 120 in a day

# Event options. Long jobs wait in a line of their own, so they never hold up a single picture.
PRIVATE: dict[str, Any] = {"api_visibility": "private"}
INSTANT: dict[str, Any] = PRIVATE | {"queue": False, "show_progress": "hidden"}
# For a quick handler whose State others listen to: only the queue reports a State's change.
SIGNAL: dict[str, Any] = PRIVATE | {"concurrency_limit": None, "show_progress": "hidden"}
SHORT_JOB: dict[str, Any] = PRIVATE | {"concurrency_id": "short jobs", "concurrency_limit": 2}
# For a handler that only reports on a Job, which has a line of its own.
FOLLOWING: dict[str, Any] = PRIVATE | {
    "concurrency_id": "following",
    "concurrency_limit": 24,
    "trigger_mode": "multiple",
    "show_progress": "hidden",
}


def dimming(*results: gr.HTML) -> dict[str, Any]:
    """Event options: these components, of the class "results", look busy until the answer."""
    return {"show_progress": "minimal", "show_progress_on": list(results)}


def on_gpu(seconds: int | Callable[..., int]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Mark the one module-level function through which a request runs its models.

    On ZeroGPU it runs in a forked process for at most `seconds`, so its arguments and result
    must pickle. Anywhere else the function is left as it is.
    """
    if not ZERO_GPU:
        return lambda function: function
    import spaces

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        # Only a gr.Error keeps its message on the way back from the forked process.
        if not inspect.isgeneratorfunction(function):
            return spaces.GPU(duration=seconds)(plain_errors()(function))

        @spaces.GPU(duration=seconds)
        @functools.wraps(function)
        def forked(*args: Any, **kwargs: Any) -> Iterator[Any]:
            with plain_errors():
                yield _Returned((yield from function(*args, **kwargs)))

        @functools.wraps(function)
        def relay(*args: Any, **kwargs: Any) -> Generator[Any, None, Any]:
            result = None
            for step in forked(*args, **kwargs):
                if isinstance(step, _Returned):
                    result = step.value
                else:
                    yield step
            return result

        return relay

    return decorate


@dataclass(frozen=True)
class _Returned:
    """A generator's result, which has to be yielded to leave the forked process."""

    value: Any


def seconds_for_picture(picture: Path, *_: Any) -> int:
    """For `on_gpu`, where two models see the picture that is the first argument."""
    width, height = picture_size(picture)
    return 10 + width * height // 4_000_000


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show an InputError as one message, without a traceback. Also works as a decorator."""
    try:
        yield
    except InputError as error:
        message = without_storage_folders(str(error))
        message = html.escape(message, quote=False)  # Gradio shows it as HTML
        raise gr.Error(message, print_exception=False) from None
