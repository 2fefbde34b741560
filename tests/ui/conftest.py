"""A real server and a real Chromium for the tests of every tab."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from uavdemo.ui.app import look
from uavdemo.ui.settings import LOCAL_LIMITS
from uavdemo.ui.turns import share

CHECKOUT = Path(__file__).parents[2]
expect.set_options(timeout=90_000)  # the first answer waits for the models to compile


@dataclass
class Server:
    url: str
    pid: int
    log: Path | None


def free_port():
    """Any free port, or the first free one of UAVDEMO_TEST_PORTS, such as 7900-7919."""
    first, _, last = os.environ.get("UAVDEMO_TEST_PORTS", "0-0").partition("-")
    for port in range(int(first), int(last) + 1):
        try:
            with socket.create_server(("127.0.0.1", port)) as probe:
                return probe.getsockname()[1]
        except OSError:
            continue
    raise RuntimeError("no free port")


@pytest.fixture(scope="session")
def start_app(tmp_path_factory):
    """`with start_app("--data", folder, SPACE_ID="a/b") as server:` runs `python app.py`."""

    @contextmanager
    def start(*arguments, script="app.py", folder=CHECKOUT, **variables):
        port = free_port()
        log = tmp_path_factory.mktemp("server") / "log.txt"
        address = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-u", script, *map(str, arguments)],
                cwd=folder,
                env=os.environ | address | variables,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            deadline = time.monotonic() + 120
            while "Running on local URL" not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield Server(f"http://127.0.0.1:{port}/", process.pid, log)
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()

    return start


@pytest.fixture(scope="session")
def server(start_app):
    """The app with its default settings, shared by all tests."""
    with start_app() as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    # The shell draws no toolbar, which is half the cost of opening a page.
    names = "chromium-headless-shell", "chromium", "chromium-browser"
    chromium = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        if not chromium and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """`visit(server, color_scheme="dark")` opens the app as a new visitor.

    The test fails if a page throws an error or asks any other host for anything.
    """
    contexts, faults = [], []

    def open_page(server, **options):
        context = browser.new_context(**{"viewport": {"width": 1400, "height": 1000}} | options)
        contexts.append(context)

        def refuse(route):
            faults.append(f"request to {route.request.url}")
            route.abort()

        context.route(lambda url: not url.startswith(server.url), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "js_on_load" in line.text and faults.append(line.text))
        page.goto(server.url)
        expect(page.get_by_role("tab", name="Compare", exact=True)).to_be_visible()
        assert not faults
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(visit, server):
    return visit(server)


@pytest.fixture
def serve_blocks():
    """Serves a gr.Blocks from this process, for tests that bring a page or a stand-in model."""
    pages = []

    def serve(blocks, **options):
        pages.append(blocks)
        _, url, _ = blocks.launch(
            server_name="127.0.0.1",
            server_port=free_port(),
            prevent_thread_lock=True,
            quiet=True,
            **look(),
            **options,
        )
        return Server(url, os.getpid(), None)

    yield serve
    for blocks in pages:
        blocks.close(verbose=False)
    share(LOCAL_LIMITS)
