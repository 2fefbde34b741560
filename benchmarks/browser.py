"""A visitor in Chromium. Playwright is a development extra, so there may be none."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.processes import PATIENCE_SECONDS
from benchmarks.timing import Stopwatch

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

# On the page's own clock, as Playwright looks only every so often.
_START_STOPWATCH = """([name, patience]) => {
  window.stopwatch = new Promise((resolve, reject) => {
    let chosen;
    addEventListener("change", () => (chosen = performance.now()), { capture: true, once: true });
    new MutationObserver(([{ target }], observer) => {
      if (target.dataset.painted !== name) return;
      observer.disconnect();
      resolve(performance.now() - chosen);
    }).observe(document.querySelector("#compare-tab"), {
      subtree: true,
      attributeFilter: ["data-painted"],
    });
    setTimeout(() => reject(new Error(`${name} was never drawn`)), patience);
  });
}"""


class Visitor:
    def __init__(self, browser: "Browser") -> None:
        self._browser = browser
        self._page = self._new_page()

    def _new_page(self) -> "Page":
        page = self._browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        return page

    def open(self, url: str) -> None:
        """Returns once a picture can be chosen."""
        self._page.goto(url, wait_until="commit")
        self._page.wait_for_function("document.querySelector('#intake button')?.offsetWidth")

    def leave(self) -> None:
        """The app will take the next visit for another person's."""
        self._page.context.close()
        self._page = self._new_page()

    def upload(self, picture: Path) -> float:
        """Milliseconds from choosing a picture, not the one on show, until both panels have it."""
        self._page.evaluate(_START_STOPWATCH, [picture.name, 1000 * PATIENCE_SECONDS])
        self._page.locator("#intake input[type=file]").first.set_input_files(picture)
        return self._page.evaluate("window.stopwatch")

    def wait_until_final(self) -> None:
        self._page.wait_for_selector(".viewer[data-final=true]")
        self._page.wait_for_timeout(500)  # it goes on to draw the close-ups

    def explain(self, picture: Path, models: list[str]) -> None:
        for label, model in zip(("Left model", "Right model"), models, strict=True):
            self._page.get_by_label(label).first.click()
            self._page.get_by_role("option", name=model, exact=True).last.click()
        self.upload(picture)
        self.open_explain(picture)

    def open_tab(self, name: str) -> None:
        self._page.get_by_role("tab", name=name, exact=True).click()

    def open_explain(self, picture: Path) -> None:
        """For the picture that Compare shows. Returns once both maps are drawn."""
        self.open_tab("Explain")
        self._page.wait_for_selector(f".explainer[data-painted='{picture.name}']")

    def compare_folder(self, folder: Path) -> None:
        self._page.locator("#intake input[webkitdirectory]").set_input_files(folder)
        count = len(list(folder.glob("*.jpg")))
        self._page.get_by_text(f"Compared {count} of {count} file").wait_for()

    def compare_video(self, video: Path) -> None:
        """Returns once its result can be played."""
        self._page.locator("#intake input[type=file]").first.set_input_files(video)
        self._page.wait_for_selector(f".batch video[src*='{video.stem}']")

    def open_models(self) -> None:
        self.open_tab("Models")
        self._page.wait_for_selector("#networks svg")

    def score(self, archive: Path, pictures: int) -> float:
        """Milliseconds from the click that scores an uploaded dataset until its results show."""
        self.open_tab("Benchmark")
        self._page.get_by_role("button", name="Score on your own data").click()
        self._page.locator("#benchmark-upload input[type=file]").set_input_files(archive)
        self._page.locator("#benchmark-upload .download").wait_for()
        stopwatch = Stopwatch()
        self._page.get_by_role("button", name="Score", exact=True).click()
        summary = self._page.locator("#benchmark-summary")
        summary.filter(has_text=f"{archive.stem}, {pictures} pictures").wait_for()
        return stopwatch.milliseconds


@contextmanager
def visiting() -> Iterator[Visitor | None]:
    if find_spec("playwright"):
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            installed = ("chromium", "chromium-browser", playwright.chromium.executable_path)
            if chromium := next(filter(None, map(shutil.which, installed)), None):
                yield Visitor(playwright.chromium.launch(executable_path=chromium))
                return
    print("The browser's rows are left out: they need playwright and Chromium.", file=sys.stderr)
    yield None
