"""What every event handler shares: the model queue, and plain error messages."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from uavdemo.data.pictures import picture_size
from uavdemo.errors import InputError
from uavdemo.ui.storage import without_storage_folders

MOST_THREADS = 96  # more than the limits below add up to

# Event options. The limits only bound the threads: `turns` shares out the cores and the memory.
PRIVATE: dict[str, Any] = {"api_visibility": "private"}
INSTANT: dict[str, Any] = PRIVATE | {"queue": False, "show_progress": "hidden"}
# For a quick handler whose State others listen to: only the queue reports a State's change.
SIGNAL: dict[str, Any] = PRIVATE | {"concurrency_limit": None, "show_progress": "hidden"}
SHORT_JOB: dict[str, Any] = PRIVATE | {"concurrency_id": "short jobs", "concurrency_limit": 8}
# For a handler that only reports on a Job, which has a thread of its own.
FOLLOWING: dict[str, Any] = PRIVATE | {
    "concurrency_id": "following",
    "concurrency_limit": 48,
    "trigger_mode": "multiple",
    "show_progress": "hidden",
}


def dimming(*results: gr.HTML) -> dict[str, Any]:
    """Event options: these components, of the class "results", look busy until the answer."""
    return {"show_progress": "minimal", "show_progress_on": list(results)}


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
