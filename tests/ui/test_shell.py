import gc
import threading
import time
import weakref
from dataclasses import dataclass

import gradio as gr
import pytest
from playwright.sync_api import expect

from uavdemo import InputError
from uavdemo.ui import turns
from uavdemo.ui.handlers import PRIVATE, dimming
from uavdemo.ui.requests import Job, Progress, Requests
from uavdemo.ui.settings import Settings
from uavdemo.ui.shell import Shell
from uavdemo.ui.visits import expire_visits


@dataclass
class Clicks:
    count: int = 0


@pytest.fixture
def gate():
    """The counter's handler waits until this is set."""
    gate = threading.Event()
    gate.set()
    return gate


@pytest.fixture
def counter(gate):
    def add(state):
        gate.wait(60)
        state.count += 1
        return show(state)

    def show(state):
        return f"<button>{state.count} clicks</button>"

    with gr.Blocks(analytics_enabled=False) as blocks:
        shell = Shell(Settings(), blocks, ["Compare", "Explain"])
        with shell.tabs["Compare"]:
            shell.send("Explain", gr.Button("Go").click, lambda: "street.jpg")
        with shell.tabs["Explain"]:
            note, state = gr.Markdown(), shell.state(Clicks())
            shell.receive("Explain", lambda on, parcel: on(str, parcel, note))
            button, shown = gr.Button("Add"), gr.HTML(elem_classes="results")
            button.click(add, state, shown, **PRIVATE, **dimming(shown))
            shell.on_return(show, state, shown)
        shell.remember_visitors()
    return blocks


def test_a_visit_has_handoffs_dims_while_it_waits_survives_a_reload_and_notices_a_restart(
    visit, serve_blocks, counter, gate
):
    server = serve_blocks(counter)
    page = visit(server)
    page.get_by_role("button", name="Go", exact=True).click()
    expect(page.get_by_text("street.jpg")).to_be_visible()
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("1 clicks")).to_be_visible()

    page.reload()
    expect(page.get_by_text("1 clicks")).to_be_visible()
    gate.clear()
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("1 clicks")).to_have_css("pointer-events", "none")
    gate.set()
    expect(page.get_by_text("2 clicks")).to_have_css("pointer-events", "auto")

    other = page.context.new_page()
    other.goto(server.url)
    other.get_by_role("tab", name="Explain").click()
    other.get_by_role("button", name="Add").click()
    expect(other.get_by_text("1 clicks")).to_be_visible()

    expect(page.locator("#notice")).to_be_hidden()
    counter.app_id = 1  # what a restart changes
    page.wait_for_timeout(3000)
    page.mouse.click(5, 5)
    expect(page.get_by_text("The server has restarted and has lost")).to_be_visible()
    counter.config["app_id"] = 1
    page.get_by_role("link", name="Reload the page").click()
    expect(page.get_by_text("your earlier results are gone")).to_be_visible()


def test_a_visit_is_forgotten_once_it_has_lain_unused(visit, serve_blocks, counter):
    def add(count):
        page.get_by_role("tab", name="Explain").click()
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_text(f"{count} clicks")).to_be_visible()

    page = visit(serve_blocks(counter))
    add(1)
    time.sleep(1)
    last_used = time.monotonic()
    add(2)
    expire_visits(counter, time.monotonic() - last_used + 0.5)
    add(3)
    [session] = counter.state_holder.session_data.values()
    [clicks] = [weakref.ref(each) for each in session.state_data.values() if each == Clicks(3)]
    expire_visits(counter, 0)
    gc.collect()
    assert clicks() is None
    add(1)
    page.reload()
    expect(page.get_by_text("1 clicks")).to_be_visible()


def test_jobs_run_side_by_side_wait_for_memory_and_end_when_stale(monkeypatch):
    monkeypatch.setattr(turns.memory, "size", 10**9)
    working, mine, theirs = threading.Event(), Requests(), Requests()

    def endless():
        with turns.room(10**9, "all"):
            while True:
                yield Progress("Counting", 1, 2)
                working.set()
                time.sleep(0.01)

    def answer(size):
        with turns.room(size, "some"):
            yield Progress("Thinking")
        return 42

    first = Job(theirs.begin(), endless)
    assert working.wait(10) and first.progress.title == "Counting"
    list((small := Job(Requests().begin(), lambda: answer(1000))).follow())
    assert small.result == 42
    second = Job(mine.begin(), lambda: answer(10**8))
    assert any(step.title == "Waiting: place 1 in the queue" for step in second.follow())
    theirs.cancel()
    list(second.follow())
    assert first._ended.wait(10)
    assert (first.ended, first.result, first.error, second.result) == (True, None, None, 42)


def test_a_job_that_fails_keeps_the_message():
    def refuse():
        yield Progress("Reading")
        raise InputError("no labels")

    job = Job(Requests().begin(), refuse)
    list(job.follow())
    assert (job.result, job.error) == (None, "no labels")
