"""Long work that says how far it is, so that a terminal or a page can show that, or stop it."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from tqdm import tqdm

T = TypeVar("T")


class Step(NamedTuple):
    title: str
    done: int
    total: int


Steps = Generator[Step, None, T]


def with_bar(steps: Steps[T]) -> T:
    """Run to the end, with a bar if there is a terminal."""
    layout = "{percentage:3.0f}%|{bar:30}| {remaining} left, {desc}"
    with tqdm(total=1, disable=None, delay=0.5, leave=False, bar_format=layout) as bar:
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                return end.value
            bar.set_description_str(step.title, refresh=False)
            bar.update(step.done / step.total - bar.n)
