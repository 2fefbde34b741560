"""The example that a first visit opens on. The default models see it once, for all visitors."""

import logging
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.data.examples import STREET
from uavdemo.data.pictures import read_image
from uavdemo.ui.gpu import off_gpu
from uavdemo.ui.models import DEFAULT_MODELS, get_detector
from uavdemo.ui.settings import Settings

if TYPE_CHECKING:
    from uavdemo.ui.compare.state import Answer, Look

_answers: Future[Mapping[str, "Answer"]] = Future()


@contextmanager
def prepared_afterwards(settings: Settings) -> Iterator[None]:
    """Around the server's start, which it must not slow. A visitor meanwhile waits for it too.

    It also warms the models up, so the first upload waits for nothing.
    """

    def work() -> None:
        try:
            _answers.set_result(off_gpu(_ask, settings))
        except Exception:
            logging.exception("The opening example failed")
            _answers.set_result({})

    _answers.set_running_or_notify_cancel()
    yield
    threading.Thread(target=work, name="opening", daemon=True).start()


def is_coming() -> bool:
    return _answers.running()


def wait() -> bool:
    """Whether there is an example to open on, once that is known."""
    return (_answers.running() or _answers.done()) and bool(_answers.result())


def look_at(picture: Path, settings: Settings) -> "Look | None":
    """What is known about this picture without asking a model."""
    if picture != STREET.picture or not _answers.done():
        return None
    from uavdemo.ui.compare import answers

    look = answers.look_at(answers.Question(picture, [], None, LOWEST_SCORE, {}, None, settings))
    look.answers.update({(key, None, LOWEST_SCORE): a for key, a in _answers.result().items()})
    return look


def _ask(settings: Settings) -> dict[str, "Answer"]:
    from uavdemo.ui.compare.answers import ask

    image = read_image(STREET.picture)
    detectors = {key: get_detector(key, settings) for key in DEFAULT_MODELS}
    return {  # without a time: a first call, while the server starts, says nothing about speed
        key: replace(ask(detector, image, LOWEST_SCORE, None), speed=detector.runtime_name)
        for key, detector in detectors.items()
    }
